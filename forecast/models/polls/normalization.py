"""Convert published percentages to fractions of the valid vote."""

import numpy as np
import pandas as pd

from forecast.domain import Ballot, Polls
from forecast.models.polls.unreported_shares import get_baseline_shares, isolate_others_share

DEFAULT_REMAINDER = 0.06
"""The remainder's typical fraction, if neither a poll nor a previous result gives it."""
MAX_REMAINDER_GROWTH = 1.5
"""The largest ratio of an inferred remainder to its previous share."""
MAX_DECIDED_SHORTFALL = 3
"""In points. Polls whose median total is this near to 100 exclude the undecided."""
MIN_REMAINDER = 1.0
"""In points. Polls with no value for the pool may have rounded or rescaled it away."""


def normalize_to_valid_votes(
    shares: np.ndarray, expected: np.ndarray, named: np.ndarray
) -> np.ndarray:
    """Convert percentages (polls, lists) to fractions of the valid vote, keeping NaN.

    `expected` has fractions of shape (lists,) or (polls, lists). Unreported lists are assumed to
    have those, and the reported lists are rescaled to the rest, which removes the undecided. If a
    poll's total is too high to include an unreported named list, the excess is subtracted from the
    pool.
    """
    fractions, missing = shares / 100, np.isnan(shares)
    unreported = np.where(missing, expected, 0)
    residual = (1 - np.nansum(fractions, axis=1, keepdims=True)).clip(0)
    among_others = (unreported[:, named].sum(axis=1, keepdims=True) - residual).clip(0)
    fractions = np.where(named, fractions, (fractions - among_others).clip(0))
    covered = 1 - unreported.sum(axis=1, keepdims=True)
    return fractions * covered / np.nansum(fractions, axis=1, keepdims=True).clip(1e-9)


def normalize_national_polls(
    ballot: Ballot, polls: Polls, polled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each poll's fractions of the valid vote, and its undecided fraction.

    The first has shape (polls, `polled` lists + 1), with the remainder last. The second, of shape
    (polls,), is as stated, or else the poll's shortfall from 100% once omissions are imputed.
    """
    shares = polls.shares.to_numpy(float)[:, polled]
    omitted = np.where(np.isnan(shares), _interpolate_shares(shares, polls.details["end"]), 0).sum(
        axis=1
    )
    remainder = _estimate_remainder(ballot, polls, polled, omitted)
    totals = np.nansum(shares, axis=1) + omitted + remainder
    stated = np.asarray(polls.details.get("stated_undecided", np.nan), float)
    undecided = np.where(np.isnan(stated), (100 - totals).clip(0), stated) / 100
    return np.column_stack([shares, remainder]) / totals[:, None], undecided


def _interpolate_shares(shares: np.ndarray, ends: pd.Series) -> np.ndarray:
    """Predict each percentage (polls, lists) from polls near in time, rescaled to the poll's total."""
    days, is_reported = ends.to_numpy("M8[D]").astype(int), np.isfinite(shares)
    weights = (1.0 + np.abs(days[:, None] - days)) ** -2
    np.fill_diagonal(weights, 1e-9)
    typical = weights @ np.nan_to_num(shares) / (weights @ is_reported)
    scale = np.nansum(shares, axis=1) / (typical * is_reported).sum(axis=1).clip(1e-9)
    return typical * scale[:, None]


def _estimate_remainder(
    ballot: Ballot, polls: Polls, polled: np.ndarray, omitted: np.ndarray
) -> np.ndarray:
    """Return each poll's percentage for the remainder, shape (polls,).

    It is the poll's value for the pool, or else its residual from 100. The residual may include the
    undecided, so it is capped at the typical remainder unless the poll reports them.
    """
    values = polls.shares.to_numpy(float)
    unnamed = ballot.standing.any(axis=0) & ~polled
    if not unnamed.any():
        return np.zeros(len(polls))
    undecided = polls.details["undecided"].to_numpy(float)
    accounted = np.nansum(values[:, polled], axis=1) + omitted + np.nan_to_num(undecided)
    residual = (100 - accounted).clip(0)
    stated = np.nansum(values[:, ~ballot.is_named], axis=1)
    others_share = isolate_others_share(stated, omitted, residual)
    if stated.any():
        typical = np.median(others_share[stated > 0])
    elif ballot.previous_votes is None:
        typical = 100 * DEFAULT_REMAINDER
    else:
        typical = 100 * MAX_REMAINDER_GROWTH * get_baseline_shares(ballot)[unnamed].sum()
        if np.median(residual) <= MAX_DECIDED_SHORTFALL:
            typical = max(typical, MAX_DECIDED_SHORTFALL)
    inferred = np.where(np.isnan(undecided), np.minimum(residual, typical), residual)
    previous_total = 100 * ballot.previous_shares[unnamed].sum()
    return np.where(stated > 0, others_share, inferred.clip(min(MIN_REMAINDER, previous_total / 2)))
