"""The distribution of one ballot's shares by area and candidate, as a factor model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from forecast.domain.observation import Observation
from forecast.domain.shares import normalize_shares, rake_to_totals


@dataclass(frozen=True)
class ShareDistribution:
    """Errors are additive on the square roots of the shares, and factors have unit variance."""

    means: np.ndarray
    """Shape (areas, candidates): expected shares, from 0 to 1; zero where a candidate is absent."""
    idiosyncratic_sd: np.ndarray
    """Shape (areas, candidates): the sd of the error that is independent between areas."""
    factor_loadings: np.ndarray
    """Shape (candidates, areas, factors). Each candidate has its own draw of each factor."""
    shared_loadings: Mapping[str, np.ndarray] = field(default_factory=dict)
    """By factor name, loadings with shape (areas, candidates), or (candidates,) for every area.

    All candidates, ballots and races that load on one name use the same draw.
    """

    @classmethod
    def from_point_mass(cls, means: np.ndarray) -> Self:
        """Construct the distribution that has no error about `means`."""
        return cls(means, np.zeros(means.shape), np.zeros((*means.T.shape, 0)))

    @property
    def variance(self) -> np.ndarray:
        """Shape (areas, candidates): the marginal variance of each root share."""
        shared = sum(loadings**2 for loadings in self.shared_loadings.values())
        return self.idiosyncratic_sd**2 + np.square(self.factor_loadings).sum(axis=2).T + shared

    def compute_national_gradient(self, voters: np.ndarray) -> np.ndarray:
        """Return the derivative of national by area root shares, with shape (candidates, areas)."""
        weights = normalize_shares(voters)
        return (np.sqrt(self.means) / np.sqrt(weights @ self.means).clip(1e-9)).T * weights

    def compute_national_sd(self, voters: np.ndarray) -> np.ndarray:
        """Return the sd of each candidate's national root share."""
        gradient = self.compute_national_gradient(voters)
        return np.sqrt(
            np.square(gradient[:, None] @ self.factor_loadings).sum(axis=(1, 2))
            + np.square(gradient * self.idiosyncratic_sd.T).sum(axis=1)
            + sum((gradient.T * each).sum(axis=0) ** 2 for each in self.shared_loadings.values())
        )

    def add_factors(self, loadings: np.ndarray) -> Self:
        """Append factors whose `loadings` have shape (candidates, areas, new factors)."""
        return replace(self, factor_loadings=np.dstack([self.factor_loadings, loadings]))

    def scale_errors(self, scales: np.ndarray) -> Self:
        """Multiply every error by `scales`, which broadcasts to shape (areas, candidates)."""
        return replace(
            self,
            idiosyncratic_sd=self.idiosyncratic_sd * scales,
            factor_loadings=self.factor_loadings * scales.T[..., None],
            shared_loadings={name: each * scales for name, each in self.shared_loadings.items()},
        )

    def rake_to(self, voters: np.ndarray, national_shares: np.ndarray) -> Self:
        """Rescale the means so that their average, weighted by `voters`, is `national_shares`."""
        votes = rake_to_totals(self.means * voters[:, None], national_shares)
        return replace(self, means=normalize_shares(votes))

    def to_observation(self) -> Observation:
        """Treat the means as a measurement of every area, with this distribution's errors."""
        return Observation(
            sparse.eye_array(len(self.means), format="csr"),
            np.where(self.means > 0, np.sqrt(self.means), np.nan),
            self.idiosyncratic_sd,
            self.factor_loadings,
        )
