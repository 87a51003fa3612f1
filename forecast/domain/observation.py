"""The form in which any source of evidence updates the shares on one ballot."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Observation:
    """Noisy measurements of disjoint, weighted sets of areas.

    Shares are fractions of the valid vote, from 0 to 1, and errors are standard deviations of their
    square roots: an sd of 0.01 is about 1 percentage point at a share of 50%. Areas and candidates
    are in the order of the ballot.
    """

    weights: sparse.csr_array
    """Shape (sets, areas): each area's fraction of the set's voters. Each row sums to 1."""
    root_shares: np.ndarray
    """Shape (sets, candidates): the square root of each observed fraction; NaN if it is unobserved."""
    idiosyncratic_sd: np.ndarray
    """Shape (sets, candidates): the sd of each root share's independent error."""
    factor_loadings: np.ndarray
    """Shape (candidates, sets, factors): the change in each root share per standard deviation of
    an error that the sets have in common. With no such error, the last axis has length 0.
    """
