"""Factors for errors that vary smoothly with a candidate's position, in whatever shape the count shows.

The prior's position factors have fixed shapes. These are radial basis functions.
"""

import numpy as np

from forecast.domain import Ballot, normalize_shares

KNOT_SPACING = 0.1
KNOTS = np.arange(0, 0.85, KNOT_SPACING)


def compute_position_basis(ballot: Ballot, shares: np.ndarray) -> np.ndarray:
    """Return basis functions of each candidate's expected share and its previous gap to the leader.

    `shares` has shape (areas, candidates). The result has shape (candidates, areas, functions), and
    unit norm along its last axis.
    """
    previous = shares if ballot.previous_votes is None else normalize_shares(ballot.previous_votes)
    positions = np.stack([shares.T, previous.max(axis=1) - previous.T], axis=-1)
    distances = (positions.clip(max=KNOTS[-1])[..., None] - KNOTS) / KNOT_SPACING
    basis = np.exp(-(distances**2)).reshape(*shares.T.shape, -1)
    return basis / np.linalg.norm(basis, axis=2, keepdims=True)


def center_basis(basis: np.ndarray, shares: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Subtract each function's mean, so that its factor leaves the national shares unchanged."""
    return basis - normalize_shares(np.sqrt(shares).T * voters)[:, None] @ basis
