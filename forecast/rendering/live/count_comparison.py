"""The national count beside the estimate, with their difference decomposed by cause."""

from dataclasses import dataclass

from forecast.rendering.live.live_view import LiveView
from forecast.rendering.view_models import PartyView


@dataclass(frozen=True)
class CountComparison:
    """One party's figures. Shares are in percent, and rounded so that the terms sum exactly."""

    party: PartyView
    estimated_share: float
    votes: float
    counted_share: float
    partial_term: float
    """The change that is expected within the areas that have reported, at their current weights."""
    weighting_term: float
    """The change from weighting countries by their seats, as the estimate does."""

    @property
    def gap(self) -> float:
        return round(self.estimated_share - self.counted_share, 1)

    @property
    def area_term(self) -> float:
        """The change from weighting each area by its final vote, not by its counted vote."""
        return round(self.gap - self.partial_term - self.weighting_term, 1)


def compare_count(view: LiveView) -> list[CountComparison]:
    """Compare on the ballot that decides each area, in the estimate's order. Empty without votes."""
    if not (total_votes := view.progress.votes):
        return []
    votes, expected_change = [0.0] * len(view.parties), [0.0] * len(view.parties)
    for area in view.progress.areas:
        for standing in area.standings if area.total_votes else ():
            index, counted = standing.party.number, area.count.votes.get(standing.party.code, 0)
            votes[index] += counted
            if not area.count.is_complete:
                expected_change[index] += (
                    area.total_votes * standing.unrounded_share / 100 - counted
                )
    shares = view.rounded.round_shares([100 * count / total_votes for count in votes])
    total_shares = _estimate_total_shares(view)
    estimates = [(standing.party, standing.share) for standing in view.ranking.shares]
    if "candidate_vote" in view.wording.sections:
        estimates = [(view.parties[code], share) for code, share in total_shares.items()]
    rows = []
    for party, estimate in estimates:
        indices = party.indices
        total_share = sum(total_shares.get(each.code, 0) for each in party.members or [party])
        rows.append(
            CountComparison(
                party,
                estimate,
                sum(votes[index] for index in indices),
                round(sum(shares[index] for index in indices), 1),
                round(100 * sum(expected_change[index] for index in indices) / total_votes, 1),
                round(estimate - total_share, 1) if view.run.by_country else 0,
            )
        )
    return rows


def _estimate_total_shares(view: LiveView) -> dict[str, float]:
    """Return each party's rounded share of all expected votes on the deciding ballot, largest first."""
    areas = view.forecast.areas
    weights = {area.code: area.count.expected_votes for area in view.progress.areas}
    votes = (areas["share"] * areas["area"].map(weights)).groupby(areas["party"]).sum()
    votes = votes[votes > 0].sort_values(ascending=False)
    return dict(zip(votes.index, view.rounded.round_shares(100 * votes / votes.sum()), strict=True))


def explain_largest_gap(view: LiveView, rows: list[CountComparison]) -> list[str]:
    """Explain the difference for the party whose estimate is furthest from its count."""
    if not rows or view.progress.percent_counted == 100:
        return []
    row = max(rows, key=lambda row: abs(row.gap))
    terms = {"areas": row.area_term, "partial": row.partial_term, "weighting": row.weighting_term}
    return view.night.describe_gap(row.party.name, row.counted_share, row.estimated_share, terms)
