"""Write an initial election file for a directory of tables, marking uncertain lines with FIXME."""

from pathlib import Path

import geopandas as gpd
import pandas as pd

from forecast.config import POOLED_CODE
from forecast.errors import InputError
from forecast.ingest.readers.results import AMOUNT_COLUMNS
from forecast.runtime import normalize_label, write_atomically
from forecast.scaffolding.init import area_table_detection, poll_detection, survey_detection
from forecast.scaffolding.init.party_selection import (
    PartySelection,
    choose_parties,
    format_answer_parties,
    format_parties,
    format_party_recodes,
)
from forecast.scaffolding.init.system_section import format_further_choices, suggest_system
from forecast.scaffolding.init.table_inventory import TableInventory, find_tables
from forecast.scaffolding.init.table_profile import TableProfile
from forecast.scaffolding.init.toml_lines import (
    format_recode,
    format_recode_suggestions,
    format_table_section,
    format_toml_value,
)

BOUNDARY_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".fgb", ".topojson", ".zip")


def init(election: str | Path, data: str | Path | None = None) -> list[str]:
    """Write the file `election` for the tables in `data`, which defaults to the file's directory.

    Returns the lines marked FIXME. An existing file is never overwritten.
    """
    file = Path(election)
    directory = Path(data or file.parent)
    if file.exists():
        raise InputError(f"{file} exists already, and is left as it is.")
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory.")
    lines = _format_election_file(directory)
    heading = "# Written by `forecast init`. Settle each FIXME, then run `forecast check`."
    write_atomically(file, ("\n".join([heading, *lines]) + "\n").encode())
    return [line.strip() for line in lines if "FIXME" in line]


def _format_election_file(directory: Path) -> list[str]:
    inventory = find_tables(directory)
    polls, previous = inventory.roles.get("toplines"), inventory.roles.get("previous")
    areas = _match_areas(inventory)
    result = pd.DataFrame(columns=["area", "ballot", "party", "votes"]).astype({"votes": float})
    polled_shares = poll_detection.get_polled_shares(polls) if polls else pd.DataFrame()
    polled = list(polled_shares)
    if previous:
        result = area_table_detection.drop_statistics(
            previous, area_table_detection.read_result_rows(previous), polled
        )
    standing = inventory.get_disclosable_levels("candidates", "party")
    variables = survey_detection.match_survey_columns(
        inventory, areas, [*result["party"], *standing]
    )
    answers = survey_detection.classify_answers(inventory).parties
    system = suggest_system(inventory, result, polled, directory)
    if polls:
        selection = choose_parties(
            polled_shares, result, system.proportional_seats, standing, answers
        )
        party_lines = format_parties(selection, system.has_pooled_party)
        codes = [*selection.parties, "other", "others"]
    else:
        selection = PartySelection(standing or answers or list(result["party"].unique()))
        party_lines, codes = format_answer_parties(selection.parties), selection.parties

    lines = [
        f"name = {format_toml_value(directory.resolve().name or 'Election')}",
        f"# polling_day = 2030-05-02  # {'FIXME: when is the vote? ' if polls else ''}"
        "Ranges widen with the time left; unset means tomorrow",
        '# timezone = "Europe/London"',
        "\n[parties]",
        *party_lines,
    ]
    if polls:
        lines += _format_poll_table(polls, polled, selection)
    lines += _format_area_tables(inventory, areas, selection, result)
    if polls and not previous and system.has_pooled_party:
        lines += ["\n# FIXME: no previous result was found.", "# [tables.previous]", '# path = ""']
    if {"respondents", "frame"} & set(inventory.roles):
        lines += survey_detection.format_survey_sections(inventory, variables, areas, codes)
    elif not polls:
        lines += [
            "\n# FIXME: no table of polls or of respondents was found.",
            *(f"# FIXME: {' '.join(error.split())}" for error in inventory.read_errors),
            "# [tables.toplines]",
            '# path = ""',
        ]
    unused = [*inventory.read_errors, *(profile.pattern for profile in inventory.unassigned)]
    return [
        *lines,
        *_format_map_sections(directory, areas),
        "\n[system]",
        *system.lines,
        *format_further_choices(),
        *(f"\n# Not used: {' '.join(name.split())}" for name in unused),
    ]


def _match_areas(inventory: TableInventory) -> list[str]:
    """Assign the columns that describe or name areas, and return the area codes."""
    areas: list[str] = []
    area_labels: list[str] = []
    if area_table := inventory.roles.get("areas"):
        area_table_detection.match_area_columns(area_table)
        areas = area_table.levels[area_table.columns["area"]]
        area_labels = [
            label for column in area_table.text_columns for label in area_table.levels[column]
        ]
    elif frame := inventory.roles.get("frame"):
        areas = frame.levels[frame.find_column_by_name("area") or frame.table.columns[0]]
    if polls := inventory.roles.get("toplines"):
        poll_detection.match_poll_labels(polls, areas + area_labels)
    if candidates := inventory.roles.get("candidates"):
        candidates.assign_column(
            "name",
            candidates.find_column_by_name("name")
            or candidates.find_column_by_name("candidate", candidates.text_columns),
        )
    return areas


def _format_poll_table(
    polls: TableProfile, labels: list[str], selection: PartySelection
) -> list[str]:
    if "party" in polls.columns:
        rules = _format_long_poll_recodes(polls, labels, selection)
    else:
        rules = []
        _match_party_columns(polls, labels, selection)
    if selection.excluded_labels:
        rules.append(
            f"# FIXME: left out, as the polls would pass 100: {', '.join(selection.excluded_labels)}"
        )
    required = ["pollster"] if "dates" in polls.columns else ["pollster", "end"]
    return (
        format_table_section("toplines", polls, required)
        + poll_detection.format_date_question(polls)
        + rules
    )


def _format_long_poll_recodes(
    polls: TableProfile, labels: list[str], selection: PartySelection
) -> list[str]:
    rules = []
    for label in (label for label in labels if label not in selection.excluded_labels):
        if party := selection.uncertain_matches.get(label):
            rules.append(f"# {format_recode(label, party)}  # FIXME: is this right?")
        elif not (code := selection.find_party_code(label)):
            rules.append(
                f"{format_recode(label, POOLED_CODE)}  # FIXME: pooled, as parties are too many"
            )
        elif normalize_label(code) != normalize_label(label):
            rules.append(format_recode(label, code))
    for label in polls.levels[polls.columns["party"]]:
        if label not in labels and normalize_label(label) != "undecided":
            rules.append(format_recode(label, "undecided"))
    if selection.excluded_labels:
        rules.append(f"drop.party = {format_toml_value(selection.excluded_labels)}")
    return rules


def _match_party_columns(polls: TableProfile, labels: list[str], selection: PartySelection) -> None:
    for label in labels:
        if label in selection.uncertain_matches:
            polls.suggest_column(selection.uncertain_matches[label], normalize_label(label))
        elif (code := selection.find_party_code(label)) and code not in polls.columns:
            polls.assign_column(code, normalize_label(label))
    polls.ignored += map(normalize_label, selection.excluded_labels)


def _format_area_tables(
    inventory: TableInventory, areas: list[str], selection: PartySelection, result: pd.DataFrame
) -> list[str]:
    lines = []
    for role in ("areas", "previous", "candidates", "transfers"):
        if not (profile := inventory.roles.get(role)):
            continue
        if role == "previous" and profile.columns.get("votes") in AMOUNT_COLUMNS:
            del profile.columns["votes"]
        lines += format_table_section(role, profile, [])
        if role != "areas" and "area" in profile.columns:
            unlisted = "# FIXME: no table lists the areas, so they are added up as one."
            lines += format_recode_suggestions(profile, "area", areas) if areas else [unlisted]
        # Labels are pooled only if there are polls, as a survey may have no pooled party.
        if role == "previous" and "toplines" in inventory.roles:
            lines += format_party_recodes(selection, result)
        elif role == "candidates" and "toplines" in inventory.roles:
            lines += format_party_recodes(
                selection, area_table_detection.read_party_rows(profile).assign(votes=0.0)
            )
        elif "party" in profile.columns:
            lines += format_recode_suggestions(profile, "party", selection.parties)
    return lines


def _format_map_sections(directory: Path, areas: list[str]) -> list[str]:
    """The `hexes` and `boundaries` sections of `[tables]`; empty if there are no `areas`."""
    files = sorted(file for file in directory.glob("[!.]*") if file.is_file())
    hexes = [file for file in files if _is_hex_file(file)]
    outlines = [
        file for file in files if file.suffix.lower() in BOUNDARY_SUFFIXES and file not in hexes
    ]
    lines = ["\n[tables.hexes]", f"path = {format_toml_value(hexes[0].name)}"] if hexes else []
    return lines + _format_boundaries_section(outlines, areas) if areas else []


def _is_hex_file(file: Path) -> bool:
    suffix = file.suffix.lower()
    return suffix == ".hexjson" or (suffix == ".json" and b'"hexes"' in file.read_bytes())


def _format_boundaries_section(files: list[Path], areas: list[str]) -> list[str]:
    """Use the first file with a property that has every area code, or else the first readable one."""
    expected, fallback = set(map(normalize_label, areas)), list[str]()
    for file in files:
        try:
            shapes = gpd.read_file(file, ignore_geometry=True)
        except RuntimeError:
            continue
        lines = ["\n[tables.boundaries]", f"path = {format_toml_value(file.name)}"]
        for column in shapes:
            if expected <= {normalize_label(str(value)) for value in shapes[column]}:
                return [*lines, f"columns.area = {format_toml_value(column)}"]
        fallback = fallback or [
            *lines,
            '# columns.area = ""  # FIXME: no property holds every area',
        ]
    return fallback
