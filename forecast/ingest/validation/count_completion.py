"""Decide how much of each area's vote is counted, and whether any more is expected."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forecast.domain import NO_WINNER, BallotCount
from forecast.ingest.validation.area_screening import CONFIRMATION_SECONDS, AreaScreen

MIN_OVERRUN_COUNT, MIN_OVERRUN_FRACTION = 3, 0.05
MIN_FINAL_TURNOUT, MIN_SETTLED_TURNOUT = 0.4, 0.7
"""Without `counted`, the least part of the expected total that can be a whole count: in a feed of
final results, and in a feed of running totals."""
MAX_ESTIMATED_FRACTION, UNKNOWN_FRACTION = 0.95, 0.5


class Completion(NamedTuple):
    ballot_count: BallotCount
    has_estimated_totals: bool
    """Whether so many areas have gone beyond 100% that the feed's 100 is only an estimate."""
    estimated_count: int
    """The number of areas whose fraction counted is estimated from their expected turnout."""


def assess_completion(screens: Sequence[AreaScreen], as_of: float) -> Completion:
    """Build one ballot's count from all its areas. `as_of` is in seconds since the Unix epoch."""
    count = BallotCount.create_empty(screens[0].ballot)
    percentages, times = np.zeros(len(screens)), np.full(len(screens), np.nan)
    for index, screen in enumerate(screens):
        if (report := screen.accepted) and (report.winner != NO_WINNER or report.votes.any()):
            count.votes[index], count.winners[index] = report.votes, report.winner
            percentages[index], times[index] = report.counted, report.time
    totals, is_declared = count.votes.sum(axis=1), count.winners != NO_WINNER
    percentages[np.isnan(percentages) & (totals == 0)] = 0

    overrun_count = sum(screen.has_overrun for screen in screens)
    full_count = int(np.sum(~(percentages < 100)))
    has_estimated_totals = overrun_count >= max(
        MIN_OVERRUN_FRACTION * full_count, min(MIN_OVERRUN_COUNT, full_count / 2), 1
    )
    turnouts = totals / screens[0].model.expected_totals
    is_estimated = np.isnan(percentages) & (
        has_estimated_totals | ((turnouts < MIN_FINAL_TURNOUT) & ~is_declared)
    )
    is_stalled = is_estimated & has_estimated_totals & (turnouts < MIN_SETTLED_TURNOUT)
    is_full = ~(percentages < 100) & ~is_stalled
    outstanding_votes = np.array([screen.outstanding_votes for screen in screens])
    is_short = outstanding_votes > 0
    is_doubtful = has_estimated_totals | is_estimated | is_short | (percentages > 100)
    is_settled = is_declared | (as_of - times >= CONFIRMATION_SECONDS)
    count.is_complete[:] = is_full & (is_settled | ~is_doubtful)

    estimates = np.nan_to_num(turnouts, nan=UNKNOWN_FRACTION).clip(max=MAX_ESTIMATED_FRACTION)
    is_estimated &= ~count.is_complete
    count.counted[:] = np.where(is_estimated, estimates, np.fmin(percentages / 100, 1))
    is_short &= ~count.is_complete
    count.counted[is_short] = totals[is_short] / (totals + outstanding_votes)[is_short]
    count.times[:] = times.astype("M8[s]")
    return Completion(count, has_estimated_totals, int(is_estimated.sum()))
