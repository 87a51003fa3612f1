"""The decomposition of each share's change since the previous result, by source of evidence."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forecast.domain import NATIONAL_ONLY, TABLE_COLUMNS
from forecast.rendering.view_models import Standing
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView

NATION = ""
MAX_AREA_PARTIES = 6


@dataclass(frozen=True)
class AttributionView:
    """Builds the template variable `why`, or None if there is no previous result to start from.

    In each row of its `accounts`, the rounded `previous` and `moves` sum to `share`.
    """

    view: ForecastView

    def build_national_table(self) -> dict[str, Any] | None:
        label = self.view.wording.messages["national_ballot"]
        shares = self.view.ranking.add_joint_values(self._cumulative_shares.get(NATION, {}))
        return self._build_table(shares, self.view.ranking.shares, label, keep_order=True)

    def build_contest_table(self, contest: ContestView) -> dict[str, Any] | None:
        by_area = self._cumulative_shares
        if not by_area or self.view.tables["moves"].attrs.get(NATIONAL_ONLY):
            return None
        shares = self._average_areas(contest) if contest.at_large else by_area.get(contest.code, {})
        return self._build_table(shares, contest.standings, max_parties=MAX_AREA_PARTIES)

    def _average_areas(self, contest: ContestView) -> dict[str, np.ndarray]:
        """Average the cumulative shares of an at-large contest's areas, weighted by voters."""
        areas = self.view.run.at_large[contest.code]
        voters = self.view.tables.contests.set_index("area")["voters"][areas]
        shares, zeros = {}, np.zeros(len(self._sources) + 1)
        for standing in contest.standings:
            code = standing.party.code
            by_area = [self._cumulative_shares[area].get(code, zeros) for area in areas]
            mean = np.average(by_area, axis=0, weights=voters)
            shares[code] = np.where(mean == mean[0], standing.previous or 0, mean)
        return shares

    @cached_property
    def _cumulative_shares(self) -> dict[str, dict[str, np.ndarray]]:
        """By area and party: the previous share, then the share after each source."""
        moves = self.view.tables.moves
        by_area: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        if moves is not None and any(standing.previous for standing in self.view.national):
            shares = moves[["previous", *self._sources]].to_numpy(float).cumsum(axis=1)
            for area, party, row in zip(moves["area"], moves["party"], shares, strict=True):
                by_area[area][party] = row
        return by_area

    def _build_table(
        self,
        cumulative: dict[str, np.ndarray],
        standings: list[Standing],
        ballot_label: str = "",
        max_parties: int | None = None,
        keep_order: bool = False,
    ) -> dict[str, Any] | None:
        if not any(shares[0] for shares in cumulative.values()):
            return None
        parties = self.view.parties | {
            standing.party.code: standing.party for standing in standings
        }
        ranked = [s.party.code for s in standings if keep_order and s.party.code in cumulative]
        by_share = sorted(cumulative, key=lambda code: -cumulative[code][-1])
        codes = list(dict.fromkeys(ranked + by_share))[:max_parties]
        displayed = {standing.party.code: standing.share for standing in standings}
        exact = np.array([cumulative[code] for code in codes])
        # From the last nonzero move onward, use the share that the other tables display.
        is_final = np.isclose(exact, exact[:, -1:], atol=1e-3) & (np.arange(exact.shape[1]) > 0)
        rounded = np.where(is_final, [[displayed.get(code, 0.0)] for code in codes], exact.round(1))
        moves = np.diff(rounded, axis=1)
        columns = np.flatnonzero(moves.any(axis=0))
        rows = [
            {
                "party": parties[code],
                "previous": shares[0],
                "moves": row[columns].tolist(),
                "share": shares[-1],
            }
            for code, shares, row in zip(codes, rounded, moves, strict=True)
        ]
        sources = [{"name": name, "means": meaning} for name, meaning in self._sources.values()]
        return {
            "sources": [sources[column] for column in columns],
            "accounts": rows,
            "ballot_label": ballot_label,
        }

    @cached_property
    def _sources(self) -> dict[str, tuple[str, str]]:
        """By column of the `moves` table, in the order in which the model applies them."""
        run = self.view.run
        assumptions = {
            "mean_reversion": (
                "Past patterns",
                "our allowance for moves and unusual results fading, and for a holder’s advantage",
            ),
            "tactical_voting": (
                "Tactical voting",
                "our allowance for voters backing whoever can win locally",
            ),
        }
        national = {"swing": ("Polls", "the swing that national polls imply"), **assumptions}
        if run.anchors and run.anchors.previous:
            evidence = "the polls and our survey imply" if run.rows.polls else "our survey implies"
            national = {
                "swing": ("Swing", f"the national change that {evidence}"),
                **assumptions,
                "survey": ("Our survey", "how our interviews set places apart from that"),
            }
        elif run.anchors:
            national = {
                "survey": ("Our survey", "the change that our interviews show"),
                "swing": ("Polls", "how far published polls pull our survey toward them"),
                **assumptions,
            }
        if run.has_candidate_races:
            national = {
                "partisan_lean": ("Usual lean", "how the place usually votes, and who is standing"),
                "swing": ("National polls", "the lead in polls of the whole country"),
                "incumbency": (
                    "Incumbency",
                    "our allowance for a sitting member, and for an unusual result last time",
                ),
            }
        return {
            "candidacy": (
                "Who stands",
                "our allowance for parties that newly stand or have stood down",
            ),
            **national,
            "local_polls": ("Local polls", "polls of regions and places, here or like here"),
            **{
                column: self._describe_further_source(column)
                for column in self.view.tables["moves"].columns.drop(TABLE_COLUMNS["moves"])
                if column not in national
            },
            "analyst": ("Analyst", "our own judgement, which the method page gives"),
        }

    def _describe_further_source(self, column: str) -> tuple[str, str]:
        label = column.replace("_", " ")
        if column == "published_estimates":
            return label.capitalize(), "how places differ in other forecasters’ figures"
        return label.capitalize(), f"what our {label} data adds to the other evidence"
