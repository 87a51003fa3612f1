"""Format the TOML lines that describe one input table."""

import json
import re
from difflib import get_close_matches

from forecast.runtime import build_band_matcher, normalize_label
from forecast.scaffolding.init.table_profile import TableProfile

MAX_LISTED_LABELS = 30


def format_table_section(
    role: str, profile: TableProfile, required_columns: list[str]
) -> list[str]:
    """The `[tables.ROLE]` section, with a FIXME for each suggested or missing required column."""
    get_header = profile.table.get_header_name
    unassigned = ", ".join(profile.get_unassigned_columns())
    lines = [f"\n[tables.{role}]", f"path = {format_toml_value(profile.pattern)}"]
    lines += [
        f"columns.{format_toml_key(canonical)} = {format_toml_value(get_header(actual))}"
        for canonical, actual in profile.columns.items()
        if normalize_label(canonical) != actual
    ]
    lines += [
        f"# columns.{format_toml_key(canonical)} = {format_toml_value(get_header(actual))}  # FIXME: is this right?"
        for canonical, actual in profile.suggestions.items()
    ]
    lines += [
        f'# columns.{canonical} = ""  # FIXME: which of these is it? {unassigned}'
        for canonical in required_columns
        if canonical not in profile.columns | profile.suggestions
    ]
    if profile.dropped:
        lines.append(f"drop.party = {format_toml_value(profile.dropped)}")
    if profile.ignored:
        lines.append(
            f"ignore = {format_toml_value([get_header(column) for column in profile.ignored])}"
        )
    return lines


def format_recode_suggestions(
    profile: TableProfile, column: str, expected_labels: list[str]
) -> list[str]:
    """Commented-out recodes for the labels of `column` that are not among `expected_labels`."""
    actual_labels = [
        level
        for level in profile.levels[profile.columns[column]]
        if column != "party" or level not in profile.dropped
    ]
    spelling = {normalize_label(label): label for label in expected_labels}
    match_band = build_band_matcher(expected_labels)
    unmatched = [
        level
        for level in actual_labels
        if normalize_label(level) not in spelling and not (match_band and match_band(level))
    ]
    lines = [
        f"# {column}: {len(actual_labels) - len(unmatched)} of {len(actual_labels)} labels match"
    ]
    disclosable = profile.filter_disclosable_levels(profile.columns[column], unmatched)
    if len(disclosable) < len(unmatched):
        lines[0] += (
            ". FIXME: some that do not may be ids, so they are not listed. Check the header."
        )
    used = set(map(normalize_label, actual_labels))
    unused = [label for label in spelling if label not in used]
    choices = "the areas" if column == "area" else format_toml_value(expected_labels[:12])
    for level in disclosable[:MAX_LISTED_LABELS]:
        prefix_matches = [
            label
            for label in unused
            if normalize_label(level).startswith(label) or label.startswith(normalize_label(level))
        ]
        matches = prefix_matches or get_close_matches(normalize_label(level), unused, n=1)
        guess, question = (
            (spelling[matches[0]], "is this right?") if matches else ("", f"one of {choices}")
        )
        lines.append(f"# {format_recode(level, guess, column)}  # FIXME: {question}")
    return lines


def format_recode(label: str, code: str, column: str = "party") -> str:
    """The line that recodes `label` to `code` in `column`."""
    return f"recode.{format_toml_key(column)}.{format_toml_key(label)} = {format_toml_value(code)}"


def format_toml_value(value: object) -> str:
    """A string or a list of strings as a TOML value."""
    return json.dumps(value, ensure_ascii=False)


def format_toml_key(name: str) -> str:
    """`name` as a TOML key, quoted if it is not a valid bare key."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else format_toml_value(name)
