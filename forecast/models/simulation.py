"""Simulate votes by adding Student's t errors to the root shares of each posterior.

Arrays are indexed by simulation, area and candidate, but are stored with the simulations contiguous,
so that NumPy's inner loops are long.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forecast.domain import (
    ShareDistribution,
    VoteSimulations,
    add_noise,
    normalize_shares,
    sample_student_t,
    subtract_noise_bias,
)
from forecast.models.ballot_estimate import BallotEstimate, Posteriors, RacePosterior

BATCH_SIZE_RANGE = (200, 2_500)
TARGET_BATCH_VALUE_COUNT = 5_000_000
INDEPENDENT_AREA_COUNT = 64
"""Idiosyncratic errors are drawn for at most this many areas, and reused at offsets for the rest."""
MAX_FLOAT32_INTEGER = 2**24
"""Larger counts need float64 to stay exact. A complete count uses it too, so that its sums are exact."""


def simulate_votes(
    posteriors: Posteriors,
    simulation_count: int,
    degrees_of_freedom: float,
    rng: np.random.Generator,
) -> Iterator[dict[str, VoteSimulations]]:
    """Yield batches of simulations, each by race id."""
    starting_shares = {id: _compute_starting_shares(race.main) for id, race in posteriors.items()}
    distributions = [
        each.distribution for race in posteriors.values() for each in race.ballots.values()
    ]
    factor_names = list(dict.fromkeys(name for d in distributions for name in d.shared_loadings))
    value_count = sum(shares[0].size for shares in starting_shares.values())
    batch_size = int(np.clip(TARGET_BATCH_VALUE_COUNT // value_count, *BATCH_SIZE_RANGE))
    for indices in np.array_split(np.arange(simulation_count), -(-simulation_count // batch_size)):
        sampler = _NoiseSampler(len(indices), factor_names, degrees_of_freedom, rng)
        yield {
            id: _simulate_race(race, _select_draws(starting_shares[id], indices), sampler)
            for id, race in posteriors.items()
        }


class _NoiseSampler:
    """Draws the errors of one batch, in which each shared factor is drawn only once."""

    def __init__(
        self,
        count: int,
        factor_names: list[str],
        degrees_of_freedom: float,
        rng: np.random.Generator,
    ) -> None:
        self._count, self._degrees_of_freedom, self._rng = count, degrees_of_freedom, rng
        draws = sample_student_t(rng, (count, 1, len(factor_names)), degrees_of_freedom)
        self._shared_draws = dict(zip(factor_names, draws[:, 0].T, strict=True))

    def sample_noise(self, distribution: ShareDistribution) -> np.ndarray:
        """Return errors in the root shares, with shape (simulations, areas, candidates)."""
        candidate_count, area_count, factor_count = distribution.factor_loadings.shape
        factors = sample_student_t(
            self._rng, (self._count, factor_count, candidate_count), self._degrees_of_freedom
        )
        noise = (
            distribution.factor_loadings.astype(np.float32) @ np.ascontiguousarray(factors.T)
        ).T
        idiosyncratic = _sample_idiosyncratic_errors(
            candidate_count, area_count, self._count, self._degrees_of_freedom, self._rng
        )
        idiosyncratic *= distribution.idiosyncratic_sd.T[..., None].astype(np.float32)
        noise += idiosyncratic.T
        if shared := distribution.shared_loadings:
            loadings = np.array(np.broadcast_arrays(*map(np.atleast_2d, shared.values())), "f4")
            noise += (loadings.T @ np.array([self._shared_draws[name] for name in shared])).T
        return noise

    def sample_voter_ratios(self, log_sd: np.ndarray) -> np.ndarray:
        """Return lognormal factors of mean 1, with shape (simulations, areas, 1)."""
        errors = self._rng.standard_normal((1 + len(log_sd), self._count), np.float32)
        errors[1:] += errors[0]  # Half of the variance is common to all areas.
        sd = log_sd[:, None].astype(np.float32)
        return np.exp(errors[1:] * (sd / 2**0.5) - sd**2 / 2).T[..., None]


def _simulate_race(
    race: RacePosterior, starting_shares: np.ndarray, sampler: _NoiseSampler
) -> VoteSimulations:
    main, *followers = race.ballots.values()
    main_shares = add_noise(starting_shares, sampler.sample_noise(main.uncounted_distribution))
    votes = [_convert_to_votes(main, main_shares, sampler)]
    if followers and main.remainder:
        main_shares = normalize_shares(votes[0])
    for estimate in followers:
        conditional = _compute_conditional_shares(estimate, main, main_shares)
        shares = add_noise(conditional, sampler.sample_noise(estimate.uncounted_distribution))
        votes.append(_convert_to_votes(estimate, shares, sampler))
    return VoteSimulations.from_arrays(race.ballots, votes)


def _convert_to_votes(
    estimate: BallotEstimate, shares: np.ndarray, sampler: _NoiseSampler
) -> np.ndarray:
    """Multiply the simulated `shares` by the uncounted votes, and add any counted votes."""
    if (remainder := estimate.remainder) is None:
        return shares * estimate.voters[:, None].astype(np.float32)
    ratios = sampler.sample_voter_ratios(remainder.voters_log_sd)
    votes = shares * (ratios * remainder.voters[:, None].astype(np.float32))
    if remainder.counted_votes.max() > MAX_FLOAT32_INTEGER or not remainder.voters.any():
        votes = votes.astype(float)
    votes += remainder.counted_votes.astype(votes.dtype)
    return votes


def _compute_starting_shares(estimate: BallotEstimate) -> np.ndarray:
    """Return the shares (draws, areas, candidates) that have the estimate's mean after noise."""
    draws = (
        estimate.uncounted_distribution.means[None] if estimate.draws is None else estimate.draws
    )
    return _offset_noise(estimate, draws)


def _compute_conditional_shares(
    estimate: BallotEstimate, main: BallotEstimate, main_shares: np.ndarray
) -> np.ndarray:
    """Move a following ballot's means in proportion to the main ballot's simulated deviations."""
    ratios = estimate.compute_split_ticket_ratios(main_shares, main.distribution.means)
    if estimate.remainder:  # The deviation of a final share arises in the uncounted votes alone.
        fractions = np.maximum(main.uncounted_fractions, estimate.uncounted_fractions)
        ratios = (1 + (ratios - 1) / fractions[:, None].clip(1e-3)).clip(1e-3)
    return _offset_noise(estimate, ratios * estimate.uncounted_distribution.means)


def _offset_noise(estimate: BallotEstimate, weights: np.ndarray) -> np.ndarray:
    """Return shares whose mean after the estimate's noise is in proportion to `weights`.

    Renormalisation multiplies a mean by 1 - 4 (its variance - the average variance). That matters
    only for a remainder, whose errors are large and unequal.
    """
    variance = estimate.uncounted_distribution.variance
    if estimate.remainder:
        weights = weights * (1 + 4 * variance)
    return subtract_noise_bias(normalize_shares(weights), variance)


def _select_draws(draws: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Cycle through `draws`, in the memory layout of the noise. A single draw is broadcast."""
    return draws.T.take(indices % len(draws), axis=-1).T if len(draws) > 1 else draws


def _sample_idiosyncratic_errors(
    candidate_count: int,
    area_count: int,
    simulation_count: int,
    degrees_of_freedom: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return shape (candidates, areas, simulations). Each area has a window on one row of draws.

    Windows may overlap, but no simulation and no area uses a draw twice. Each simulation therefore
    has exactly the right distribution, and each area's simulations are independent.
    """
    stride = min(simulation_count, -(-INDEPENDENT_AREA_COUNT * simulation_count // area_count))
    row_length = stride * (area_count - 1) + simulation_count
    row = sample_student_t(rng, (row_length, candidate_count), degrees_of_freedom)
    windows = sliding_window_view(np.ascontiguousarray(row.T), simulation_count, axis=-1)
    return windows[np.arange(candidate_count)[:, None], stride * rng.permutation(area_count)]
