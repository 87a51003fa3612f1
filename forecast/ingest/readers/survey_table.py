"""Read the columns that all surveys share: person variables, geography, counts and weights."""

from pathlib import Path

import numpy as np
import pandas as pd

from forecast.domain import Areas, Ballot, Frame, Survey, build_plain_candidates
from forecast.errors import InputError
from forecast.ingest.formats.table import BLANK, Table
from forecast.ingest.validation.sentinels import reject_sentinels
from forecast.ingest.validation.total_rows import match_labels
from forecast.runtime import normalize_label

MAX_UNSAMPLED_SHARE = 0.05
DECLINED_LABELS = ("prefer_not_to_say", "prefer_not_to_answer", "rather_not_say", "refused")


def read_person_codes(table: Table, frame: Frame) -> dict[str, np.ndarray]:
    """Return level indices, BLANK if unanswered, for each frame variable that `table` has."""
    return {
        name: _read_level_codes(table, name, frame.get_levels(name))
        for name in frame.variables
        if name in table
    }


def _read_level_codes(table: Table, name: str, levels: list[str]) -> np.ndarray:
    """A refusal to answer is BLANK, unless it is one of `levels`."""
    declined = set(DECLINED_LABELS) - set(map(normalize_label, levels))
    is_answered = ~reject_sentinels(table, name, levels, "missing")
    if declined & set(map(normalize_label, table.get_levels(name))):
        is_answered &= ~match_labels(table, name, lambda text: normalize_label(text) in declined)
    codes = np.full(len(table), BLANK, np.int32)
    codes[is_answered] = table.select_rows(is_answered).read_codes(
        name, levels, "a level in the frame", allow_blank=True
    )
    return codes


def find_finest_geography(table: Table, ballot: Ballot) -> str | None:
    """Return `area` if `table` has it, or else the shared label column with most distinct values."""
    if "area" in table:
        return "area"
    unit_counts = {
        str(name): column.nunique()
        for name, column in ballot.areas.table.drop(columns="name").items()
        if str(name) in table and column.dtype.kind != "f" and column.notna().all()
    }
    return max(unit_counts, key=unit_counts.__getitem__, default=None)


def get_area_units(ballot: Ballot, level: str | None) -> pd.Categorical:
    """Return the unit of the geography `level` that contains each area. None means the nation."""
    areas = ballot.areas
    if level == "area":
        return pd.Categorical(areas.codes, areas.codes)
    return pd.Categorical(areas.table[level] if level else ["the nation"] * len(areas))


def build_survey_geography(
    table: Table, ballot: Ballot, outcomes: list[str]
) -> tuple[str | None, Ballot, np.ndarray]:
    """Return a survey's geography column, a ballot of `outcomes` on its units, and each area's unit.

    A unit has the mean of its areas' numeric columns, and the first value of the others.
    """
    level = find_finest_geography(table, ballot)
    units, area_table = get_area_units(ballot, level), ballot.areas.table
    aggregations = {
        name: "mean" if column.dtype.kind == "f" else "first" for name, column in area_table.items()
    }
    unit_table = area_table.groupby(units.codes).agg(aggregations).set_axis(units.categories)
    unit_ballot = Ballot.create(Areas(unit_table), build_plain_candidates(outcomes))
    return level, unit_ballot, units.codes.astype(int)


def read_survey_keys(
    table: Table, frame: Frame, level: str | None, unit_ballot: Ballot
) -> pd.DataFrame:
    """Return `Survey.keys` for an undated survey, given the results of `build_survey_geography`."""
    area = (
        table.read_codes(level, unit_ballot.areas.codes, "in the areas table", allow_blank=True)
        if level
        else np.zeros(len(table), int)
    )
    return pd.DataFrame({"area": area, "day": 0, **read_person_codes(table, frame)})


def read_optional_numbers(table: Table, column: str) -> np.ndarray:
    """Return the non-negative numbers of `column`, or ones if `table` lacks it."""
    return table.read_numbers(column, minimum=0, default=1)


def check_coverage(survey: Survey, frame: Frame, file: Path) -> list[str]:
    """Raise if a large level of `frame` has no respondent. Return a note for each small one."""
    notes = []
    populations = frame.sum_by_profile()
    for name in survey.variables:
        levels = frame.get_levels(name)
        shares = np.bincount(frame.get_codes(name), populations, len(levels)) / populations.sum()
        for code in sorted(set(np.flatnonzero(shares)) - set(survey.keys[name])):
            if shares[code] >= MAX_UNSAMPLED_SHARE:
                raise InputError(
                    f"{file}, column {name!r}: no respondent is {levels[code]!r}, which is "
                    f"{shares[code]:.0%} of the frame. Recode the levels so that they match."
                )
            notes.append(f"No respondent has {name} {levels[code]}; similar groups stand in.")
    return notes
