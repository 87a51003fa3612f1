"""Match the columns of the respondents, the frame and the turnout survey to one another."""

import re
from typing import NamedTuple

from forecast.runtime import normalize_label
from forecast.scaffolding.init.table_inventory import PERSONAL_TABLE_COLUMNS, TableInventory
from forecast.scaffolding.init.table_profile import UNDECIDED, TableProfile, get_only_item
from forecast.scaffolding.init.toml_lines import (
    MAX_LISTED_LABELS,
    format_recode_suggestions,
    format_table_section,
    format_toml_value,
)

NOT_VOTING = re.compile(
    r"w(ont|ill_not|ould_not|ouldnt)_(vote|be_voting)|not_voting|no_?one|^none$|abstain"
)
MAX_ANSWER_COUNT = 12
LevelsByVariable = dict[str, list[str]]


class AnswerLabels(NamedTuple):
    parties: list[str]
    undecided: list[str]
    not_voting: list[str]


def match_survey_columns(
    inventory: TableInventory, areas: list[str], parties: list[str]
) -> LevelsByVariable:
    """Assign the columns of each survey table, and return the levels of the frame's variables."""
    profiles = {
        role: inventory.roles[role] for role in PERSONAL_TABLE_COLUMNS if role in inventory.roles
    }
    for role, profile in profiles.items():
        area = profile.find_column_by_values(areas)
        if role != "turnout":
            profile.assign_column("area", area or profile.find_column_by_name("area"))
        elif area and set(map(normalize_label, areas)) <= profile.get_normalized_levels(area):
            profile.assign_column("area", area)
        optional = ["date", "id"] if role == "respondents" else []
        for canonical in [c for c in PERSONAL_TABLE_COLUMNS[role] if c != "area"] + optional:
            profile.assign_by_name(canonical)
    variables = _assign_frame_variables(profiles["frame"], parties) if "frame" in profiles else {}
    for role in {"respondents", "turnout"} & set(profiles):
        _match_variables(profiles[role], variables)
    if (survey := profiles.get("respondents")) and "vote" not in survey.columns:
        categorical = [
            c
            for c in survey.filter_unassigned(survey.text_columns)
            if 2 <= len(survey.levels[c]) <= MAX_ANSWER_COUNT
        ]
        survey.assign_column("vote", get_only_item(categorical))
    return variables


def classify_answers(inventory: TableInventory) -> AnswerLabels:
    """Partition the respondents' answers into parties, undecided and not voting."""
    answers = inventory.get_disclosable_levels("respondents", "vote")
    undecided, not_voting = (
        [a for a in answers if pattern.search(normalize_label(a))]
        for pattern in (UNDECIDED, NOT_VOTING)
    )
    return AnswerLabels(
        [a for a in answers if a not in undecided + not_voting], undecided, not_voting
    )


def format_survey_sections(
    inventory: TableInventory, variables: LevelsByVariable, areas: list[str], parties: list[str]
) -> list[str]:
    """The sections for the respondents, frame and turnout tables, then `[window]` and `[model]`."""
    answers, lines = classify_answers(inventory), []
    expected_labels = variables | {
        "area": areas,
        "vote": parties + answers.undecided + answers.not_voting,
    }
    for role in reversed(PERSONAL_TABLE_COLUMNS):
        if profile := inventory.roles.get(role):
            lines += format_table_section(
                role, profile, PERSONAL_TABLE_COLUMNS[role]
            ) + _format_survey_questions(role, profile, variables)
            for canonical in profile.columns:
                if expected_labels.get(canonical) and (role != "frame" or canonical == "area"):
                    lines += format_recode_suggestions(
                        profile, canonical, expected_labels[canonical]
                    )
        elif role != "turnout":
            lines += [
                f"\n# FIXME: no table of {role} was found.",
                f"# [tables.{role}]",
                '# path = ""',
            ]
    return [
        *lines,
        "\n[window]",
        "days = 7  # of interviews, if they are dated",
        f"undecided = {format_toml_value(answers.undecided)}",
        f"not_voting = {format_toml_value(answers.not_voting)}",
        "\n[model]",
        "# Each variable, each area and every area predictor has a term. Add interactions here.",
        '# extra_terms = ["age:education"]',
    ]


def _assign_frame_variables(frame: TableProfile, parties: list[str]) -> LevelsByVariable:
    variables: LevelsByVariable = {}
    names = [
        name
        for name in frame.get_unassigned_columns()
        if len(frame.levels[name]) <= MAX_LISTED_LABELS
    ]
    for name in names:
        is_past_vote = (
            len(frame.get_normalized_levels(name) & set(map(normalize_label, parties))) > 1
        )
        canonical = (
            "past_vote" if is_past_vote and "past_vote" not in [*names, *variables] else name
        )
        frame.columns[canonical], variables[canonical] = name, frame.levels[name]
    return variables


def _match_variables(profile: TableProfile, variables: LevelsByVariable) -> None:
    profile.columns |= {
        name: name for name in profile.filter_unassigned(variables) if name not in profile.columns
    }
    for name, levels in variables.items():
        actual = None if name in profile.columns else profile.find_column_by_values(levels, name)
        if actual and (name != "past_vote" or len(profile.levels[actual]) == len(levels)):
            profile.assign_column(name, actual)


def _format_survey_questions(
    role: str, profile: TableProfile, variables: LevelsByVariable
) -> list[str]:
    lines, unassigned = [], profile.get_unassigned_columns()
    if role == "frame" and unassigned:
        lines.append(
            f"ignore = {format_toml_value(unassigned)}  # FIXME: these have too many levels for variables"
        )
    if role == "respondents":
        if missing := [name for name in variables if name not in profile.columns]:
            lines += [
                f"# FIXME: no column matches the frame's {', '.join(missing)}. "
                f"Unclaimed: {', '.join(unassigned) or 'none'}.",
                f'# Delete this if none was asked, or add: columns.{missing[0]} = "..."',
            ]
        if "weight" not in profile.table and (weight := profile.find_column_by_name("weight")):
            lines.append(
                f"# columns.weight = {format_toml_value(weight)}  # FIXME: is this a survey weight?"
            )
    return lines
