"""Simulate both rounds of single seats from the first-round votes of each party.

Arrays have the axes (parties, areas, simulations), or the last two of them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forecast.config.hyperparameter_tables.seat_runoffs import SeatRunoffHyperparameters
from forecast.config.law import RunoffRule
from forecast.electoral_systems.components.qualification import Qualification, find_qualifiers
from forecast.electoral_systems.components.second_round import SecondRoundModel
from forecast.runtime import map_in_threads

CHUNK_SIZE = 70_000
"""The number of tallies that are counted together, chosen to fit in the CPU cache."""
WITHDRAWAL_CONCENTRATION = 2
"""Of the beta distribution of the withdrawal rate. It is low, as withdrawals follow national pacts."""
POOL_FACTOR = 4
"""The number of draws in a pool, per error that one simulation or one area takes from it."""


class RunoffOutcomes(NamedTuple):
    winners: np.ndarray
    """Shape (simulations, areas)."""
    probabilities: np.ndarray
    """Shape (3, areas, parties): of a first-round win, of qualifying, and of standing again."""


class DrawPool:
    """Errors by area, as windows on one row of draws, which is much faster than drawing each.

    The windows start at distinct offsets, so no simulation and no area uses a draw twice.
    """

    def __init__(
        self, sample: Callable[[int], np.ndarray], shape: tuple[int, ...], rng: np.random.Generator
    ) -> None:
        """`sample` returns a given number of draws. The last axis of `shape` is the simulations."""
        draws = sample(POOL_FACTOR * (math.prod(shape[:-1]) + shape[-1]))
        self._windows = sliding_window_view(draws, shape[-1])
        self._offsets = rng.choice(len(self._windows), shape[:-1], replace=False)

    @classmethod
    def sample_lognormal(cls, sd: float, shape: tuple[int, ...], rng: np.random.Generator) -> Self:
        return cls(lambda count: sample_lognormal(sd, (count,), rng), shape, rng)

    def get_draws(self, areas: slice = slice(None)) -> np.ndarray:
        return self._windows[self._offsets[..., areas]]


@dataclass(frozen=True)
class RunoffSimulator:
    """Only the leading candidate of a party can qualify. The votes of its others are transferred."""

    rule: RunoffRule
    model: SecondRoundModel
    hyperparameters: SeatRunoffHyperparameters
    candidate_counts: np.ndarray
    """Shape (parties, areas)."""
    alliances: np.ndarray
    """Shape (parties, parties): 1 for declared allies."""

    def simulate_rounds(
        self,
        shares: np.ndarray,
        turnout: np.ndarray,
        national_shares: np.ndarray,
        is_eligible: np.ndarray,
        rng: np.random.Generator,
    ) -> RunoffOutcomes:
        """Count `shares`, given valid votes per elector, `turnout` (areas, simulations).

        `national_shares` is (parties, simulations), and the mask `is_eligible` (parties, areas).
        """
        parameters, shape = self.hyperparameters, shares.shape
        party_count, area_count, simulation_count = shape
        minor_errors, area_errors = (
            DrawPool.sample_lognormal(sd, shape, rng)
            for sd in (parameters.minor_candidate_sd, parameters.area_sd)
        )
        withdrawal_draws = DrawPool(lambda count: rng.random(count, np.float32), shape[1:], rng)
        withdrawal_rates = rng.beta(
            WITHDRAWAL_CONCENTRATION * parameters.withdrawal_rate,
            WITHDRAWAL_CONCENTRATION * (1 - parameters.withdrawal_rate),
            simulation_count,
        ).astype(np.float32)
        party_factors = self.model.compute_party_factors(national_shares).astype(np.float32)
        party_factors *= sample_lognormal(parameters.shared_sd, party_factors.shape, rng)
        minor_odds = parameters.minor_candidate_odds * (self.candidate_counts - 1).clip(0)
        minor_odds = np.where(is_eligible, minor_odds, np.inf).astype(np.float32)[..., None]
        incumbency_factors = self.model.incumbency_factors.astype(np.float32)[..., None]
        winners = np.empty((area_count, simulation_count), np.int16)
        frequencies = np.empty((3, party_count, area_count))

        def count_chunk(areas: slice) -> None:
            votes = shares[:, areas].astype(np.float32, copy=False)
            leading = minor_errors.get_draws(areas)
            leading *= minor_odds[:, areas]
            leading += 1
            np.divide(votes, leading, out=leading)
            first_round = find_qualifiers(leading, 1, 1 / turnout[areas], self.rule)
            has_pact = withdrawal_draws.get_draws(areas) < withdrawal_rates
            is_finalist = self._apply_withdrawals(leading, first_round, has_pact)
            stands = is_finalist.astype(np.float32)
            leading *= stands
            tallies = self.model.compute_transfers(
                (votes - leading).reshape(party_count, -1), stands.reshape(party_count, -1)
            ).reshape(votes.shape)
            tallies *= stands
            tallies += leading
            tallies *= area_errors.get_draws(areas)
            tallies *= incumbency_factors[:, areas]
            tallies *= party_factors[:, None]
            winners[areas] = _find_leaders(tallies)
            masks = is_finalist & first_round.is_decided, first_round.is_qualified, is_finalist
            frequencies[:, :, areas] = [_count_true(mask) for mask in masks]

        step = max(CHUNK_SIZE // (party_count * simulation_count), 1)
        chunks = (slice(start, start + step) for start in range(0, area_count, step))
        list(map_in_threads(count_chunk, chunks))
        frequencies[1:] -= frequencies[0]
        return RunoffOutcomes(winners.T.copy(), frequencies.swapaxes(1, 2) / simulation_count)

    def _apply_withdrawals(
        self, votes: np.ndarray, first_round: Qualification, has_pact: np.ndarray
    ) -> np.ndarray:
        """The mask of finalists.

        Outside the first two, nobody stands against a stronger ally, or in a contest that `has_pact`.
        """
        stands = first_round.is_qualified & (votes >= first_round.second_votes * has_pact)
        for party, ally in np.argwhere(self.alliances):
            stands[party] &= votes[party] >= np.minimum(votes[ally], first_round.second_votes)
        return stands


def sample_lognormal(sd: float, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draw float32 factors with median 1, whose logarithms have the standard deviation `sd`."""
    return np.exp(sd * rng.standard_normal(shape, np.float32))


def _count_true(mask: np.ndarray) -> np.ndarray:
    """`count_nonzero` over the last axis, several times faster."""
    return np.bitwise_count(np.packbits(mask, axis=-1)).sum(axis=-1)


def _find_leaders(tallies: np.ndarray) -> np.ndarray:
    """`argmax` over axis 0, several times faster. The highest index wins a tie."""
    indices = np.arange(len(tallies), dtype=np.int8)[:, None, None]
    return ((tallies == tallies.max(axis=0)) * indices).max(axis=0)
