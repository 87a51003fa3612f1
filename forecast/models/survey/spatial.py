"""Spatial smoothing by a low-rank conditional autoregression (CAR), and Moran's I."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

RIDGE = 0.05


def build_spatial_basis(neighbours: sparse.csr_array, rank: int) -> np.ndarray:
    """Return B (areas, at most `rank`), where B B' is the smoothest part of the CAR covariance.

    The precision is the graph Laplacian of `neighbours` plus `RIDGE`, so each connected component
    has its own level. B is scaled so that the mean variance of an area is 1.
    """
    size = neighbours.shape[0]
    if size < 3:
        return np.zeros((size, 0))
    precision = sparse.csc_array(csgraph.laplacian(neighbours) + RIDGE * sparse.eye_array(size))
    start = np.random.default_rng(0).normal(size=size)
    values, vectors = linalg.eigsh(precision, min(rank, size - 1), sigma=0, v0=start)
    basis = (vectors - vectors.mean(axis=0)) / np.sqrt(values)
    basis = basis[:, basis.std(axis=0) > 1e-8]
    return basis / np.sqrt(np.square(basis).sum(axis=1).mean())


def compute_morans_i(values: np.ndarray, neighbours: sparse.csr_array) -> float | None:
    """Compute Moran's I over the finite `values` (areas,), with equal weights on adjacent pairs.

    Returns None if those values are constant or have no neighbours.
    """
    known = np.flatnonzero(np.isfinite(values))
    adjacency = neighbours[known][:, known]
    if not adjacency.nnz or np.ptp(values[known]) == 0:
        return None
    centered = values[known] - values[known].mean()
    return float(
        len(known) / adjacency.sum() * (centered @ adjacency @ centered) / (centered @ centered)
    )
