"""Impute the shares of the lists that polls do not report."""

import numpy as np
import pandas as pd

from forecast.domain import Ballot, normalize_shares

NEW_LIST_SHARE = 0.005
"""The fraction that is assumed for a list with no previous result."""
MAX_UNPOLLED_GROWTH = 2
"""The largest ratio of an unpolled list's share to its previous share."""


def impute_complete_shares(ballot: Ballot, polls: pd.DataFrame, recent: pd.DataFrame) -> np.ndarray:
    """Convert `polls` to fractions (polls, lists) that sum to 1. With no polls, use the baseline.

    A missing value is imputed from the other `polls`, or else from `recent`. Lists that no poll
    reports divide the remainder in proportion to their previous shares.
    """
    named, baseline = ballot.is_named, get_baseline_shares(ballot)
    if polls.empty:
        return normalize_shares(baseline)[None]
    observed = _remove_double_counting(ballot, pd.concat([polls, recent], ignore_index=True))
    observed = observed.dropna(axis="columns", how="all")
    relative = _compute_relative_shares(observed).reindex(columns=polls.columns)
    selected = relative[: len(polls)]
    shares = selected.fillna(selected.mean().fillna(relative.mean())).to_numpy(copy=True)
    unreported = np.isnan(shares[0])
    unnamed = unreported | ~named
    if unreported[~named].all():
        shortfall = (1 - polls.sum(axis="columns").to_numpy()[:, None] / 100).clip(0)
        remainder = np.minimum(shortfall, baseline[unnamed].sum())
        shares *= 1 - remainder
    else:
        remainder = shares[:, ~named]
    return normalize_shares(
        np.where(unnamed, distribute_remainder(ballot, remainder, unnamed), shares)
    )


def get_baseline_shares(ballot: Ballot) -> np.ndarray:
    """Return each standing list's previous fraction, or `NEW_LIST_SHARE` if it has none."""
    baseline = ballot.previous_shares
    return np.where(baseline == 0, NEW_LIST_SHARE, baseline) * ballot.standing.any(axis=0)


def distribute_remainder(ballot: Ballot, remainder: np.ndarray, unnamed: np.ndarray) -> np.ndarray:
    """Divide `remainder` (rows, 1) among the `unnamed` lists, giving fractions (rows, lists).

    Lists get shares in proportion to their baseline, up to `MAX_UNPOLLED_GROWTH` times it, and a
    minority list or one with a personal vote keeps its baseline. The pool gets what is left. Lists
    outside `unnamed` get zero.
    """
    baseline = get_baseline_shares(ballot) * unnamed
    growth = (remainder / max(baseline.sum(), 1e-9)).clip(max=MAX_UNPOLLED_GROWTH)
    is_constant = np.array([candidate.kind == "minority" for candidate in ballot.candidates])
    is_constant |= ballot.has_personal_vote.any(axis=0)
    unpolled_shares = baseline * ballot.is_named * np.where(is_constant, 1, growth)
    return np.where(
        ballot.is_named,
        unpolled_shares,
        (remainder - unpolled_shares.sum(axis=1, keepdims=True)).clip(0),
    )


def isolate_others_share(
    stated: np.ndarray, omitted: np.ndarray, residual: np.ndarray
) -> np.ndarray:
    """Return each poll's percentage for the pool, less any named lists that it included there.

    `omitted` is the typical total of the lists that the poll omits, and `residual` is what remains
    of 100 after those and the reported lists. All have shape (polls,).
    """
    return np.where(omitted > 0, np.minimum(stated, residual), stated)


def _remove_double_counting(ballot: Ballot, shares: pd.DataFrame) -> pd.DataFrame:
    """Subtract omitted lists, which will be imputed, from each poll's value for the pool."""
    named, corrected = shares.loc[:, ballot.is_named], shares.copy()
    omitted = named.isna().to_numpy() @ named.median().fillna(0).to_numpy()
    residual = (100 - named.sum(axis="columns").to_numpy() - omitted).clip(0)
    for pooled in shares.columns[~ballot.is_named]:
        corrected[pooled] = isolate_others_share(shares[pooled].to_numpy(), omitted, residual)
    return corrected


def _compute_relative_shares(shares: pd.DataFrame) -> pd.DataFrame:
    """Rescale each poll to fractions of all the columns' total, allowing for those that it omits."""
    typical = shares.median() / shares.median().sum()
    covered = shares.notna().to_numpy() @ typical.to_numpy()
    return shares.mul(covered / shares.sum(axis="columns"), axis="index")
