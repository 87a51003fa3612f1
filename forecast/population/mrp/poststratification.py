"""Post-stratification by matrix products, with no array of shape (cells, draws)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from forecast.domain import Frame
from forecast.inference.regression import DesignTable
from forecast.population.mrp.design import Design, collect_keys
from forecast.runtime import build_membership_matrix, group_rows, map_in_threads

DRAWS_PER_BATCH = 16
MAX_BLOCK_SIZE = 16_384
MIN_BLOCK_SIZE = 1_024
MIN_BLOCK_DENSITY = 1 / 8


@dataclass(frozen=True)
class FrameBlock:
    """A dense submatrix of the frame. `weights` has shape (strata, profiles)."""

    strata: slice
    profiles: np.ndarray
    weights: np.ndarray


class OddsFactors(NamedTuple):
    """The two factors of a cell's odds, or their logs. Each has shape (draws, rows, outcomes)."""

    profile: np.ndarray
    stratum: np.ndarray


class Poststratifier:
    """Sums predicted outcomes over a frame.

    A cell's odds are the product of its profile's and its stratum's. A profile is a combination of
    person variables, and a stratum is an area crossed with the variables whose effects vary by
    area.
    """

    def __init__(self, design: Design, frame: Frame) -> None:
        self.design, self.frame = design, frame
        profile_count = len(frame.profiles)
        codes = {name: frame.get_codes(name) for name in frame.variables}
        self._person_table = design.build_table(design.select_terms("person"), codes, profile_count)

        contextual = [
            name for name in collect_keys(design.select_terms("context")) if name != "area"
        ]
        context_index, _ = group_rows([codes[name] for name in contextual], profile_count)
        self.stratum_index, cell = group_rows(
            [context_index[frame.profile], frame.area], len(frame.area)
        )
        stratum_count, area, profile = len(cell), frame.area[cell], frame.profile[cell]
        keys = {"area": area} | {name: codes[name][profile] for name in contextual}
        self._area_table = design.build_table(
            design.select_terms("area"), keys, stratum_count, by_area=True
        )
        self._context_table = design.build_table(
            design.select_terms("context"), keys, stratum_count, by_area=True
        )
        self._standing = design.standing[area]
        self._sum_by_area = build_membership_matrix(area).T.tocsr()

        weights = sparse.csr_array((frame.weight, (self.stratum_index, frame.profile)))
        context_starts = np.flatnonzero(np.diff(context_index[profile])) + 1
        by_context = np.split(np.arange(stratum_count), context_starts)
        self._blocks = [
            block for rows in by_context for block in _split_into_blocks(weights[rows], rows)
        ]

    def compute_area_votes(self, draws: np.ndarray) -> np.ndarray:
        """Map `draws` (draws, coefficients) to votes of shape (draws, areas, outcomes)."""
        return np.concatenate(list(_map_batches(self._compute_area_batch, draws)))

    def compute_profile_votes(self, draws: np.ndarray) -> Iterator[np.ndarray]:
        """Yield votes of shape (profiles, outcomes) for each row of `draws`."""
        return chain.from_iterable(_map_batches(self._compute_profile_batch, draws))

    def compute_cell_log_odds(self, coefficients: np.ndarray) -> np.ndarray:
        """Map one vector of `coefficients` to log odds of shape (cells, outcomes)."""
        log_odds = self._compute_log_odds(coefficients[None])
        return log_odds.profile[0, self.frame.profile] + log_odds.stratum[0, self.stratum_index]

    def compute_odds(self, draws: np.ndarray) -> OddsFactors:
        """Return the odds for each row of `draws`. They are zero where a party does not stand."""
        log_odds = self._compute_log_odds(draws)
        return OddsFactors(np.exp(log_odds.profile), np.exp(log_odds.stratum) * self._standing)

    def _compute_area_batch(self, draws: np.ndarray) -> np.ndarray:
        odds = self.compute_odds(draws)
        over_profiles = np.empty_like(odds.stratum)
        for block, weights, profile_odds in self._scale_blocks(odds):
            np.matmul(weights, profile_odds, out=over_profiles[:, block.strata])
        return np.stack([self._sum_by_area @ votes for votes in over_profiles * odds.stratum])

    def _compute_profile_batch(self, draws: np.ndarray) -> np.ndarray:
        odds = self.compute_odds(draws)
        _, profile_count, outcome_count = odds.profile.shape
        over_strata = np.zeros((profile_count, len(draws), outcome_count), np.float32)
        for block, weights, _ in self._scale_blocks(odds):
            over_strata[block.profiles] += (
                weights.swapaxes(1, 2) @ odds.stratum[:, block.strata]
            ).swapaxes(0, 1)
        return over_strata.swapaxes(0, 1) * odds.profile.astype(float)

    def _compute_log_odds(self, draws: np.ndarray) -> OddsFactors:
        def evaluate_table(table: DesignTable) -> np.ndarray:
            flat = (table.matrix @ draws.T).astype(np.float32).T
            return flat.reshape(len(draws), -1, self.design.outcome_count)[:, table.row_index]

        profile = evaluate_table(self._person_table)
        stratum = evaluate_table(self._area_table) + evaluate_table(self._context_table)
        return OddsFactors(np.ascontiguousarray(profile), np.ascontiguousarray(stratum))

    def _scale_blocks(
        self, odds: OddsFactors
    ) -> Iterator[tuple[FrameBlock, np.ndarray, np.ndarray]]:
        """Yield each block, its weights divided by their softmax denominators, and its profiles' odds.

        The weights have shape (draws, strata, profiles).
        """
        for block in self._blocks:
            profile_odds = odds.profile.take(block.profiles, axis=1)
            denominators = odds.stratum[:, block.strata] @ profile_odds.swapaxes(1, 2)
            weights = np.divide(block.weights, denominators, out=denominators)
            yield block, weights, profile_odds


def _map_batches(
    function: Callable[[np.ndarray], np.ndarray], draws: np.ndarray
) -> Iterator[np.ndarray]:
    return map_in_threads(
        function,
        (draws[start : start + DRAWS_PER_BATCH] for start in range(0, len(draws), DRAWS_PER_BATCH)),
    )


def _split_into_blocks(weights: sparse.csr_array, strata: np.ndarray) -> Iterator[FrameBlock]:
    """Bisect the rows until each block fits the CPU cache and is dense enough for BLAS."""
    profiles = np.sort(pd.unique(weights.indices))
    size = len(strata) * len(profiles)
    is_too_sparse = size > MIN_BLOCK_SIZE and weights.nnz < MIN_BLOCK_DENSITY * size
    if len(strata) > 1 and (size > MAX_BLOCK_SIZE or is_too_sparse):
        half = len(strata) // 2
        yield from _split_into_blocks(weights[:half], strata[:half])
        yield from _split_into_blocks(weights[half:], strata[half:])
    else:
        column = np.searchsorted(profiles, weights.indices)
        submatrix = sparse.csr_array((weights.data, column, weights.indptr), dtype=np.float32)
        yield FrameBlock(slice(strata[0], strata[-1] + 1), profiles, submatrix.toarray())
