"""The log likelihood's negative Hessian, and the posterior covariance that it implies.

Both are held in factored form, at a cost linear in cells and areas.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, combinations_with_replacement
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from forecast.inference.regression import DesignTable, Likelihood, Regression
from forecast.runtime import build_membership_matrix, group_rows, map_in_threads

DENSE_PRODUCT_THRESHOLD = 0.15
"""The fraction of nonzero entries above which a dense product is faster than a sparse one."""

type Matrix = np.ndarray | sparse.sparray
PROBE_COUNT = 64
ROWS_PER_CHUNK = 1_600


class Submatrix(NamedTuple):
    """Part of the negative Hessian. Each axis holds only shared or only local coefficients."""

    rows: np.ndarray
    columns: np.ndarray
    values: Matrix


class BlockHessian:
    """The negative Hessian in block-arrow form.

    `shared` has shape (shared, shared) and `cross` (local, shared). The local coefficients of
    different areas do not interact, so they have one small block per area.
    """

    def __init__(self, regression: Regression, submatrices: Iterable[Submatrix]) -> None:
        shared = regression.coefficients.shared_count
        area = regression.coefficients.local_area_index
        slot = pd.Series(area).groupby(area).cumcount().to_numpy()
        area_count, width = len(regression.standing), slot.max(initial=0) + 1
        self._local_in_slot = np.full((area_count, width), -1)
        self._local_in_slot[area, slot] = np.arange(len(area))
        self._blocks = np.zeros((area_count, width, width))
        with_shared = np.zeros((regression.coefficients.size, shared))
        for rows, columns, values in submatrices:
            if min(rows[0], columns[0]) >= shared:
                entries = sparse.coo_array(values)
                i, j = rows[entries.row] - shared, columns[entries.col] - shared
                self._blocks[area[i], slot[i], slot[j]] = entries.data
                self._blocks[area[i], slot[j], slot[i]] = entries.data
                continue
            dense = values.toarray() if isinstance(values, sparse.sparray) else values
            if columns[0] < shared:
                with_shared[np.ix_(rows, columns)] = dense
            if rows[0] < shared:
                with_shared[np.ix_(columns, rows)] = dense.T
        self.shared, self.cross = with_shared[:shared], with_shared[shared:]
        self.diagonal = np.concatenate([self.shared.diagonal(), self._blocks[area, slot, slot]])

    def compute_local_root(self, prior_precision: np.ndarray) -> sparse.csr_array:
        """Return R (local, local), where R R' is the local covariance given the shared coefficients."""
        local, blocks = self._local_in_slot, self._blocks.copy()
        slots = np.arange(blocks.shape[1])
        blocks[:, slots, slots] += np.append(prior_precision, 1.0)[local]  # unused slots get 1
        roots = np.linalg.inv(np.linalg.cholesky(blocks)).transpose(0, 2, 1)
        row, column = np.broadcast_arrays(local[:, :, None], local[:, None, :])
        used = (row >= 0) & (column >= 0) & (slots[:, None] <= slots)
        return sparse.csr_array(
            (roots[used], (row[used], column[used])), shape=(len(prior_precision),) * 2
        )


class ColumnGroup:
    """Some columns of a design table. Each is nonzero only in the rows of one outcome."""

    def __init__(self, table: sparse.csr_array, columns: np.ndarray, outcome_count: int) -> None:
        self.columns, self.matrix = columns, table[:, columns]
        self._transposed = self.matrix.T.tocsr()
        self._by_outcome = []
        if outcome_count * self.matrix.nnz > DENSE_PRODUCT_THRESHOLD * prod(self.matrix.shape):
            first_row = self._transposed.indices[self._transposed.indptr[:-1]]
            for outcome in range(outcome_count):
                is_of_outcome = first_row % outcome_count == outcome
                self._by_outcome.append(
                    (
                        is_of_outcome,
                        self._transposed[is_of_outcome][:, outcome::outcome_count].toarray(),
                    )
                )

    def multiply_transposed(self, by_row: Matrix) -> Matrix:
        """Return `matrix.T @ by_row`, using BLAS per outcome where the columns are dense."""
        if not (self._by_outcome and isinstance(by_row, np.ndarray)):
            return self._transposed @ by_row
        result = np.empty((len(self.columns), by_row.shape[1]))
        for outcome, (is_of_outcome, dense) in enumerate(self._by_outcome):
            result[is_of_outcome] = dense @ by_row[outcome :: len(self._by_outcome)]
        return result


@dataclass(frozen=True)
class SplitTable:
    """A design table's nonzero columns, grouped into shared and then local coefficients."""

    row_index: np.ndarray
    column_groups: list[ColumnGroup]


class HessianEvaluator:
    """Evaluates the negative Hessian, with the design's sparsity structure computed once."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood, regression = likelihood, likelihood.regression
        used = [table for table in regression.tables if table.matrix.nnz]
        # In each pair the sparser table goes second, where it is multiplied first.
        used.sort(key=lambda table: -table.matrix.nnz / table.matrix.shape[0])
        self._tables = [_split_table(table, regression) for table in used]

    def evaluate_at(self, probabilities: np.ndarray) -> BlockHessian:
        """Evaluate at outcome `probabilities`, shape (cells, outcomes)."""
        covariances = _compute_count_covariances(self._likelihood.cell_totals, probabilities)
        pairs = combinations_with_replacement(self._tables, 2)  # the rest follows by symmetry
        products = map_in_threads(lambda pair: _compute_cross_products(*pair, covariances), pairs)
        return BlockHessian(self._likelihood.regression, chain.from_iterable(products))


def _split_table(table: DesignTable, regression: Regression) -> SplitTable:
    used = np.unique(table.matrix.indices)
    is_shared = used < regression.coefficients.shared_count
    column_groups = [
        ColumnGroup(table.matrix, columns, regression.outcome_count)
        for columns in (used[is_shared], used[~is_shared])
        if len(columns)
    ]
    return SplitTable(table.row_index, column_groups)


def _compute_count_covariances(totals: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return the covariance of each cell's multinomial counts, shape (cells, outcomes, outcomes)."""
    expected = totals[:, None] * probabilities
    covariances = np.einsum("ck,cl->ckl", -expected, probabilities)
    outcomes = np.arange(probabilities.shape[1])
    covariances[:, outcomes, outcomes] += expected
    return covariances


def _compute_cross_products(
    first: SplitTable, second: SplitTable, covariances: np.ndarray
) -> list[Submatrix]:
    """Compute X' W Z for design tables X and Z. W sums `covariances` by pair of table rows."""
    cell_count, outcome_count, _ = covariances.shape
    pair_index, representative = group_rows([first.row_index, second.row_index], cell_count)
    blocks = build_membership_matrix(pair_index).T @ covariances.reshape(cell_count, -1)
    starts = np.searchsorted(first.row_index[representative], np.arange(first.row_index.max() + 2))
    layout = (
        blocks.reshape(-1, outcome_count, outcome_count),
        second.row_index[representative],
        starts,
    )
    weights = sparse.bsr_array(layout).tocsr()
    weights.eliminate_zeros()
    submatrices = []
    for right in second.column_groups:
        product = weights @ right.matrix
        if product.nnz > DENSE_PRODUCT_THRESHOLD * prod(product.shape):
            product = product.toarray()
        for left in first.column_groups:
            submatrices.append(
                Submatrix(left.columns, right.columns, left.multiply_transposed(product))
            )
    return submatrices


class LaplaceCovariance:
    """The inverse of (negative Hessian + prior precision), at a cost linear in the area count.

    For standard normal u and v, the shared coefficients are `shared_root @ u` and the local ones
    are `local_root @ (v - apply_coupling(u))`. The full matrix is never formed.
    """

    def __init__(self, hessian: BlockHessian, prior_sd: np.ndarray) -> None:
        self._shared_count = len(hessian.shared)
        self.prior_precision = prior_sd**-2.0
        self.diagonal_precision = self.prior_precision + hessian.diagonal
        self.local_root = hessian.compute_local_root(self.prior_precision[self._shared_count :])
        self._cross = self.local_root.T @ hessian.cross
        marginal_precision = hessian.shared + np.diag(self.prior_precision[: self._shared_count])
        for explained in map_in_threads(lambda rows: rows.T @ rows, _split_rows(self._cross)):
            marginal_precision -= explained
        upper = linalg.cholesky(marginal_precision.T, overwrite_a=True)
        self.shared_root = linalg.lapack.dtrtri(upper, overwrite_c=True)[0]

    def apply_coupling(self, u: np.ndarray) -> np.ndarray:
        """Map whitened shared vectors (shared, n) to their effect on the local ones (local, n)."""
        shared = self.shared_root @ u
        return np.vstack(list(map_in_threads(lambda rows: rows @ shared, _split_rows(self._cross))))

    def whiten_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """Convert a gradient (coefficients,) to u and v: the transpose of `unwhiten_vectors`."""
        local = self.local_root.T @ gradient[self._shared_count :]
        shared = self.shared_root.T @ (gradient[: self._shared_count] - self._cross.T @ local)
        return np.concatenate([shared, local])

    def unwhiten_vectors(self, whitened: np.ndarray) -> np.ndarray:
        """Map standard normal columns (coefficients, ...) to columns with this covariance."""
        shared = self.shared_root @ whitened[: self._shared_count]
        local = self.local_root @ (whitened[self._shared_count :] - self._cross @ shared)
        return np.concatenate([shared, local])

    def estimate_variances(self) -> np.ndarray:
        """Return the marginal variances, shape (coefficients,).

        The part of a local variance that is due to the shared coefficients is a Monte Carlo
        estimate from `PROBE_COUNT` vectors with a fixed seed. The rest is exact.
        """
        probes = np.random.default_rng(0).standard_normal((self._shared_count, PROBE_COUNT))
        through_shared = np.square(self.local_root @ self.apply_coupling(probes)).mean(axis=1)
        local = self.local_root.power(2).sum(axis=1) + through_shared
        return np.concatenate([np.square(self.shared_root).sum(axis=1), local])


def _split_rows(rows: np.ndarray) -> list[np.ndarray]:
    """Chunks have a fixed size, so that rounding does not depend on the number of threads."""
    return np.array_split(rows, len(rows) // ROWS_PER_CHUNK + 1)
