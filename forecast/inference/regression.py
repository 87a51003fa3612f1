"""A regression as plain arrays, and its likelihood. Neither depends on terms, surveys or frames."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from forecast.runtime import build_membership_matrix

FIXED_SCALE = -1
LOG_SCALE_PRIOR_MEAN = np.log(0.2)
LOG_SCALE_PRIOR_SD = 1.0


@dataclass(frozen=True)
class CoefficientLayout:
    """The coefficients' order and zero-mean normal priors.

    Coefficients that are shared between areas come first, then those that are local to one area. A
    scale is a prior standard deviation that is itself estimated.
    """

    scale_names: list[str]
    scale_index: np.ndarray
    """Shape (coefficients,): an index into `scale_names`, or `FIXED_SCALE`."""
    fixed_sd: np.ndarray
    """Shape (coefficients,): the prior sd where `scale_index` is `FIXED_SCALE`."""
    local_area_index: np.ndarray
    """Shape (local coefficients,): the area of each."""

    @property
    def size(self) -> int:
        return len(self.scale_index)

    @property
    def shared_count(self) -> int:
        return self.size - len(self.local_area_index)

    @property
    def padded_scale_index(self) -> np.ndarray:
        """`scale_index`, with `FIXED_SCALE` replaced by the index of an extra, constant scale."""
        return np.where(self.scale_index == FIXED_SCALE, len(self.scale_names), self.scale_index)

    def compute_prior_sd(self, scales: np.ndarray) -> np.ndarray:
        """Return each coefficient's prior sd, given `scales` of shape (scales,)."""
        sampled = np.append(scales, 1.0)[self.scale_index]
        return np.where(self.scale_index == FIXED_SCALE, self.fixed_sd, sampled)


@dataclass(frozen=True)
class DesignTable:
    """Part of a design matrix, with each distinct row stored once."""

    matrix: sparse.csr_array
    """Shape (distinct rows * outcomes, coefficients)."""
    row_index: np.ndarray
    """For each original row, the index of its distinct row."""


class DesignTables(NamedTuple):
    """The factors of a design matrix. A cell's log odds are the sum of one row from each.

    `first` and `second` define its covariate pattern: the person variables and the day. `area` and
    `context` define its stratum: the area, and the person variables whose effects vary by area.
    """

    first: DesignTable
    second: DesignTable
    area: DesignTable
    context: DesignTable


@dataclass(frozen=True)
class AreaPredictorMatrix:
    """Numeric area-level predictors whose values are the same for every outcome."""

    values: np.ndarray
    """Shape (areas, predictors)."""
    slope_index: np.ndarray
    """Shape (predictors, outcomes): the index of the coefficient, or -1 if there is none."""


@dataclass(frozen=True)
class Regression:
    """A multilevel multinomial logit. A cell pools respondents with identical covariates."""

    terms: list[str]
    """Labels for the report."""
    coefficients: CoefficientLayout
    standing: np.ndarray
    """Shape (areas, outcomes): whether the outcome is possible in the area."""
    counts: np.ndarray
    """Shape (cells, outcomes): weighted respondents."""
    cell_area_index: np.ndarray
    tables: DesignTables
    predictors: AreaPredictorMatrix
    """Restricted to the areas that have cells."""

    @property
    def outcome_count(self) -> int:
        return self.standing.shape[1]


class LikelihoodValue(NamedTuple):
    log_likelihood: float
    probabilities: np.ndarray
    """Shape (cells, outcomes)."""


class Likelihood:
    """The likelihood of a regression, with its sufficient statistics computed once."""

    def __init__(self, regression: Regression) -> None:
        self.regression = regression
        self.cell_totals = regression.counts.sum(axis=1)
        self.stacked_design = sparse.vstack(
            [table.matrix for table in regression.tables], format="csr"
        )
        self._rows_of_cells = sparse.hstack(
            [build_membership_matrix(table.row_index) for table in regression.tables], format="csr"
        )
        self._standing = regression.standing[regression.cell_area_index]
        self.sufficient_statistics = self._sum_by_coefficient(regression.counts)

    def evaluate_at(self, coefficients: np.ndarray) -> LikelihoodValue:
        """Return the log likelihood and the probabilities (cells, outcomes) at `coefficients`."""
        log_odds_by_row = (self.stacked_design @ coefficients).reshape(
            -1, self.regression.outcome_count
        )
        odds = np.exp(self._rows_of_cells @ log_odds_by_row) * self._standing
        denominators = np.einsum("ck->c", odds)
        log_likelihood = self.sufficient_statistics @ coefficients - self.cell_totals @ np.log(
            denominators
        )
        return LikelihoodValue(float(log_likelihood), odds / denominators[:, None])

    def compute_gradient(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the gradient (coefficients,) at outcome `probabilities` (cells, outcomes)."""
        expected_counts = self.cell_totals[:, None] * probabilities
        return self.sufficient_statistics - self._sum_by_coefficient(expected_counts)

    def _sum_by_coefficient(self, by_cell: np.ndarray) -> np.ndarray:
        """Multiply `by_cell` (cells, outcomes) by the transposed design matrix."""
        return self.stacked_design.T @ (self._rows_of_cells.T @ by_cell).ravel()
