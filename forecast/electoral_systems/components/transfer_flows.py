"""Transfer flows: where ballots go when a candidate leaves a ranked count."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from forecast.config import ConfigSection
from forecast.domain import EXHAUSTED, Transfers

MIN_FLOW = 1e-20
"""Replaces a flow of zero, so that ballots with no remaining destination are split equally."""
LOG_ODDS_PER_POINT = 0.04
"""The slope of the logit at an even split, per percentage point."""


class FlowError(ConfigSection):
    """Standard deviations, in points, of a flow that divides evenly between two candidates."""

    shared: float = Field(default=7, ge=0, le=25)
    local: float = Field(default=7, ge=0, le=25)


NO_FLOW_ERROR = FlowError(shared=0, local=0)


@dataclass(frozen=True)
class TransferFlows:
    """The flows between groups of candidates."""

    groups: np.ndarray
    """Each candidate's group index."""
    shares: np.ndarray
    """Shape (simulations or 1, groups, groups + 1). The last column is exhausted ballots."""
    local_error: float = 0
    contender_odds: np.ndarray | None = None
    """By candidate: its least weight when among the first two, relative to a flow's other weights."""

    @classmethod
    def from_groups(cls, groups: Sequence[str], transfers: Transfers) -> Self:
        """The flows, without error, for candidates in the named `groups`."""
        names, indices = np.unique(groups, return_inverse=True)
        table = transfers.shares.reindex(index=names, columns=[*names, EXHAUSTED], fill_value=0.0)
        shares = table.to_numpy(float, copy=True)
        shares[:, :-1] += MIN_FLOW
        return cls(indices, shares[None])

    def sample_errors(
        self, error: FlowError, simulation_count: int, rng: np.random.Generator
    ) -> Self:
        """Multiply each flow by a log-normal factor that all contests of a simulation share."""
        shape = simulation_count, *self.shares.shape[1:]
        shares = self.shares * _sample_error_factors(error.shared, shape, rng)
        return replace(self, shares=shares, local_error=error.local)


@dataclass(frozen=True)
class ContestFlows:
    """The flows of many contests, laid out for a vectorized count. Contests are the last axis."""

    weights: np.ndarray
    """Shape (candidates + 1, simulations * candidates): destinations by sources."""
    offsets: np.ndarray
    """For each contest, the first column of its simulation in `weights`."""
    local_factors: np.ndarray
    """Shape (candidates, contests): the local error, a factor on all that a candidate receives."""
    same_group: np.ndarray
    """Shape (candidates, candidates): 1 where both are in one group."""
    contender_odds: np.ndarray | None
    """Shape (candidates, contests): as in `TransferFlows`, and zero outside the first two."""
    totals: np.ndarray
    """Shape (simulations * candidates,): each source's flows to all groups, without exhaustion."""

    @classmethod
    def from_flows(
        cls, flows: TransferFlows, simulations: slice, votes: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """`votes` is (candidates, contests) for `simulations`. The contests of each are adjacent."""
        shares = flows.shares if len(flows.shares) == 1 else flows.shares[simulations]
        (candidate_count, contest_count), simulation_count = votes.shape, len(shares)
        by_candidate = shares[:, flows.groups][:, :, [*flows.groups, -1]]
        offsets = candidate_count * np.arange(simulation_count)
        odds = flows.contender_odds
        if odds is not None:
            odds = odds.astype(votes.dtype)[:, None] * _find_first_two(votes)
        return cls(
            np.ascontiguousarray(by_candidate.reshape(-1, candidate_count + 1).T, votes.dtype),
            np.repeat(offsets, contest_count // simulation_count),
            _sample_error_factors(flows.local_error, votes.shape, rng),
            (flows.groups[:, None] == flows.groups).astype(votes.dtype),
            odds,
            shares[:, flows.groups, :-1].sum(axis=-1, dtype=votes.dtype).ravel(),
        )

    def select_contests(self, indices: np.ndarray) -> Self:
        local_factors = self.local_factors.take(indices, axis=1)
        odds = None if self.contender_odds is None else self.contender_odds.take(indices, axis=1)
        return replace(
            self, offsets=self.offsets[indices], local_factors=local_factors, contender_odds=odds
        )

    def transfer_votes(
        self, ballots: np.ndarray, source: np.ndarray | int, continuing: np.ndarray
    ) -> np.ndarray:
        """The votes (candidates, contests) that each receives of the `ballots` of candidate `source`.

        `continuing` has the shape of the result, and is 1 for those still in the count and else 0.
        """
        weights = self.weights.take(self.offsets + source, axis=1, mode="clip")
        received = weights[:-1]
        if self.same_group.sum() > len(continuing):
            received /= np.maximum(self.same_group @ continuing, 1)
        if self.contender_odds is not None:
            totals = self.totals.take(self.offsets + source, mode="clip")
            np.maximum(received, self.contender_odds * totals, out=received)
        received *= continuing
        received *= self.local_factors
        received *= ballots / np.maximum(weights.sum(axis=0), MIN_FLOW**1.5)
        return received


def find_minimum_rows(
    values: np.ndarray, rng: np.random.Generator, tie_keys: Iterable[np.ndarray] = ()
) -> np.ndarray:
    """`argmin` over axis 0 as a matrix product, which is much faster.

    Ties go to the minimum of each of `tie_keys` in turn, and then at random. Those have the shape
    of `values`, and are read only if there is a tie.
    """
    is_minimum = (values == values.min(axis=0)).astype(np.float32)
    rows = (np.arange(len(values), dtype=np.float32) @ is_minimum).astype(np.intp)
    if (tied := np.flatnonzero(is_minimum.sum(axis=0) > 1)).size:
        is_tied = is_minimum[:, tied] > 0
        for keys in tie_keys:
            is_tied &= keys[:, tied] == np.where(is_tied, keys[:, tied], np.inf).min(axis=0)
        rows[tied] = (is_tied * (1 + rng.random(is_tied.shape))).argmax(axis=0)
    return rows


def _find_first_two(votes: np.ndarray) -> np.ndarray:
    """The mask of the two largest of `votes` (candidates, contests), and of any that tie with them."""
    first, second = np.zeros((2, votes.shape[1]), votes.dtype)
    for row in votes:
        first, second = np.maximum(first, row), np.maximum(second, np.minimum(first, row))
    return votes >= second


def _sample_error_factors(
    sd_points: float, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """Log-normal factors such that the ratio of two moves an even split with sd `sd_points`."""
    if not sd_points:
        return np.ones(shape, np.float32)
    return np.exp(
        rng.standard_normal(shape, np.float32) * (sd_points * LOG_ODDS_PER_POINT / 2**0.5)
    )
