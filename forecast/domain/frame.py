"""The poststratification frame: the number of people with each profile in each area."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from forecast.config import ElectionConfig
from forecast.errors import InputError
from forecast.runtime import normalize_label

PAST_VOTE = "past_vote"


@dataclass(frozen=True)
class Frame:
    """A sparse (areas, profiles) table. The arrays have shape (cells,) and are sorted by area."""

    profiles: pd.DataFrame
    """The distinct combinations of the person variables, as categoricals."""
    area: np.ndarray
    profile: np.ndarray
    weight: np.ndarray
    """The number of people in each cell."""

    @classmethod
    def from_cells(
        cls, profiles: pd.DataFrame, area: np.ndarray, profile: np.ndarray, weight: np.ndarray
    ) -> Self:
        """Build from cells in any order. Repeated cells are summed, and empty ones are dropped."""
        matrix = sparse.csr_array((weight, (area, profile)), shape=(area.max() + 1, len(profiles)))
        matrix.eliminate_zeros()
        cells = matrix.tocoo()
        return cls(profiles, cells.row.astype(np.int32), cells.col.astype(np.int32), cells.data)

    @property
    def variables(self) -> list[str]:
        return list(self.profiles.columns)

    def get_levels(self, variable: str) -> list[str]:
        return list(self.profiles[variable].cat.categories)

    def get_codes(self, variable: str) -> np.ndarray:
        """Return each profile's level index of `variable`, shape (profiles,)."""
        return self.profiles[variable].cat.codes.to_numpy(np.int64)

    def sum_by_area(self) -> np.ndarray:
        """Return the number of people, shape (areas,)."""
        return np.bincount(self.area, self.weight)

    def sum_by_profile(self) -> np.ndarray:
        """Return the number of people, shape (profiles,)."""
        return np.bincount(self.profile, self.weight, len(self.profiles))

    def sum_by_area_and_level(self, variable: str) -> np.ndarray:
        """Return the number of people, shape (areas, levels of `variable`)."""
        area_count, level_count = self.area.max() + 1, len(self.get_levels(variable))
        indices = self.area * level_count + self.get_codes(variable)[self.profile]
        return np.bincount(indices, self.weight, area_count * level_count).reshape(area_count, -1)

    def select_areas(self, areas: np.ndarray) -> Self:
        """Return the cells of the sorted area indices `areas`, renumbered from zero."""
        mask = np.isin(self.area, areas)
        return replace(
            self,
            area=np.searchsorted(areas, self.area[mask]).astype(np.int32),
            profile=self.profile[mask],
            weight=self.weight[mask],
        )


def find_past_voters(config: ElectionConfig, frame: Frame) -> np.ndarray | None:
    """Return a mask of the profiles that voted last time, or None if the frame has no non-voters."""
    if PAST_VOTE not in frame.variables:
        return None
    nonvoter_labels = set(map(normalize_label, config.turnout.nonvoter))
    levels = map(normalize_label, frame.get_levels(PAST_VOTE))
    has_voted = np.array([level not in nonvoter_labels for level in levels])
    if has_voted.all() and "nonvoter" in config.turnout.model_fields_set:
        raise InputError(f"turnout.nonvoter: the frame's {PAST_VOTE} has no such level.")
    return None if has_voted.all() else has_voted[frame.get_codes(PAST_VOTE)]
