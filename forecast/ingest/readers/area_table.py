"""Read `tables.areas`, or derive the areas from the frame if it is not given."""

import re

import numpy as np
import pandas as pd

from forecast.config import BallotId, ElectionConfig
from forecast.domain import NATIONAL_AREA
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.validation.total_rows import exclude_total_rows, is_total

MAX_AREAS = 20_000
MAX_SEAT_RATIO = 4
LABEL_COLUMNS = ("region",)
"""These are categorical even if their values are numbers, and may not be blank."""


def read_area_table(config: ElectionConfig) -> pd.DataFrame:
    """One row per area, indexed by code. With neither areas nor a frame, the only area is national."""
    table = _read_all_rows(config)
    return table[~_match_region_aliases(table, config)]


def read_region_labels(config: ElectionConfig) -> dict[str, str]:
    """Map each label by which a table may give list votes or list candidacies to its region."""
    table = _read_all_rows(config)
    if "region" not in table or BallotId.LIST not in config.system.ballot_ids:
        return {}
    names = {region: region for region in table["region"].unique() if region not in table.index}
    return names | table["region"][_match_region_aliases(table, config)].to_dict()


def _match_region_aliases(table: pd.DataFrame, config: ElectionConfig) -> np.ndarray:
    """If there is a separate list ballot, a row with zero seats is an alias of its region."""
    is_seatless = table["seats"].to_numpy() == 0 if "seats" in table else np.zeros(len(table), bool)
    return is_seatless & (BallotId.LIST in config.system.ballot_ids)


def _read_all_rows(config: ElectionConfig) -> pd.DataFrame:
    label_columns = [config.system.contest_column] if config.system.contest_column else []
    if label_columns and not config.tables.areas:
        raise InputError("system.contest_column: it needs tables.areas.")
    if not (config.tables.areas or config.tables.respondents):
        return pd.DataFrame({"name": ["The whole country"]}, pd.Index([NATIONAL_AREA], name="area"))
    table = Table(config.tables.areas or config.tables.frame, ["area", *label_columns])
    if config.tables.areas:
        table = exclude_total_rows(table, "area")
    codes = table.get_levels("area")
    if not 1 <= len(codes) <= MAX_AREAS:
        raise InputError(
            f"{table.source.path}: {len(codes):,} areas; the range is 1 to {MAX_AREAS:,}."
        )
    index = pd.Index(codes, name="area")
    if config.tables.areas is None:
        return pd.DataFrame({"name": codes}, index)
    area_indices = table.read_codes("area", codes, "an area")
    table.reject_duplicates([area_indices], "area", "the area is listed twice.")
    columns = {
        name: _read_area_column(table, name, label_columns)
        for name in table.columns
        if name != "area" and not table.is_blank(name).all() and not is_total(name)
    }
    _validate_seat_counts(table, columns)
    frame = pd.DataFrame(columns, range(len(table))).iloc[np.argsort(area_indices)].set_axis(index)
    names = frame.get("name", pd.Series("", index))
    return frame.assign(name=names.where(names != "", index))


def _validate_seat_counts(table: Table, columns: dict[str, np.ndarray]) -> None:
    """Reject an area far above the median in both seats and seats per elector.

    A small area may legitimately be over-represented, so the ratio alone is not an error.
    """
    if "seats" in columns and "electorate" in columns and table.is_numeric("electorate"):
        seats, electorates = pd.Series(columns["seats"]), pd.Series(columns["electorate"])
        ratios = seats / electorates.where(electorates > 0)
        is_implausible = (seats > MAX_SEAT_RATIO * seats[seats > 0].median()) & (
            ratios > MAX_SEAT_RATIO * ratios[seats > 0].median()
        )
        table.reject_rows(
            is_implausible.to_numpy(),
            "seats",
            f"the area has over {MAX_SEAT_RATIO} times the median seats, and seats per elector. "
            'If that is right, set ignore = ["electorate"] for this table.',
        )


def _read_area_column(table: Table, name: str, label_columns: list[str]) -> np.ndarray:
    if name == "name":
        return table.read_text(name)
    if name == "seats":
        seats = table.read_numbers(name, minimum=0)
        table.reject_rows(seats % 1 != 0, name, "seats must be a whole number.")
        return seats
    is_label = name in (*LABEL_COLUMNS, *label_columns) or _holds_codes(table, name)
    if not is_label and table.is_numeric(name):
        return table.read_numbers(name, allow_blank=True)
    levels = table.get_levels(name)
    codes = table.read_codes(name, levels, "a label", allow_blank=name not in LABEL_COLUMNS)
    return np.array([*levels, None], object)[codes]


def _holds_codes(table: Table, name: str) -> bool:
    """Whether the column has both text and zero-padded whole numbers, such as `2A` and `01`."""
    has_text = not all(table.has_number(name) | table.is_blank(name))
    return has_text and any(re.fullmatch(r"0\d+", text) for text in table.read_raw_text(name))
