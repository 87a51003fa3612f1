"""Project current shares to polling day: mean reversion and forecast error.

Shares are fractions with lists on the last axis. Standard deviations are on the square-root scale.
`days_left` is a number, or an array that broadcasts against the shares.
"""

import numpy as np

from forecast.config import MAX_FITTED_HORIZON_DAYS, PollHyperparameters
from forecast.domain import normalize_shares

REFERENCE_SHARE, MIN_SCALING_SHARE = 0.25, 0.005
REFERENCE_LIST_COUNT = 5
MIN_LEADING_SHARE = 0.2
"""Lead shrinkage applies only above this share, so it never moves a small or regional list."""
UNDECIDED_SD = 0.15
"""The sd of the difference between the undecided's split and the decided's.

It is assumed, not fitted: on an even question, 95% of splits lie between about 20:80 and 80:20.
"""
BASELINE_UNDECIDED = 0.1
"""The fitted hyperparameters already allow for this fraction of undecided respondents."""


def apply_mean_reversion(
    share: np.ndarray,
    previous: np.ndarray,
    days_left: int | np.ndarray,
    hyperparameters: PollHyperparameters,
) -> np.ndarray:
    """Move `share` towards `previous`, then shrink the leads, preserving its total.

    The result is constant in `days_left` beyond `MAX_FITTED_HORIZON_DAYS`.
    """
    horizon = _compute_horizon(np.minimum(days_left, MAX_FITTED_HORIZON_DAYS))
    reverted = _revert_changes(share, previous, hyperparameters.mean_reversion_rate * horizon)
    return _shrink_leads(reverted, hyperparameters.lead_shrinkage_rate * horizon)


def compute_total_sd(
    share: np.ndarray,
    previous: np.ndarray,
    polled: np.ndarray,
    estimation_sd: np.ndarray | float,
    days_left: int | np.ndarray,
    hyperparameters: PollHyperparameters,
) -> np.ndarray:
    """Return the sd of the result around `share`: estimation error, bias, drift and swing error.

    `previous` is zero for a new list. The swing term is omitted for a list that is not `polled`,
    and for all lists if `previous` is zero throughout.
    """
    swing = (np.sqrt(share) - np.sqrt(previous)) * polled * previous.any(axis=-1, keepdims=True)
    systematic_variance = (
        hyperparameters.industry_bias_sd** 2
        + hyperparameters.drift_sd** 2 * _compute_horizon(days_left)
    )
    relative_list_count = count_effective_lists(share, polled) / REFERENCE_LIST_COUNT
    scale = _compute_size_factor(share, hyperparameters) * (
        relative_list_count**hyperparameters.fragmentation_exponent
    )
    return np.sqrt(
        estimation_sd**2
        + systematic_variance * scale**2
        + (hyperparameters.swing_error_scale * swing) ** 2
    )


def count_effective_lists(share: np.ndarray, polled: np.ndarray) -> np.ndarray:
    """Return the Hill number of order 1/2, which is n for n equal shares. Shape (..., 1).

    The lists that are not `polled` count as one, so naming more of them does not change it.
    """
    return (_sum_lists(np.sqrt(share * polled)) + np.sqrt(_sum_lists(share * ~polled))) ** 2


def compute_undecided_sd(undecided: float) -> float:
    """Return the additional sd for the `undecided` fraction in excess of `BASELINE_UNDECIDED`."""
    return UNDECIDED_SD * max(undecided - BASELINE_UNDECIDED, 0)


def compute_unpolled_sd(share: np.ndarray, hyperparameters: PollHyperparameters) -> np.ndarray:
    """Return the sd of the result around a `share` that is taken from the previous result."""
    return hyperparameters.unpolled_sd * _compute_size_factor(share, hyperparameters)


def _revert_changes(share: np.ndarray, previous: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """Transfer votes from lists above `previous` to lists below it, in proportion to their changes.

    A list that is unchanged, or whose `previous` is zero, keeps its share.
    """
    change = (share - previous) * (previous > 0)
    gains, losses = change.clip(0), (-change).clip(0)
    transfer = -np.expm1(-decay) * np.minimum(_sum_lists(gains), _sum_lists(losses))
    return share + transfer * (normalize_shares(losses) - normalize_shares(gains))


def _shrink_leads(share: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """Move shares towards a common mean. The rate is 0 at MIN_LEADING_SHARE, and `decay` at 50%."""
    excess = (share - MIN_LEADING_SHARE).clip(0) / (0.5 - MIN_LEADING_SHARE)
    weights = -np.expm1(-decay * excess)
    return share + weights * (_sum_lists(normalize_shares(weights) * share) - share)


def _sum_lists(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=-1, keepdims=True)


def _compute_horizon(days_left: int | np.ndarray) -> np.ndarray:
    """The horizon is concave in `days_left`, as most change happens late in a campaign."""
    return np.sqrt(np.maximum(days_left, 0))


def _compute_size_factor(share: np.ndarray, hyperparameters: PollHyperparameters) -> np.ndarray:
    return (share.clip(MIN_SCALING_SHARE) / REFERENCE_SHARE) ** hyperparameters.share_exponent
