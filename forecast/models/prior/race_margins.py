"""The regression of each race's margin on partisan lean, the national margin and incumbency.

A race has two *sides*: the parties of `prior.relative_margin`, or an independent in place of one
that is absent. A margin is the arcsine of the first side's lead as a fraction of both sides' votes.
Arrays have shape (areas,) unless stated. The equations are in docs/races.md.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig, RacePriorHyperparameters
from forecast.domain import Ballot, normalize_shares
from forecast.errors import InputError, suggest_name
from forecast.runtime import normalize_label

MAX_LEAN = 0.95
"""The arcsine has an infinite slope at 1, and a lean relative to the nation can exceed 1."""
MIN_TWO_SIDED_SHARE = 0.75
"""A result in which the two sides have a smaller fraction of the votes has no usable margin."""
PRIOR_RACE_COUNT = 10
"""The number of previous residuals that have the same weight as the default candidate scale."""


@dataclass(frozen=True)
class RaceCovariates:
    ballot: Ballot
    party_indices: list[int]
    """The candidate indices of the two parties of `prior.relative_margin`."""
    sides: np.ndarray
    """Shape (2, areas, candidates): True for the candidate, if any, who represents each side."""
    is_incumbent: np.ndarray
    """Shape (areas, candidates)."""
    lean: np.ndarray
    incumbency: np.ndarray
    """1 if only the first side has an incumbent, -1 if only the second has one, and otherwise 0."""
    residuals: np.ndarray
    """Of the previous margins on lean and incumbency; NaN where there is no previous margin."""
    residual_degrees_of_freedom: int

    @classmethod
    def from_config(cls, ballot: Ballot, config: ElectionConfig) -> Self:
        """Raises `InputError` if the column of `prior.relative_margin` is absent or invalid."""
        settings = config.prior.relative_margin
        assert settings
        party_indices = [ballot.candidate_codes.index(code) for code in settings.parties]
        lean = np.arcsin((_read_lean(ballot, settings.column) / 100).clip(-MAX_LEAN, MAX_LEAN))
        is_incumbent = _find_incumbents(ballot)
        sides = _assign_sides(ballot, party_indices, is_incumbent)
        incumbency = np.subtract(*(sides & is_incumbent).sum(axis=2))

        residuals = np.full(len(ballot), np.nan)
        if ballot.previous_votes is not None:
            residuals = compute_margins(ballot.previous_votes, sides)
            residuals[ballot.was_unopposed] = np.nan
        is_known = np.isfinite(residuals)
        design = np.column_stack([np.ones(len(ballot)), lean, incumbency])[is_known]
        coefficients, _, rank, _ = np.linalg.lstsq(design, residuals[is_known])
        residuals[is_known] -= design @ coefficients
        degrees_of_freedom = int(len(design) - rank)
        return cls(
            ballot,
            party_indices,
            sides,
            is_incumbent,
            lean,
            incumbency,
            residuals,
            degrees_of_freedom,
        )

    @property
    def side_counts(self) -> np.ndarray:
        """The number of sides that have a candidate: 0, 1 or 2."""
        return self.sides.sum(axis=(0, 2))

    def estimate_candidate_scale(self, default_scale: float) -> float:
        """Return the sd of `residuals`, shrunk toward `default_scale`."""
        squares = np.nansum(self.residuals**2) + PRIOR_RACE_COUNT * default_scale**2
        return float(np.sqrt(squares / (self.residual_degrees_of_freedom + PRIOR_RACE_COUNT)))


@dataclass(frozen=True)
class MarginRegression:
    covariates: RaceCovariates
    hyperparameters: RacePriorHyperparameters
    candidate_scale: float

    def predict_terms(self, national_margin: float) -> np.ndarray:
        """Return the terms (3, areas) of each margin: lean, the national margin and the candidates."""
        covariates, table, scale = self.covariates, self.hyperparameters, self.candidate_scale
        candidate_effects = table.incumbency * scale * covariates.incumbency
        return np.array(
            [
                covariates.lean / (1 + (scale / table.lean_halving_scale) ** 2),
                np.full(len(covariates.lean), table.national_slope * national_margin),
                candidate_effects + self._retention * np.nan_to_num(covariates.residuals),
            ]
        )

    @property
    def idiosyncratic_sd(self) -> np.ndarray:
        """An unknown previous residual adds the variance that it would have explained."""
        table = self.hyperparameters
        unexplained = self._retention * np.isnan(self.covariates.residuals)
        candidate_sd = self.candidate_scale * np.hypot(table.candidate_sd, unexplained)
        return np.hypot(table.area_sd, candidate_sd)

    @property
    def factor_loadings(self) -> np.ndarray:
        """Shape (areas, factors): the shared errors, centred so that none is a national error."""
        covariates, table = self.covariates, self.hyperparameters
        areas = covariates.ballot.areas
        groupings, predictors = areas.group_indicators, areas.predictors
        loadings = np.column_stack(
            [
                *(each * table.region_sd / np.sqrt(len(groupings)) for each in groupings),
                predictors * table.predictor_sd / np.sqrt(max(predictors.shape[1], 1)),
                table.lean_slope_sd * covariates.lean,
                table.candidate_slope_sd * self.candidate_scale * covariates.incumbency,
                table.candidate_slope_sd * np.nan_to_num(covariates.residuals),
            ]
        )
        return loadings - loadings.mean(axis=0)

    @property
    def _retention(self) -> np.ndarray:
        table = self.hyperparameters
        return np.where(self.covariates.incumbency, table.incumbent_retention, table.open_retention)


def compute_margins(votes: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return each area's margin in `votes` (areas, candidates); NaN unless it is two-sided."""
    first, second = (sides * normalize_shares(votes)).sum(axis=2)
    is_two_sided = (first > 0) & (second > 0) & (first + second >= MIN_TWO_SIDED_SHARE)
    return np.arcsin((first - second) / np.where(is_two_sided, first + second, np.nan))


def _read_lean(ballot: Ballot, name: str) -> np.ndarray:
    table, column = ballot.areas.table, normalize_label(name)
    if column not in table:
        raise InputError(
            f"prior.relative_margin.column: no area has a value in the column {name!r} of "
            f"tables.areas. {suggest_name(name, table.columns)}"
        )
    points = pd.to_numeric(table[column], errors="coerce").to_numpy(float)
    if (is_invalid := ~(np.abs(points) <= 200)).any():
        index = is_invalid.argmax()
        value = table[column].iloc[index]
        raise InputError(
            f"tables.areas, column {name!r}: prior.relative_margin needs a number of points from "
            f"-200 to 200 for {table.index[index]!r}, got "
            f"{'a blank' if pd.isna(value) else repr(str(value))}."
        )
    return points


def _find_incumbents(ballot: Ballot) -> np.ndarray:
    """Without the candidates' column `incumbent`, each holder is assumed to stand again."""
    if ballot.is_incumbent is not None:
        return ballot.is_incumbent & ballot.standing
    if ballot.previous_winners is None:
        return np.zeros_like(ballot.standing)
    holders = ballot.previous_winners[: len(ballot), None]
    return (holders == np.arange(len(ballot.candidates))) & ballot.standing


def _assign_sides(ballot: Ballot, party_indices: list[int], is_incumbent: np.ndarray) -> np.ndarray:
    """Where only one party stands, another incumbent or else an independent takes the other side."""
    indices = np.arange(len(ballot.candidates))
    sides = np.array([ballot.standing & (indices == index) for index in party_indices])
    is_independent = np.array([each.is_independent for each in ballot.candidates]) & ballot.is_named
    priority = (2 * is_incumbent + is_independent) * (ballot.standing & ~sides.any(axis=0))
    substitutes = (indices == priority.argmax(axis=1)[:, None]) & (priority > 0)
    is_present = sides.any(axis=2, keepdims=True)
    return sides | (substitutes & ~is_present & is_present[::-1])
