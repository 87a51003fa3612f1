"""Arithmetic on votes and vote shares. The last axis of every array is the candidates."""

from collections.abc import Iterable

import numpy as np


def normalize_shares(votes: np.ndarray) -> np.ndarray:
    """Scale the last axis to sum to 1. A row of zeros stays zero."""
    total = np.einsum("...k->...", votes)  # fast for any memory order, unlike `sum`
    return votes / np.maximum(total, 1e-30)[..., None]


def rake_to_totals(votes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Match overall shares to `target` by iterative proportional fitting.

    `votes` has shape (..., rows, candidates) and `target` (..., candidates). Each row keeps its
    total, and each candidate's log odds shift by one constant in all rows.
    """
    totals = votes.sum(axis=-1, keepdims=True)
    target_totals = target * totals.sum(axis=-2)
    factor = np.ones(target_totals.shape)
    for _ in range(500):
        scale = totals / np.maximum(votes @ factor[..., None], 1e-300)
        current_totals = (scale.swapaxes(-1, -2) @ votes)[..., 0, :] * factor
        if np.all(np.abs(current_totals - target_totals) <= 1e-7 * totals.sum(axis=-2)):
            break
        factor = factor * target_totals / np.maximum(current_totals, 1e-300)
    return normalize_shares(votes * factor[..., None, :]) * totals


def add_noise(shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Add `noise` to the square roots of `shares`, then square and renormalise.

    Independent noise with standard deviation s gives a share p the standard deviation
    2 s sqrt(p (1 - p)), like binomial sampling error. A zero share stays zero, and heavy tails
    cannot make a very small share large.
    """
    roots = noise + np.sqrt(shares)
    roots *= shares > 0
    return normalize_shares(np.square(roots, out=roots))


def compute_noise_damping(shares: np.ndarray) -> np.ndarray:
    """The factor by which renormalisation shrinks independent noise on square-root shares."""
    return np.sqrt((1 - shares).clip(0.1))


def subtract_noise_bias(shares: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Offset the bias of `add_noise`, which raises each share's mean by the noise's `variance`.

    No share falls below a quarter of its value. The result is float32.
    """
    added = (variance * (shares > 0)).astype(np.float32)
    lowered = shares * (1 + added @ np.ones((shares.shape[-1], 1), np.float32)) - added
    return np.maximum(lowered, shares / 4).astype(np.float32, copy=False)


def sample_student_t(
    rng: np.random.Generator, shape: tuple[int, ...], degrees_of_freedom: float
) -> np.ndarray:
    """Draw float32 Student's t variates of unit variance, with one scale shared along the last axis."""
    gamma_draws = rng.standard_gamma(degrees_of_freedom / 2, (*shape[:-1], 1), dtype=np.float32)
    scale = np.sqrt((degrees_of_freedom / 2 - 1) / gamma_draws)
    return rng.standard_normal(shape, np.float32) * scale


def merge_columns(values: np.ndarray, groups: Iterable[list[int]]) -> np.ndarray:
    """Copy the matrix `values`, with each group's sum in its first column and zero in its others."""
    merged = values.copy()
    for first, *others in groups:
        merged[:, first] += merged[:, others].sum(axis=1)
        merged[:, others] = 0
    return merged
