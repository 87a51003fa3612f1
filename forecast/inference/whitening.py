"""A reparameterisation in which the posterior is close to standard normal at any scale values.

It affects sampling efficiency but not the target distribution, so its approximations add no bias.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg, sparse

from forecast.inference.hessian import LaplaceCovariance
from forecast.inference.newton import LaplaceApproximation
from forecast.inference.regression import CoefficientLayout

MIN_DENSE_COUNT = 800
MIN_DENSE_SIGNAL_TO_NOISE = 0.25
MIN_COUPLING_SINGULAR_VALUE = 0.4
MAX_VARIANCE_INFLATION = 4
"""Limit on a local coefficient's variance, relative to that given the rest of its area's."""


@dataclass(frozen=True)
class Whitening:
    """The whitening transform. Its field names are keys of the Stan data block.

    With the scales at their estimates, and u and v standard normal,

        dense coefficients = D @ (dense_mode + N @ u + u)
        sparse coefficients = sparse_mode + coupling_out @ coupling_in @ u + passing @ sparse_root @ v

    `dense_root` holds D in its diagonal blocks, one per scale, and N below them, so Stan can draw
    each block conditionally on the earlier ones at any value of its scale. A `shrinkage` is the
    fraction of a coordinate's precision that comes from a scale's prior. The `indirect` shrinkage
    and gradient are due to the priors of later coefficients.

    `passing` is unit triangular. In an area with collinear coefficients, it propagates each one's
    displacement to the later ones. Elsewhere each coefficient follows its own scale, however small.
    """

    position: np.ndarray
    """Each coefficient's index among the dense coefficients followed by the sparse ones."""
    dense_mode: np.ndarray
    dense_root: np.ndarray
    dense_shrinkage: np.ndarray
    dense_scale: np.ndarray
    block_end: np.ndarray
    indirect_shrinkage: np.ndarray
    indirect_gradient: np.ndarray
    typical_shrinkage: np.ndarray
    sparse_mode: np.ndarray
    sparse_root: sparse.csr_array
    passing: sparse.csr_array
    sparse_shrinkage: np.ndarray
    sparse_scale: np.ndarray
    coupling_in: np.ndarray
    coupling_out: np.ndarray


def build_whitening(
    coefficients: CoefficientLayout, approximation: LaplaceApproximation
) -> Whitening:
    """Derive the whitening transform from the covariance of `approximation`."""
    covariance, mode = approximation.covariance, approximation.mode
    scale_index = coefficients.padded_scale_index
    dense, weakly_informed = _partition_shared(coefficients, approximation)
    others = np.concatenate(
        [weakly_informed, np.arange(coefficients.shared_count, coefficients.size)]
    )
    order = np.concatenate([dense, others])
    block_end = np.flatnonzero(np.diff(scale_index[dense], append=-1)) + 1
    axes, dense_root = _compute_block_triangle(covariance.shared_root[dense], block_end)
    root, coupling_in, coupling_out = _compute_sparse_factors(covariance, weakly_informed, axes)
    is_collinear = np.pad(
        _find_collinear_coefficients(coefficients, covariance), (len(weakly_informed), 0)
    )
    passing, sparse_root = _factor_root(root, is_collinear)

    prior_precision = covariance.prior_precision[order]
    within = dense_root * (scale_index[dense, None] == scale_index[dense])
    between, dense_variance = dense_root - within, np.square(within).sum(axis=0)
    within_inverse = within.T / dense_variance[:, None]  # as its columns are orthogonal
    conditional_variance = np.concatenate([dense_variance, sparse_root.power(2).sum(axis=1)])
    shrinkage = (conditional_variance * prior_precision).clip(max=1 - 1e-6)
    dense_shrinkage, sparse_shrinkage = np.split(shrinkage, [len(dense)])

    has_scale = coefficients.scale_index[order, None] == np.arange(len(approximation.scales) + 1)
    reliability = has_scale * (1 - shrinkage[:, None])
    typical_shrinkage = shrinkage @ reliability / reliability.sum(axis=0).clip(1e-12)

    precision_by_scale = has_scale * prior_precision[:, None]
    effect_on_later = np.vstack([between, coupling_out @ coupling_in])
    indirect_shrinkage = np.square(effect_on_later).T @ precision_by_scale
    indirect_gradient = -effect_on_later.T @ (precision_by_scale * mode[order, None])
    # Keep every precision positive, however large the scales become.
    largest_loss = indirect_shrinkage @ (1 / (1 - typical_shrinkage)) / (1 - dense_shrinkage)
    indirect_shrinkage /= np.maximum(1, 1.0001 * largest_loss[:, None])
    return Whitening(
        position=np.argsort(order),
        dense_mode=within_inverse @ mode[dense],
        dense_root=(within + within_inverse @ between).astype(np.float32),  # shortens the JSON
        dense_shrinkage=dense_shrinkage,
        dense_scale=scale_index[dense],
        block_end=block_end,
        indirect_shrinkage=indirect_shrinkage,
        indirect_gradient=indirect_gradient,
        typical_shrinkage=typical_shrinkage,
        sparse_mode=mode[others],
        sparse_root=sparse_root,
        passing=passing,
        sparse_shrinkage=sparse_shrinkage,
        sparse_scale=scale_index[others],
        coupling_in=coupling_in.astype(np.float32),
        coupling_out=coupling_out.astype(np.float32),
    )


def _partition_shared(
    coefficients: CoefficientLayout, approximation: LaplaceApproximation
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the shared coefficients that get a dense root, and of the others.

    A dense root is expensive in Stan, so it is for those that the data identify. They are grouped
    by scale, in descending order of the scale's posterior sd.
    """
    covariance, scale_index = approximation.covariance, coefficients.padded_scale_index
    log_scale_sd = np.append(approximation.log_scale_posterior_sd, 0)[scale_index]
    data_over_prior = covariance.diagonal_precision / covariance.prior_precision - 1
    # The ratio is taken with each log scale one posterior sd above its estimate.
    signal_to_noise = (data_over_prior * np.exp(2 * log_scale_sd))[: coefficients.shared_count]
    ranked = np.argsort(-signal_to_noise, kind="stable")
    dense_count = max(MIN_DENSE_COUNT, (signal_to_noise > MIN_DENSE_SIGNAL_TO_NOISE).sum())
    dense, weakly_informed = np.split(ranked, [dense_count])
    return dense[np.lexsort((scale_index[dense], -log_scale_sd[dense]))], weakly_informed


def _compute_block_triangle(
    rows: np.ndarray, block_end: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return orthonormal axes on which `rows` are block triangular, and `rows` on those axes.

    Each diagonal block has orthogonal columns, so an isotropic prior leaves them independent.
    """
    axes, upper = linalg.qr(rows.T, mode="economic")
    triangle = upper.T
    for first, end in pairwise([0, *block_end]):
        rotation = np.linalg.svd(triangle[first:end, first:end]).Vh.T
        axes[:, first:end] = axes[:, first:end] @ rotation
        triangle[:, first:end] = triangle[:, first:end] @ rotation
    return axes, triangle


def _compute_sparse_factors(
    covariance: LaplaceCovariance, weakly_informed: np.ndarray, axes: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Return the sparse coefficients' root, and the two low-rank factors of their coupling to `axes`."""
    weak_sd = covariance.diagonal_precision[weakly_informed] ** -0.5
    root = sparse.block_diag([sparse.diags_array(weak_sd), covariance.local_root], format="csr")
    weak_coupling = covariance.shared_root[weakly_informed] @ axes / weak_sd[:, None]
    coupling = np.vstack([weak_coupling, -covariance.apply_coupling(axes)])
    eigenvalues, eigenvectors = linalg.eigh(coupling.T @ coupling, driver="evd")
    rank = max(1, int((eigenvalues > MIN_COUPLING_SINGULAR_VALUE**2).sum()))
    coupling_in = eigenvectors[:, -rank:].T
    return root, coupling_in, root @ (coupling @ coupling_in.T)


def _find_collinear_coefficients(
    coefficients: CoefficientLayout, covariance: LaplaceCovariance
) -> np.ndarray:
    """Mask the local coefficients of areas whose large samples fix their contrasts but not their sum."""
    area, variance = coefficients.local_area_index, covariance.local_root.power(2).sum(axis=1)
    inflation = variance * covariance.diagonal_precision[coefficients.shared_count :]
    return np.isin(area, area[inflation > MAX_VARIANCE_INFLATION])


def _factor_root(
    root: sparse.csr_array, is_collinear: np.ndarray
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Factor a triangular `root`. The first factor has the off-diagonal entries of collinear rows."""
    diagonal = sparse.diags_array(root.diagonal())
    off_diagonal = sparse.diags_array(1.0 * is_collinear) @ (root - diagonal)
    passing = sparse.eye_array(len(is_collinear)) + off_diagonal @ diagonal.power(-1)
    return sparse.csr_array(passing), sparse.csr_array(root - off_diagonal)
