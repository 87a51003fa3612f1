"""Infer the electoral system from the tables, and format the `[system]` section."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from forecast.config import LAWS_DIRECTORY, Law, load_law
from forecast.errors import InputError
from forecast.runtime import normalize_label
from forecast.scaffolding.init.table_inventory import TableInventory
from forecast.scaffolding.init.toml_lines import format_toml_value

TWO_PARTY_SHARE = 0.9
"""If two parties have this share of the vote, multi-member areas are probably winner-take-all."""
NATIONAL_SEATS = 150
"""The chamber size assumed without a table of areas, to identify possible seat winners."""
NATIONAL_LAW = (
    'name = "Parliament"',
    "[default]",
    f"seats = {NATIONAL_SEATS}",
    'formula = "dhondt"',
    "threshold = 5",
)
FURTHER_CHOICES = {
    "One office in two rounds, in place of kind or law. polling_day is the first (docs/two-rounds.md)": (
        'kind = "two_round"',
        "second_round = 2030-05-16",
    ),
    "Single seats in two rounds, in place of kind or law. Areas need an electorate (docs/two-rounds.md)": (
        'law = "france"',
        "second_round = 2030-05-09",
    ),
    "The party that controls a chamber with exactly half of its seats (docs/races.md)": (
        'tie_break = "PARTY"',
    ),
    "Seats that are not up for election, in columns party, seats and caucus (docs/races.md)": (
        "[tables.holdovers]",
        'path = "holdovers.csv"',
    ),
    "Races between candidates, with each area's usual lead in a column of areas (docs/races.md)": (
        "[prior]",
        'relative_margin = { column = "lean", parties = ["FIRST", "SECOND"] }',
    ),
    "For one office in two rounds, polls of pairs of finalists (docs/two-rounds.md)": (
        "[tables.runoff_polls]",
        'path = "runoff_polls.csv"',
    ),
    "Between two rounds, the votes of the first (docs/two-rounds.md)": (
        "[tables.first_round]",
        'path = "first_round.csv"',
    ),
}
"""The lines of each setting that is never inferred, by its description. Keys of `[system]` come first."""
VOTE_COLUMN_PREFIXES = ("vot", "intention", "vi", "candidate", "party")


@dataclass(frozen=True)
class SystemSuggestion:
    lines: list[str]
    """The body of the `[system]` section."""
    proportional_seats: Mapping[str, float] = field(default_factory=dict)
    """The seats that are shared between parties, by normalised area code. Other areas have one winner."""
    has_pooled_party: bool = True


def suggest_system(
    inventory: TableInventory, result: pd.DataFrame, polled: list[str], directory: Path
) -> SystemSuggestion:
    """Infer the system from the tables, the previous `result` and the `polled` labels.

    If `directory` has a law file, the section names that law instead.
    """
    suggestion = _infer_system(inventory, result, polled)
    law_files = [file.name for file in sorted(directory.glob("*.toml")) if _is_law_file(file)]
    if not law_files:
        return suggestion
    question = f"  # FIXME: or {', '.join(law_files[1:])}?" if law_files[1:] else ""
    return replace(suggestion, lines=[f"law = {format_toml_value(law_files[0])}{question}"])


def format_further_choices() -> list[str]:
    """Commented-out settings that follow the `[system]` section: every law, then `FURTHER_CHOICES`."""
    lines = [
        "\n# Further choices. To use one, remove the # from its indented lines and fill them in."
    ]
    lines.append("# A shipped law, in place of kind or law (docs/lists.md):")
    lines += [f'#   law = "{name}"  # {law.name}' for name, law in _load_national_laws().items()]
    for description, settings in FURTHER_CHOICES.items():
        lines += [f"# {description}:", *(f"#   {setting}" for setting in settings)]
    return lines


def _infer_system(
    inventory: TableInventory, result: pd.DataFrame, polled: list[str]
) -> SystemSuggestion:
    roles, votes = inventory.roles, result.groupby("party")["votes"].sum()
    if result["ballot"].map(normalize_label).nunique() > 1:
        return SystemSuggestion(_format_law_choice("mixed"))
    if (seats := _read_seats(inventory)).max() > 1:
        is_two_party = votes.nlargest(2).sum() >= TWO_PARTY_SHARE * votes.sum()
        if is_two_party and "transfers" not in roles:
            return SystemSuggestion(_format_electoral_college(seats.sum()))
        return SystemSuggestion(_format_law_choice("lists", "levelling"), seats.to_dict())
    if "transfers" in roles:
        return SystemSuggestion(_format_single_winner("ranked"))
    if "toplines" in roles and not {"areas", "frame"} & set(roles):
        if len(polled) == 2 and "previous" not in roles:
            return SystemSuggestion(
                ['kind = "referendum"  # FIXME: or is it an election? Then plurality, or a law'],
                has_pooled_party=False,
            )
        return SystemSuggestion(_format_national_law(), {"": NATIONAL_SEATS})
    if "respondents" in roles and not {"toplines", "previous", "candidates"} & set(roles):
        words = roles["respondents"].columns.get("vote", "").split("_")
        if not any(word.startswith(VOTE_COLUMN_PREFIXES) for word in words):
            return SystemSuggestion(
                ['kind = "opinion"  # FIXME: or is it a vote? Then referendum, or plurality']
            )
    return SystemSuggestion(_format_single_winner("plurality"))


def _read_seats(inventory: TableInventory) -> pd.Series:
    """Seats by normalised area code; empty unless a table of areas has a column of seats."""
    areas = inventory.roles.get("areas")
    if areas is None or "seats" not in areas.columns:
        return pd.Series(dtype=float)
    codes = [normalize_label(code) for code in areas.table.read_text(areas.columns["area"])]
    return areas.get_numbers(areas.columns["seats"]).set_axis(codes).dropna()


def _format_law_choice(*systems: str) -> list[str]:
    return [
        'law = ""  # FIXME: one of those below, or a .toml file of your own (docs/lists.md)',
        *(
            f"#   {name}: {law.name}"
            for name, law in _load_national_laws().items()
            if law.system in systems
        ),
        '# If each area\'s winner takes all its seats, put kind = "electoral_college" instead.',
    ]


def _format_national_law() -> list[str]:
    return [
        'law = ""  # FIXME: for one national list, save the lines below as law.toml and name it here',
        *("#   " + line for line in NATIONAL_LAW),
        "# Or name one of the shipped laws below. Most of them need a table of areas.",
    ]


def _format_electoral_college(seat_count: float) -> list[str]:
    return [
        'kind = "electoral_college"  # FIXME: does each area\'s winner take all its seats?',
        f"# The areas hold {seat_count:.0f} seats. Add any that several areas elect together:",
        '# at_large.N = { name = "North", areas = ["N1", "N2"], seats = 2 }',
    ]


def _format_single_winner(kind: str) -> list[str]:
    return [f'kind = "{kind}"  # or referendum, or opinion']


def _load_national_laws() -> dict[str, Law]:
    """The shipped laws that apply to a single country, by name."""
    laws = {file.stem: load_law(file.stem) for file in sorted(LAWS_DIRECTORY.glob("*.toml"))}
    return {name: law for name, law in laws.items() if not law.countries}


def _is_law_file(file: Path) -> bool:
    try:
        law = load_law(file)
    except InputError:
        return False
    return bool(law.default or law.countries)
