"""Run the election file's [[frame]] steps, and write the resulting frame."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from forecast.config import AgeStep, ElectionConfig, ImputeStep, RakeStep, StartStep
from forecast.domain import METHOD_VERSION, Ballot, Frame
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.privacy import MAX_QUOTED_LABELS
from forecast.ingest.readers.ballots import read_blank_ballots
from forecast.ingest.readers.frame_table import read_profiles
from forecast.ingest.readers.overlap import assign_rows_to_areas
from forecast.ingest.readers.source_files import hash_source_content
from forecast.ingest.readers.survey_table import find_finest_geography, get_area_units
from forecast.ingest.validation.cross_tables import (
    drop_total_rows,
    find_repeated_rows,
    reject_double_counting,
)
from forecast.population.ageing import age_frame
from forecast.population.imputation import impute_variable
from forecast.population.margin_totals import (
    check_against_electorate,
    check_equal_totals,
    check_proportional_totals,
)
from forecast.population.margins import (
    COUNT_COLUMNS,
    build_electorate_margin,
    read_margins,
)
from forecast.population.raking import (
    RakingMargin,
    check_margin_fit,
    rake_frame,
    tabulate_margin_fit,
)
from forecast.runtime import compute_hash, show_progress, write_atomically, write_database

logger = logging.getLogger(__name__)


def ensure_frame_file(config: ElectionConfig, directory: Path) -> Path:
    """Return the frame's Parquet file in `directory`, rebuilding it if its inputs have changed."""
    hash_file = directory / "ingredients.txt"
    if not hash_file.exists() or hash_file.read_text() != _hash_frame_inputs(config):
        logger.info("Building the frame.")
        build_frame(config, directory)
    return directory / "frame.parquet"


def build_frame(config: ElectionConfig, directory: Path) -> tuple[Frame, pd.DataFrame]:
    """Write frame.parquet and frame.duckdb, and return the frame and its fit to every margin.

    Each rake step also enforces the margins of earlier rake steps, back to the last age step.
    """
    ballot, *_ = read_blank_ballots(config).values()  # all ballots have the same areas
    margins, targets = list[RakingMargin](), list[RakingMargin]()
    with show_progress("Building the frame", len(config.frame)) as advance:
        for number, step in enumerate(config.frame, 1):
            try:
                match step:
                    case StartStep():
                        frame = _read_seed_frame(step, ballot, config)
                    case ImputeStep():
                        frame = impute_variable(frame, step, ballot)
                    case AgeStep():
                        frame = age_frame(frame, step, config.turnout.nonvoter)
                        margins, targets = [], []
                    case RakeStep():
                        added = read_margins(step, frame, ballot, config)
                        margins = [*{m.name: m for m in [*margins, *added]}.values()]
                        targets = _reconcile_totals(margins, ballot, config)
                        frame = rake_frame(frame, targets)
                        check_margin_fit(tabulate_margin_fit(frame, targets))
            except InputError as error:
                raise InputError(f"frame step {number} ({step.step}): {error}") from None
            advance(1)
    _write_frame(frame, ballot, directory)
    write_atomically(directory / "ingredients.txt", _hash_frame_inputs(config).encode())
    return frame, tabulate_margin_fit(frame, targets)


def _reconcile_totals(
    margins: list[RakingMargin], ballot: Ballot, config: ElectionConfig
) -> list[RakingMargin]:
    """Check that the margins' totals agree, and return the margins to rake to."""
    counts = [margin for margin in margins if not margin.is_shares]
    if any(margin.name == "electorate" for margin in margins):
        check_proportional_totals(counts)
        # The electorate alone sets the totals, and the other margins divide them.
        return [replace(margin, is_shares=margin.name != "electorate") for margin in margins]
    check_equal_totals(counts)
    is_rescaled = any(isinstance(step, RakeStep) and step.electorate for step in config.frame)
    if "electorate" in ballot.areas.table and not is_rescaled:
        electors = pd.to_numeric(ballot.areas.table["electorate"], errors="coerce")
        check_against_electorate(
            counts, build_electorate_margin(ballot, electors.where(electors > 0).to_numpy())
        )
    return margins


def _hash_frame_inputs(config: ElectionConfig) -> str:
    return compute_hash(
        METHOD_VERSION,
        hash_source_content(
            [
                config.frame,
                config.tables.areas,
                config.tables.boundaries,
                config.model.ordered,
                config.turnout.nonvoter,
            ]
        ),
    )


def _read_seed_frame(step: StartStep, ballot: Ballot, config: ElectionConfig) -> Frame:
    """Read microdata or a cross-table. A record is split between the areas that its unit overlaps."""
    areas = ballot.areas
    geography = {"area", *areas.table.select_dtypes(exclude="number")}
    table = Table(step.table, [], header_hints=[*geography, *COUNT_COLUMNS])
    level = find_finest_geography(table, ballot)
    count_column = table.find_first_column(*COUNT_COLUMNS)
    weight = table.read_numbers(count_column, minimum=0) if count_column else np.ones(len(table))
    if not weight.any():
        raise InputError(f"{step.table.path}: the table's total weight is zero.")
    variables = _select_variables(table, {*geography, str(count_column)})
    keys = [*filter(None, [level]), *variables]
    if count_column:
        weight = drop_total_rows(table, keys, weight)
    profiles, profile = read_profiles(table, variables, config)
    if level == "area":
        row, area, fraction = assign_rows_to_areas(table, areas.codes, config.tables.boundaries)
        frame = Frame.from_cells(profiles, area, profile[row], weight[row] * fraction)
    else:
        units = get_area_units(ballot, level)
        unit = (
            table.read_codes(level, list(units.categories), "in the areas table")
            if level
            else 0 * profile
        )
        by_unit = sparse.csr_array(
            (weight, (unit, profile)), shape=(len(units.categories), len(profiles))
        )
        size = pd.Series(areas.table.get("electorate", 1.0), areas.table.index).fillna(1.0)
        fraction = (size / size.groupby(units.codes).transform("sum")).to_numpy()
        cells = sparse.coo_array(by_unit[units.codes])
        frame = Frame.from_cells(profiles, cells.row, cells.col, cells.data * fraction[cells.row])
    if count_column and "id" not in table:
        reject_double_counting(table, keys, level, weight, is_margin=False)
        _reject_repeated_cells(table, count_column, weight)
    if (empty := np.setdiff1d(np.arange(len(areas)), frame.area)).size:
        raise InputError(
            f"{step.table.path}: no record can be assigned to {areas.codes[empty[0]]!r}."
        )
    return frame


def _reject_repeated_cells(table: Table, count_column: str, counts: np.ndarray) -> None:
    """Raise `InputError` if a cross-table has a duplicate row. Microdata records may repeat."""
    if count_column != "weight" and np.ptp(counts) > 0:
        copies = find_repeated_rows(table, excluded=[])
        if copies.any() and (copies == find_repeated_rows(table, excluded=[count_column])).all():
            table.reject_rows(
                copies,
                count_column,
                "the row repeats an earlier one. Delete it, or if rows are records, set "
                f'columns.weight = "{table.get_header_name(count_column)}".',
            )


def _select_variables(table: Table, others: set[str]) -> list[str]:
    """Reject identifier-like columns, because a variable's levels appear in messages and pages."""
    names = [name for name in table.columns if name not in {*others, "id"}]
    for name in names if len(table.columns) > 2 else []:
        if len(table.get_levels(name)) > max(MAX_QUOTED_LABELS, len(table) / 2):
            raise InputError(
                f"{table.source.path}, column {name!r}: most of its values are distinct, as in an identifier column. "
                "Check the header, or list the column under bands or ignore."
            )
    return names


def _write_frame(frame: Frame, ballot: Ballot, directory: Path) -> None:
    """Write one row per cell, with the columns `area`, each variable and `weight`."""
    areas = pd.Categorical.from_codes(frame.area, ballot.areas.codes)
    columns = {name: column.array.take(frame.profile) for name, column in frame.profiles.items()}
    table = pd.DataFrame({"area": areas, **columns, "weight": frame.weight})
    (directory / "ingredients.txt").unlink(missing_ok=True)
    write_atomically(directory / "frame.parquet", table.to_parquet(index=False))
    write_database(directory / "frame.duckdb", {"frame": table})
