"""Encoded survey responses, and the window of them that one day's forecast uses."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from forecast.runtime import compute_hash


@dataclass(frozen=True)
class Survey:
    """Responses to one question. Each row stands for `count` people, each with that `weight`."""

    keys: pd.DataFrame
    """Integer codes: `area`, `day` (days before the forecast day) and the person variables."""
    outcome: np.ndarray
    count: np.ndarray
    weight: np.ndarray
    days: int = 1

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def variables(self) -> list[str]:
        return [name for name in self.keys.columns if name not in ("area", "day")]

    @property
    def likelihood_weights(self) -> np.ndarray:
        """Shape (rows,). They sum to Kish's effective sample size."""
        weighted_counts = self.count * self.weight
        return weighted_counts * weighted_counts.sum() / (weighted_counts @ self.weight)

    def sum_by_area(self, area_count: int, outcome_count: int) -> np.ndarray:
        """Return the weighted number of responses, shape (areas, outcomes)."""
        indices = self.keys["area"].to_numpy() * outcome_count + self.outcome
        sums = np.bincount(indices, self.count * self.weight, area_count * outcome_count)
        return sums.reshape(area_count, -1)

    def select_rows(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            keys=self.keys.iloc[rows].reset_index(drop=True),
            outcome=self.outcome[rows],
            count=self.count[rows],
            weight=self.weight[rows],
        )

    def select_areas(self, areas: np.ndarray) -> Self:
        """Return the responses of the sorted area indices `areas`, renumbered from zero."""
        subset = self.select_rows(np.flatnonzero(self.keys["area"].isin(areas)))
        keys = subset.keys.assign(area=np.searchsorted(areas, subset.keys["area"]))
        return replace(subset, keys=keys)


@dataclass(frozen=True)
class SurveyWindow:
    """The usable voting intentions of one forecast day."""

    survey: Survey
    dropped_counts: dict[str, int]
    """The number of excluded rows, by reason."""
    counted_as_other: int
    """The number of rows moved to the pooled party, because theirs does not stand in their area."""
    fieldwork: tuple[date, date] | None
    """The first and last interview dates. None if the responses are undated."""
    notes: list[str]

    @property
    def respondent_count(self) -> int:
        return round(self.survey.count.sum())

    @property
    def fingerprint(self) -> str:
        survey = self.survey
        arrays = survey.keys.to_numpy(), survey.outcome, survey.count, survey.weight
        return compute_hash(*survey.keys.columns, *(array.tobytes() for array in arrays))
