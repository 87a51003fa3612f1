"""Write the inputs of `forecast demo`. Each function returns the election file and the days to run."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from forecast.errors import InputError
from forecast.runtime import annotate_write_errors, list_window_days
from forecast.scaffolding.demo.federation import write_federation
from forecast.scaffolding.demo.presidency import write_presidency
from forecast.scaffolding.demo.republic import write_republic
from forecast.scaffolding.demo.survey_election import LAST_DAY, write_survey_election
from forecast.scaffolding.demo.synthetic_electorate import SyntheticElectorate

HISTORY_DAYS = 6


def write_demo(directory: Path) -> tuple[Path, list[date]]:
    """Write a plurality election with survey respondents."""
    file = _write_unless_present(
        directory,
        lambda: write_survey_election(
            SyntheticElectorate(seed=2031), directory, day_count=HISTORY_DAYS + 6
        ),
    )
    return file, list_window_days(LAST_DAY, HISTORY_DAYS)


def write_list_demo(directory: Path) -> tuple[Path, list[date]]:
    """Write a party-list election in several countries, with published polls."""
    file = _write_unless_present(directory, lambda: write_federation(directory, seed=2031))
    return file, list_window_days(LAST_DAY, HISTORY_DAYS // 2)


def write_mixed_demo(directory: Path) -> tuple[Path, list[date]]:
    """Write a mixed-member election with published polls."""
    file = _write_unless_present(directory, lambda: write_republic(directory, seed=2031))
    return file, list_window_days(LAST_DAY, HISTORY_DAYS // 2)


def write_two_round_demo(directory: Path) -> tuple[Path, list[date]]:
    """Write an election to one office in two rounds, with published polls."""
    file = _write_unless_present(directory, lambda: write_presidency(directory, seed=2031))
    return file, [LAST_DAY]


FURTHER_DEMOS = {
    "lists": write_list_demo,
    "mixed": write_mixed_demo,
    "two-round": write_two_round_demo,
}
"""By the name of their subdirectory of the demo's workspace."""


def _write_unless_present(directory: Path, write: Callable[[], Path]) -> Path:
    """Keep an existing demo, so that a user can edit its files and run it again."""
    if (directory / "election.toml").exists() and (directory / "truth" / "results.csv").exists():
        return directory / "election.toml"
    if directory.exists() and any(directory.iterdir()):
        raise InputError(f"{directory} holds other files. Give the demo another --workspace.")
    with annotate_write_errors(directory):
        return write()
