"""Convert a party's polled national share to its support, when it does not stand everywhere.

A questionnaire usually offers a party where it has no candidate, so its share includes support in
those areas. The model estimates that support, and then removes the absent candidates. A withdrawal
that polls already reflect is therefore undone first, or its votes would be transferred twice.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import WEAK_SHARE, Ballot, get_area_sizes, normalize_shares
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.polls.national import NationalProjection, PollTrend

MIN_REGION_COVERAGE = 0.75
"""The fraction of a region's areas in which a party must stand to be a party of that region."""
MIN_REGIONAL_FRACTION = 0.9
"""The fraction of a regional party's areas that must lie in such regions."""
MIN_STOOD_FRACTION = 0.75
"""A party that had votes in a smaller fraction of its areas is expanding."""
CONCENTRATION_RANGE = (0.25, 0.75)
"""Local polls below this range show uniform support, and those above it a party of one region."""
REFERENCE_POLL_COUNT = 5
MAX_ITERATIONS, TOLERANCE = 30, 1e-4


@dataclass(frozen=True)
class PollCoverage:
    ballot: Ballot
    """Its `standing` is true wherever the national share counts a party's support."""
    odds_factors: np.ndarray
    """By candidate: the odds of its support in those areas, over the odds of its polled share."""

    def convert_shares(self, polled_shares: np.ndarray) -> np.ndarray:
        """Convert polled national shares to national shares of support in the covered areas."""
        return normalize_shares(polled_shares * self.odds_factors)


def infer_poll_coverage(
    polls: BallotPolls, trend: PollTrend, config: ElectionConfig
) -> PollCoverage:
    """Infer the coverage of each party. A list that is not a party is polled where it stands."""
    ballot = polls.ballot
    is_party = np.array([candidate.party is not None for candidate in ballot.candidates])
    footprint = (ballot.is_listed | ballot.stood_previously) & ballot.standing.any(axis=0)
    covered = np.where(is_party, footprint, ballot.standing)
    # An unpolled party's share comes from its previous votes, or is a default if it has none.
    is_generic = trend.polled | (ballot.is_named & ~ballot.stood_previously.any(axis=0))
    is_partial = covered.any(axis=0) & ~covered.all(axis=0)
    polled_shares = trend.current_shares
    support = polled_shares.copy()
    for index in np.flatnonzero(is_party & is_generic & is_partial).tolist():
        covered[:, index], support[index] = _infer_party_coverage(
            polls, index, footprint[:, index], polled_shares[index], config
        )
    for (
        members
    ) in polls.race.sister_indices:  # Where one sister stands alone, it has their support.
        covered[:, members] &= footprint[:, members] | ~footprint[:, members].any(axis=1)[:, None]
    odds_factors = _compute_odds(support) / _compute_odds(polled_shares)
    return PollCoverage(replace(ballot, standing=covered), odds_factors)


def replace_shares(projection: NationalProjection, shares: np.ndarray) -> NationalProjection:
    """Set the projected shares, and scale each error by the square root of its share's change."""
    scale = np.sqrt((shares + 1e-12) / (projection.share + 1e-12))
    return replace(
        projection,
        share=shares,
        estimation_sd=projection.estimation_sd * scale,
        total_sd=projection.total_sd * scale,
    )


def _infer_party_coverage(
    polls: BallotPolls,
    index: int,
    footprint: np.ndarray,
    polled_share: float,
    config: ElectionConfig,
) -> tuple[np.ndarray, float]:
    """Return the areas that one party's share refers to, and its share if it stood in all of them.

    `footprint` is true where it is listed or stood last time.
    """
    ballot, everywhere = polls.ballot, np.ones(len(footprint), bool)
    if (is_regional := config.parties[ballot.candidate_codes[index]].regional) is not None:
        return ballot.is_listed[:, index] if is_regional else everywhere, polled_share
    baseline_votes = ballot.baseline_votes[:, index]
    stood, weights = baseline_votes > 0, normalize_shares(ballot.area_weights)
    local_share = baseline_votes.sum() / max(ballot.area_weights @ stood, 1e-12)
    regions = _find_enclosing_regions(ballot, footprint if config.tables.candidates else stood)
    if (
        regions is not None
        and (support := _estimate_regional_support(polls, index, regions, polled_share)) is not None
    ):
        return footprint | regions, support
    is_strong = local_share >= WEAK_SHARE
    is_expanding = stood[footprint].mean() < MIN_STOOD_FRACTION
    if is_strong and not is_expanding:
        return footprint, polled_share
    if polled_share >= local_share or (is_expanding and not is_strong):
        return everywhere, polled_share
    return footprint, min(polled_share, local_share * (weights @ footprint))


def _find_enclosing_regions(ballot: Ballot, footprint: np.ndarray) -> np.ndarray | None:
    """Return a mask of the smallest set of regions that nearly equals `footprint`, if any does."""
    filled = [
        members @ (footprint @ members >= MIN_REGION_COVERAGE * members.sum(axis=0)) > 0
        for members in ballot.areas.group_indicators
    ]
    enclosing = [
        regions
        for regions in filled
        if regions.any() and regions[footprint].mean() >= MIN_REGIONAL_FRACTION
    ]
    return min(enclosing, key=np.sum, default=None)


def _estimate_regional_support(
    polls: BallotPolls, index: int, regions: np.ndarray, polled_share: float
) -> float | None:
    """Return the part of `polled_share` that lies in `regions`, or None if there is no evidence.

    A new party in single seats needs polls of those regions. Their concentration is the log of
    their median share, scaled from 0 for uniform support to 1 for support in `regions` alone.
    """
    ballot = polls.ballot
    seat_counts = get_area_sizes(ballot.areas.table, "seats")
    if ballot.baseline_votes[:, index].any() or np.median(seat_counts) > 1 or regions.all():
        return polled_share
    geographies = polls.local.details["geography"]
    is_inside = np.array([regions[list(each.area_indices)].all() for each in geographies], bool)
    local_shares = polls.local.shares[index][is_inside].dropna() / 100
    if local_shares.empty:
        return None
    voter_fraction = normalize_shares(ballot.area_weights) @ regions
    log_ratio = np.log(max(local_shares.median() / polled_share, 1))
    exponent = np.interp(-log_ratio / np.log(voter_fraction), CONCENTRATION_RANGE, (1, 0))
    return float(polled_share * voter_fraction**exponent)


def _compute_odds(shares: np.ndarray) -> np.ndarray:
    clipped = shares.clip(1e-9, 1 - 1e-9)
    return clipped / (1 - clipped)


def estimate_support_ratios(
    polls: BallotPolls, trend: PollTrend, apply_withdrawals: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return each party's national support if nobody had withdrawn, over its current polled share.

    `apply_withdrawals` maps such support to national shares after the withdrawals. The fraction of
    that effect which polls reflect is the slope of their change on it, clipped to [0, 1].
    """
    current, earlier = trend.current_shares, _estimate_earlier_shares(polls, trend)
    if earlier is None:
        return np.ones(len(current))
    effect = apply_withdrawals(earlier) - earlier
    reflected = np.clip((current - earlier) @ effect / max(effect @ effect, 1e-12), 0, 1)
    support = current
    for _ in range(MAX_ITERATIONS):
        implied = support + reflected * (apply_withdrawals(support) - support)
        if np.abs(implied - current).max() < TOLERANCE:
            break
        support = normalize_shares(support * current / implied.clip(1e-12))
    return (support + 1e-12) / (current + 1e-12)


def _estimate_earlier_shares(polls: BallotPolls, trend: PollTrend) -> np.ndarray | None:
    """Average the last polls before the median withdrawal date, or else use the previous result.

    Returns None if no poll was taken after a withdrawal by a party that still stands somewhere.
    """
    ballot = polls.ballot
    is_withdrawn = ballot.is_listed & ~ballot.standing & trend.polled
    if ballot.withdrawal_dates is None or not is_withdrawn.any():
        return None
    end_dates = polls.national.details["end"][trend.valid_shares.index]
    earlier_dates = end_dates[end_dates < pd.Series(ballot.withdrawal_dates[is_withdrawn]).median()]
    if len(earlier_dates) == len(end_dates):
        return None
    earlier = trend.valid_shares.loc[earlier_dates.nlargest(REFERENCE_POLL_COUNT).index]
    polled = earlier.mean().reindex(range(len(ballot.candidates))).to_numpy()
    shares = polled if len(earlier) else ballot.previous_shares * trend.polled
    return normalize_shares(np.where(shares > 0, shares, trend.current_shares))
