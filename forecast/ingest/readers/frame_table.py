"""Read the poststratification frame."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Frame
from forecast.errors import InputError
from forecast.ingest.formats.distinct_values import get_column_rule
from forecast.ingest.formats.table import Table
from forecast.ingest.validation.cross_tables import (
    drop_total_rows,
    reject_double_counting,
    reject_duplicated_level,
)
from forecast.ingest.validation.sentinels import reject_sentinels
from forecast.runtime import group_rows, normalize_label, parse_band_limits

MAX_LEVELS = 500
MAX_VARIABLES = 30


def read_frame(config: ElectionConfig, areas: list[str]) -> Frame:
    """Read `tables.frame`, in which every column but `area` and `weight` is a person variable."""
    table = Table(config.tables.frame, ["area", "weight"])
    weights = table.read_numbers("weight", minimum=0)
    table.keep_rows(weights > 0)
    keys = [column for column in table.columns if column != "weight"]
    weights = drop_total_rows(table, keys, weights[weights > 0])
    area_indices = table.read_codes("area", areas, "in the areas table")
    if (empty := np.setdiff1d(np.arange(len(areas)), pd.unique(area_indices))).size:
        raise InputError(
            f"{table.source.path}, column 'area': no row with a positive weight is in {areas[empty[0]]!r}."
        )
    profiles, profile_indices = read_profiles(table, set(keys) - {"area"}, config)
    if unknown := set(map(normalize_label, config.model.ordered)) - set(profiles.columns):
        raise InputError(f"model.ordered: {table.source.path} has no column {unknown.pop()!r}.")
    reject_double_counting(table, keys, "area", weights, is_margin=False)
    frame = Frame.from_cells(profiles, area_indices, profile_indices, weights)
    if len(frame.weight) < len(weights):
        cells = profiles.iloc[profile_indices].assign(area=area_indices)
        reject_duplicated_level(table, cells, weights)
    return frame


def read_profiles(
    table: Table, variables: Iterable[str], config: ElectionConfig
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the distinct combinations of the columns `variables`, and each row's index among them."""
    names = sorted(variables)
    if len(names) > MAX_VARIABLES:
        raise InputError(f"{table.source.path}: more than the limit of {MAX_VARIABLES} variables.")
    columns = {name: _read_variable(table, name, config) for name in names}
    indices, representatives = group_rows([column.codes for column in columns.values()], len(table))
    profiles = {name: column[representatives] for name, column in columns.items()}
    return pd.DataFrame(profiles, range(len(representatives))), indices


def _read_variable(table: Table, name: str, config: ElectionConfig) -> pd.Categorical:
    """Levels are ordered if the election file lists them, or if all are numeric bands."""
    order = get_column_rule(name, config.model.ordered) or get_column_rule(name, table.source.bands)
    levels = order or table.get_levels(name)
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{table.source.path}, column {name!r}: {len(levels):,} levels, but the limit is "
            f"{MAX_LEVELS}. Every column of the frame but area and weight is a person variable."
        )
    if len(set(map(normalize_label, levels))) < len(levels):
        raise InputError(f"model.ordered.{name}: a level is listed twice.")
    limits = [parse_band_limits(level) for level in levels]
    is_banded = order is None and None not in limits
    if is_banded:
        levels = [level for _, level in sorted(zip(limits, levels, strict=True))]
    reject_sentinels(table, name, levels, "drop")
    return pd.Categorical.from_codes(
        table.read_codes(name, levels, "one of the listed levels"),
        levels,
        ordered=is_banded or order is not None,
    )
