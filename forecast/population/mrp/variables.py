"""The variables that model terms are made of, and the basis of each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from forecast.domain import Ballot, Frame, Survey
from forecast.errors import InputError, suggest_name

TIME_VARIABLES = ("day", "trend")
SPATIAL = "spatial"


@dataclass(frozen=True)
class Variable:
    key: str
    """The survey column that selects a row of `basis`: `area`, `day` or a person variable."""
    basis: sparse.csr_array
    """Shape (values of `key`, columns). Each column has one coefficient per outcome."""
    by_party: np.ndarray | None = None
    """A multiplier of shape (areas, outcomes), for a predictor that differs between parties."""


@dataclass(frozen=True)
class ModelVariables:
    """The survey, frame and ballot from which a model's variables are built."""

    survey: Survey
    frame: Frame
    ballot: Ballot
    spatial: np.ndarray | None = None

    @property
    def names(self) -> list[str]:
        return [
            *self.survey.variables,
            "area",
            *[name for name in self.ballot.areas.table.columns if name != "name"],
            *self.ballot.candidate_predictors,
            *TIME_VARIABLES,
            SPATIAL,
        ]

    def build_variable(self, name: str, is_main_effect: bool) -> Variable:
        """Build the variable `name`, for a main effect or for an interaction."""
        survey, ballot = self.survey, self.ballot
        if name in survey.variables:
            return Variable(name, self._build_person_basis(name, is_main_effect))
        if name == "area":
            return Variable("area", sparse.eye_array(len(ballot), format="csr"))
        if name == "day":
            return Variable("day", _build_random_walk_basis(survey.days, start=0))
        if name == "trend":
            return Variable("day", sparse.csr_array(np.arange(survey.days)[:, None] / -survey.days))
        if name == SPATIAL:
            if self.spatial is None:
                raise InputError("the term 'spatial' needs tables.boundaries.")
            return Variable("area", sparse.csr_array(self.spatial))
        if name in ballot.candidate_predictors:
            centered = _center_by_party(ballot.candidate_predictors[name], ballot.standing)
            return Variable("area", sparse.csr_array(np.ones((len(ballot), 1))), centered)
        if name in self.names:
            return Variable("area", _build_area_basis(ballot.areas.table[name]))
        if name in self.frame.variables:
            raise InputError(f"{name!r} is in the frame, but the survey has no such column.")
        raise InputError(f"no table has a column {name!r}. {suggest_name(name, self.names)}")

    def _build_person_basis(self, name: str, is_main_effect: bool) -> sparse.csr_array:
        """Return a row per level, and a last row for non-response: the mean over respondents."""
        level_count = len(self.frame.get_levels(name))
        basis = np.eye(level_count)
        if self.frame.profiles[name].cat.ordered and level_count > 2:
            steps = _build_random_walk_basis(level_count, start=level_count // 2).toarray()
            basis = steps if is_main_effect else np.column_stack([np.ones(level_count), steps])
        elif level_count == 2 and is_main_effect:
            basis = np.array([[-0.5], [0.5]])
        codes = self.survey.keys[name].to_numpy()
        level_counts = np.bincount(codes[codes >= 0], self.survey.count[codes >= 0], level_count)
        return sparse.csr_array(
            np.vstack([basis, level_counts @ basis / max(level_counts.sum(), 1)])
        )


def _build_random_walk_basis(level_count: int, start: int) -> sparse.csr_array:
    """Return a random walk's basis (levels, levels - 1), in which level `start` has effect zero."""
    level, step = np.ogrid[:level_count, : level_count - 1]
    return sparse.csr_array(np.where(step >= start, level > step, level <= step), dtype=float)


def _build_area_basis(column: pd.Series) -> sparse.csr_array:
    if column.isna().any():
        raise InputError(f"the areas table has no {column.name!r} for {column.isna().idxmax()!r}.")
    if column.dtype.kind != "f":
        return sparse.csr_array(pd.get_dummies(column).to_numpy(float))
    values = column.to_numpy()[:, None]
    varies = np.ptp(values) > 0
    return sparse.csr_array((values - values.mean()) / values.std() if varies else 0 * values)


def _center_by_party(values: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """Center each party's values where it stands, and divide by their sd if that exceeds 1.

    Missing values become zero, which is the mean.
    """
    known = np.ma.masked_array(values, ~standing | np.isnan(values))
    centered = known - known.mean(axis=0)
    varying = (known.max(axis=0) > known.min(axis=0)).filled(False)
    return centered.filled(0.0) * varying / max(1.0, float(np.ma.filled(centered.std(), 1.0)))
