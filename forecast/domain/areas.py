"""The geography of a race: its areas and their attributes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

SIZE_COLUMNS = ("electorate", "seats")
MAX_GROUP_COUNT = 100


@dataclass(frozen=True)
class Areas:
    table: pd.DataFrame
    """One row per area, indexed by code: `name`, and any further label or numeric columns."""
    contest_column: str | None = None
    """The label column that joins areas into contests."""

    def __len__(self) -> int:
        return len(self.table)

    @property
    def codes(self) -> list[str]:
        return list(self.table.index)

    @property
    def regions(self) -> pd.Categorical:
        """Each area's region. Without a `region` column, all areas are in one unnamed region."""
        return pd.Categorical(self.table.get("region", [""] * len(self)))

    @cached_property
    def region_indicators(self) -> np.ndarray:
        """One-hot encoding of `regions`, shape (areas, regions)."""
        return pd.get_dummies(self.regions).to_numpy(float)

    @cached_property
    def label_columns(self) -> pd.DataFrame:
        """The categorical columns that partition the areas, such as `region`."""
        return self.table.drop(columns="name", errors="ignore").select_dtypes(exclude="number")

    @cached_property
    def group_indicators(self) -> list[np.ndarray]:
        """One-hot encodings, shape (areas, groups), of the label columns that have few groups.

        `contest_column` may have any number, as independent errors would cancel within a contest.
        """
        max_count = min(MAX_GROUP_COUNT, len(self) / 2)
        return [
            pd.get_dummies(column).to_numpy(float)
            for name, column in self.label_columns.items()
            if 1 < column.nunique() <= (len(self) if name == self.contest_column else max_count)
        ]

    @cached_property
    def predictors(self) -> np.ndarray:
        """Standardised numeric columns, shape (areas, predictors), without sizes or previous shares."""
        numeric = self.table.select_dtypes("number").drop(
            columns=list(SIZE_COLUMNS), errors="ignore"
        )
        return standardize_columns(numeric.loc[:, ~numeric.columns.str.startswith("previous_")])


def standardize_columns(columns: pd.DataFrame) -> np.ndarray:
    """Z-scores clipped to [-3, 3]. Constant columns are dropped, and missing values become 0."""
    varying = columns.loc[:, columns.std() > 1e-9]
    return ((varying - varying.mean()) / varying.std()).fillna(0).clip(-3, 3).to_numpy(float)


def get_area_sizes(table: pd.DataFrame, *columns: str) -> np.ndarray:
    """The first of `columns` in `table`, with missing values set to its mean; ones if it has none."""
    column = next((table[name] for name in columns if name in table), pd.Series(1.0, table.index))
    sizes = pd.to_numeric(column, errors="coerce")
    return sizes.fillna(sizes.mean()).to_numpy(float)


def concatenate_areas(parts: Iterable[Areas]) -> Areas:
    """Join the areas of several races in order. The result always has a `region` column."""
    return Areas(pd.concat(part.table.assign(region=np.asarray(part.regions)) for part in parts))
