"""Read raking targets: margin tables, past results, stated shares and electorates."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from forecast.config import CrosswalkSource, ElectionConfig, RakeStep, ResultTarget, ShareTarget
from forecast.domain import Ballot, Frame, holds_shares
from forecast.errors import InputError, suggest_name
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.overlap import assign_rows_to_areas
from forecast.ingest.readers.results import read_result
from forecast.ingest.readers.survey_table import find_finest_geography, get_area_units
from forecast.ingest.validation.cross_tables import (
    drop_total_rows,
    find_repeated_rows,
    reject_double_counting,
)
from forecast.ingest.validation.total_rows import is_total
from forecast.population.raking import RakingMargin
from forecast.runtime import normalize_label

COUNT_COLUMNS = ("count", "n", "weight", "population")
SHARE_COLUMNS = ("share", "percent", "pct", "share_pct")
SHARE_TOLERANCE = 0.05


def read_margins(
    step: RakeStep, frame: Frame, ballot: Ballot, config: ElectionConfig
) -> list[RakingMargin]:
    """Read every margin of one rake step."""
    margins = [
        margin
        for source in step.margins
        for margin in _read_table_margins(source, frame, ballot, config)
    ]
    electors = (
        _get_numeric_column(ballot, step.electorate) if step.electorate else frame.sum_by_area()
    )
    margins += [
        _read_results_margin(target, frame, ballot, config, electors) for target in step.results
    ]
    margins += [_build_shares_margin(target, frame, ballot) for target in step.shares]
    if step.electorate:
        margins.append(build_electorate_margin(ballot, electors))
    return margins


def build_electorate_margin(ballot: Ballot, electors: np.ndarray) -> RakingMargin:
    """Build the margin that sets each area's total to `electors`, shape (areas,)."""
    units, everyone = get_area_units(ballot, "area"), pd.DataFrame({"class": [0]})
    return RakingMargin("electorate", units, everyone, ["all"], electors[:, None], False)


def _read_table_margins(
    source: CrosswalkSource, frame: Frame, ballot: Ballot, config: ElectionConfig
) -> Iterator[RakingMargin]:
    """Yield the margins in one table, summed to the units of its geography."""
    table = Table(source, [], header_hints=("area", "variable", "level", *COUNT_COLUMNS))
    table.require_rows()
    geography = find_finest_geography(table, ballot)
    value_column = table.find_first_column(*COUNT_COLUMNS, *SHARE_COLUMNS)
    _validate_rows(table, frame, geography, value_column)
    units = get_area_units(ballot, geography)
    row, unit, fraction = np.arange(len(table)), np.zeros(len(table), int), np.ones(len(table))
    if geography == "area":
        row, unit, fraction = assign_rows_to_areas(
            table, ballot.areas.codes, config.tables.boundaries
        )
    elif geography:
        unit = table.read_codes(geography, list(units.categories), "in the areas table")

    for variables, classes, values in _read_entries(table, frame, geography, value_column):
        name, levels = " by ".join(variables), list(map(frame.get_levels, variables))
        labels = [", ".join(combination) for combination in product(*levels)]
        target = np.zeros((len(units.categories), len(labels) + 1))
        np.add.at(target, (unit[:, None], classes[row]), values[row] * fraction[:, None])
        target = target[:, :-1]
        if not target.any(axis=1).all():
            unit_name = units.categories[target.any(axis=1).argmin()]
            raise InputError(f"{source.path}: there are no figures of {name} for {unit_name!r}.")
        is_shares = value_column in SHARE_COLUMNS or holds_shares(pd.DataFrame(target))
        if is_shares and not (source.overlap or source.boundaries):
            _reject_incomplete_shares(target, units, f"{source.path}: {name}")
        codes = pd.DataFrame(np.ndindex(*map(len, levels)), columns=variables)
        codes = codes.reset_index(names="class")
        yield RakingMargin(f"{name} in {source.path.name}", units, codes, labels, target, is_shares)


def _read_entries(
    table: Table, frame: Frame, geography: str | None, value_column: str | None
) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
    """Yield each margin's variables, class indices and values, from a wide, long or joint table.

    The arrays have shape (rows, entries per row). A class of -1 marks another margin's entry.
    """
    if not value_column:  # wide: one column per level
        for name, columns in _match_wide_columns(table, frame, geography).items():
            values = np.column_stack([table.read_numbers(column, minimum=0) for column in columns])
            yield [name], np.tile(list(columns.values()), (len(table), 1)), values
    elif "variable" in table:  # long: variable, level, count
        table.require_columns("level")
        variable_index = table.read_codes("variable", frame.variables, "a variable of the frame")
        values = table.read_numbers(value_column, minimum=0)[:, None]
        for index in np.unique(variable_index):
            name, rows = frame.variables[index], variable_index == index
            classes = np.full(len(table), -1)
            classes[rows] = table.select_rows(rows).read_codes(
                "level", frame.get_levels(name), f"a level of {name}"
            )
            yield [name], classes[:, None], values
    elif levels := {name: frame.get_levels(name) for name in frame.variables if name in table}:
        # joint: one column per variable, and count
        codes = [table.read_codes(name, levels[name], "a level in the frame") for name in levels]
        classes = np.ravel_multi_index(codes, list(map(len, levels.values())))
        yield list(levels), classes[:, None], table.read_numbers(value_column, minimum=0)[:, None]
    else:
        raise InputError(
            f"{table.source.path}: no column is a variable of the frame "
            f"({', '.join(frame.variables)})."
        )


def _validate_rows(
    table: Table, frame: Frame, geography: str | None, value_column: str | None
) -> None:
    """Drop rows that are labelled as totals, and reject others that would be double counted."""
    named = (geography, "variable", "level", *frame.variables)
    keys = [column for column in table.columns if column in named or not table.is_numeric(column)]
    value_columns = (
        [value_column]
        if value_column
        else [column for column in table.columns if column not in keys]
    )
    if not value_columns:
        return
    counts = np.sum(
        [np.nan_to_num(table.read_numbers(column, allow_blank=True)) for column in value_columns],
        axis=0,
    )
    counts = drop_total_rows(table, keys, counts)
    table.reject_rows(
        find_repeated_rows(table, excluded=[*value_columns, *COUNT_COLUMNS, *SHARE_COLUMNS, "id"]),
        value_columns[0],
        "an earlier row has the same geography and levels. Delete one of them, "
        "or if they are parts to be added up, add a column that tells them apart.",
    )
    variable = table.read_labels("variable") if "variable" in table else np.zeros(len(table))
    for name in pd.unique(variable):
        rows = variable == name
        reject_double_counting(
            table.select_rows(rows), keys, geography, counts[rows], is_margin=True
        )


def _reject_incomplete_shares(target: np.ndarray, units: pd.Categorical, subject: str) -> None:
    """If most units sum to 1 or to 100, require it of all, as raking would hide the error."""
    totals = target.sum(axis=1)
    for expected_total in (1, 100):
        complete = np.abs(totals / expected_total - 1) <= SHARE_TOLERANCE
        if complete.mean() >= 0.5 and not complete.all():
            unit = complete.argmin()
            raise InputError(
                f"{subject} must sum to {expected_total} in {units.categories[unit]!r}, got "
                f"{totals[unit]:g}. Look for a missing row or a wrong figure there."
            )


def _match_wide_columns(
    table: Table, frame: Frame, geography: str | None
) -> dict[str, dict[str, int]]:
    """Map each variable to its columns' level codes. A column is `level` or `variable_level`."""
    levels_by_label: dict[str, list[tuple[str, int]]] = {}
    for name in frame.variables:
        for code, label in enumerate(frame.get_levels(name)):
            for spelling in (label, f"{name}_{label}", f"{name}:{label}"):
                levels_by_label.setdefault(normalize_label(spelling), []).append((name, code))
    columns_by_variable: dict[str, dict[str, int]] = {}
    for column in table.columns:
        if column != geography and not is_total(column) and table.is_numeric(column):
            if len(levels_by_label.get(column, [])) != 1:
                cause = (
                    "is a level of several variables"
                    if column in levels_by_label
                    else "is not a level in the frame"
                )
                raise InputError(
                    f"{table.source.path}, column {column!r}: it {cause}. {suggest_name(column, levels_by_label)} "
                    "Name it variable_level, or list it under ignore."
                )
            name, code = levels_by_label[column][0]
            columns_by_variable.setdefault(name, {})[column] = code
    if not columns_by_variable:
        table.require_columns("count")
    return columns_by_variable


def _read_results_margin(
    settings: ResultTarget,
    frame: Frame,
    ballot: Ballot,
    config: ElectionConfig,
    electors: np.ndarray,
) -> RakingMargin:
    """Read a result. Non-voters are the remaining electors; shares apply to the frame's voters."""
    name, path = _resolve_variable(settings.variable, frame), settings.table.path
    levels = {normalize_label(label): code for code, label in enumerate(frame.get_levels(name))}
    votes = read_result(settings.table, ballot.areas.codes, None, config.tables.boundaries).votes
    if unknown := [party for party in votes.columns if normalize_label(party) not in levels]:
        raise InputError(
            f"{path}, column 'party': {unknown[0]!r} is not a level of {name}. {suggest_name(unknown[0], levels)}"
        )
    nonvoter = [
        levels[key] for key in map(normalize_label, config.turnout.nonvoter) if key in levels
    ]
    voting = [label for label, code in levels.items() if code not in nonvoter]
    target = votes.rename(columns=normalize_label).reindex(columns=voting, fill_value=0.0)
    classes = {levels[label]: index for index, label in enumerate(voting)}
    if nonvoter and not holds_shares(votes):
        nonvoter_counts = electors - target.sum(axis="columns")
        if (nonvoter_counts < 0).any():
            raise InputError(
                f"{path}: {nonvoter_counts.idxmin()!r} has {-nonvoter_counts.min():,.0f} more votes than electors. "
                "Rake the frame to its population first, or set electorate."
            )
        target[config.turnout.nonvoter[0]] = nonvoter_counts
        classes |= dict.fromkeys(nonvoter, len(voting))
    codes = pd.DataFrame({name: classes.keys(), "class": classes.values()})
    return RakingMargin(
        f"{name} in {path.name}",
        get_area_units(ballot, "area"),
        codes,
        list(target),
        target.to_numpy(),
        True,
    )


def _build_shares_margin(settings: ShareTarget, frame: Frame, ballot: Ballot) -> RakingMargin:
    """Build a margin from percentages, each a national figure or a column of the areas table."""
    name = _resolve_variable(settings.variable, frame)
    levels = {normalize_label(label): code for code, label in enumerate(frame.get_levels(name))}
    if unknown := [
        label
        for label in [*settings.percent, *settings.among]
        if normalize_label(label) not in levels
    ]:
        raise InputError(
            f"shares: {unknown[0]!r} is not a level of {name}. {suggest_name(unknown[0], levels)}"
        )
    units = get_area_units(
        ballot,
        "area" if any(isinstance(value, str) for value in settings.percent.values()) else None,
    )
    columns = [
        _get_numeric_column(ballot, value)
        if isinstance(value, str)
        else np.full(len(units.categories), value)
        for value in settings.percent.values()
    ]
    remainder = 100 - np.sum(columns, axis=0)
    if remainder.min() < -1e-6:
        raise InputError(
            f"shares of {name} must sum to at most 100 in {units.categories[remainder.argmin()]!r}, "
            f"got {100 - remainder.min():g}."
        )
    classes = {levels[normalize_label(label)]: len(columns) for label in settings.among or levels}
    classes |= {
        levels[normalize_label(label)]: index for index, label in enumerate(settings.percent)
    }
    codes = pd.DataFrame({name: classes.keys(), "class": classes.values()})
    return RakingMargin(
        f"{name}: {', '.join(settings.percent)}",
        units,
        codes,
        [*settings.percent, "the rest"],
        np.column_stack([*columns, remainder.clip(0)]),
        True,
    )


def _resolve_variable(name: str, frame: Frame) -> str:
    if normalize_label(name) not in frame.variables:
        raise InputError(
            f"the frame has no variable {name!r} yet. {suggest_name(name, frame.variables)}"
        )
    return normalize_label(name)


def _get_numeric_column(ballot: Ballot, column: str) -> np.ndarray:
    numeric = ballot.areas.table.select_dtypes("number").dropna(axis="columns")
    if normalize_label(column) not in numeric:
        raise InputError(
            f"the areas table has no complete numeric column {column!r}. {suggest_name(column, numeric)}"
        )
    return numeric[normalize_label(column)].to_numpy()
