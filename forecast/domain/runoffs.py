"""The second round of an election to one office: its distribution for each pair, and its outcomes."""

from dataclasses import dataclass

import numpy as np

from forecast.domain.allocation import SeatAllocation

NO_FINALIST = -1


@dataclass(frozen=True)
class RunoffModel:
    """A pair's run-off margin is its first-round margin, plus a gain with a Student's t error.

    A margin is the first candidate's lead as a fraction of the valid votes. Arrays have shape
    (candidates, candidates).
    """

    gains: np.ndarray
    """The expected change in the margin between the rounds. It is antisymmetric."""
    gain_sd: np.ndarray
    poll_counts: np.ndarray
    """The number of head-to-head polls that each pair's gain rests on."""
    degrees_of_freedom: float


@dataclass(frozen=True, kw_only=True)
class RunoffAllocation(SeatAllocation):
    finalists: np.ndarray
    """Shape (simulations, 2): candidate indices in ascending order; `NO_FINALIST` after an outright win."""
    runoff_shares: np.ndarray
    """Shape (simulations,): the first finalist's fraction of the votes in the run-off."""
    poll_counts: np.ndarray
    """As in `RunoffModel`."""
