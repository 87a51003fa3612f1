"""Time every feature through each interface that offers it, in a new process each time."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.inputs import (
    POLL_FEATURES,
    SIZES,
    InputSize,
    fill_archive,
    write_survey_inputs,
    write_votes,
)
from benchmarks.poll_inputs import AREA_COUNT_DIVISORS, write_past_elections, write_poll_inputs
from benchmarks.timing import FORECAST_COMMAND, measure_command, start_prefect_server
from forecast import Project
from forecast.scaffolding.demo.federation import write_federation
from forecast.scaffolding.demo.survey_election import LAST_DAY

INTERFACES = ("command", "api", "flow")
DAY, PREVIOUS_DAY = str(LAST_DAY), str(LAST_DAY - timedelta(1))
SURVEY_ELECTION, RESULTS = "inputs/election.toml", "inputs/truth/results.csv"
POLL_ELECTION, PAST_ELECTIONS = "plurality/election.toml", "past-elections"
TWO_WEEKS = {"first": str(LAST_DAY - timedelta(13)), "last": DAY}


@dataclass(frozen=True)
class Feature:
    """A command, and the Python method or function that has the same name and options."""

    command: str
    options: dict[str, Any] = field(default_factory=dict)
    workspace: str = "before"
    """The initial state: `empty`; `before`, with the days up to `PREVIOUS_DAY`; `after`, with `DAY`
    too; `unrendered`, which is `after` without its site; or "" if the command takes no workspace.
    """
    file: str = SURVEY_ELECTION

    def build_arguments(self) -> list[str]:
        flags = {"day": "date", "first": "from", "last": "to"}
        arguments = [self.command, self.file]
        for name, value in self.options.items():
            values = [] if value is True else value if isinstance(value, list) else [value]
            arguments += [f"--{flags.get(name, name)}", *map(str, values)]
        return [*arguments, "--workspace", "scratch"] if self.workspace else arguments

    def build_api_call(self) -> str:
        """Return the source of the equivalent call, relative to the module `forecast`."""
        if self.file == PAST_ELECTIONS:
            return f"backtest_folder({self.file!r}, workspace='scratch', **{self.options})"
        if self.workspace:
            return f"Project({self.file!r}, 'scratch').{self.command}(**{self.options})"
        return f"{self.command}({self.file!r}, **{self.options})"


FEATURES = {
    "run": Feature("run", {"day": DAY}),
    "quick": Feature("run", {"day": DAY, "quick": True}),
    "backfill": Feature(
        "backfill", {"first": PREVIOUS_DAY, "last": DAY, "quick": True, "force": True}
    ),
    "lists": Feature("run", {"day": DAY}, "empty", "lists/election.toml"),
    "polls": Feature("run", {"day": DAY}, "empty", POLL_ELECTION),
    "polls-backfill": Feature("backfill", TWO_WEEKS, "empty", POLL_ELECTION),
    **{
        system: Feature("run", {"day": DAY}, "empty", f"{system}/election.toml")
        for system in ("levelling", "mixed", "ranked")
    },
    "backtest-folder": Feature("backtest", {"days": [2, 30]}, "empty", PAST_ELECTIONS),
    "status": Feature("status", workspace="after"),
    "render": Feature("render", workspace="unrendered"),
    "publish": Feature("publish", {"to": "scratch/www"}, "after"),
    "rollback": Feature("rollback", workspace="after"),
    "reproduce": Feature("reproduce", workspace="after"),
    "backtest": Feature("backtest", {"results": RESULTS}, "after"),
    "compare": Feature("compare", {"sizes": [2_000], "repeats": 1, "quick": True}),
    "check": Feature("check"),
    "init": Feature("init", {"data": "inputs"}, "", "scratch/election.toml"),
    "frame": Feature("frame", workspace="empty", file="inputs/built.toml"),
    "allocate": Feature("allocate", {"law": "ep2024"}, "", "votes.csv"),
}


def time_features(
    size_name: str, features: Sequence[str], interfaces: Sequence[str], repeat_count: int, seed: int
) -> Iterator[tuple[str, str, float, float]]:
    """Yield each run's feature, interface, seconds and peak gigabytes.

    The interface `flow` uses a running Prefect server, and `command` starts its own.
    """
    size = SIZES[size_name]
    selected = [name for name in features if name in (size.features or FEATURES)]
    if not selected:
        return
    with TemporaryDirectory(prefix="forecast-benchmark-") as name, start_prefect_server() as server:
        directory = Path(name)
        (directory / "empty").mkdir()
        if set(selected) & set(POLL_FEATURES):
            _prepare_poll_features(directory, size, seed)
        if set(selected) - set(POLL_FEATURES):
            _prepare_other_features(directory, size, seed)
        for label in selected:
            feature = FEATURES[label]
            command = [*FORECAST_COMMAND, *feature.build_arguments()]
            script = f"import forecast; forecast.{feature.build_api_call()}"
            invocations: dict[str, tuple[list[str], dict[str, str]]] = {
                "command": (command, {}),
                "api": ([sys.executable, "-c", script], {}),
            }
            if feature.command in ("run", "backfill"):
                invocations["flow"] = command, server
            for interface in [each for each in interfaces if each in invocations] * repeat_count:
                shutil.rmtree(directory / "scratch", ignore_errors=True)
                _clone_workspace(directory / (feature.workspace or "empty"), directory / "scratch")
                yield label, interface, *measure_command(*invocations[interface], directory)


def _prepare_poll_features(directory: Path, size: InputSize, seed: int) -> None:
    for system in AREA_COUNT_DIVISORS:
        write_poll_inputs(system, size, seed, directory / system)
    write_past_elections(size, seed, directory / PAST_ELECTIONS)


def _prepare_other_features(directory: Path, size: InputSize, seed: int) -> None:
    """Write their inputs, and the workspaces that `Feature.workspace` names."""
    file = write_survey_inputs(size, seed, directory / "inputs")
    write_federation(directory / "lists", seed, size.country_count)
    write_votes(directory / "votes.csv", size.country_count * 3, seed)
    project = Project(file, directory / "before")
    project.run(PREVIOUS_DAY, quick=True)
    fill_archive(project.workspace, size.archived_day_count)
    project.render()
    Project(file, _clone_workspace(directory / "before", directory / "after")).run(DAY, quick=True)
    shutil.rmtree(_clone_workspace(directory / "after", directory / "unrendered") / "public")


def _clone_workspace(source: Path, target: Path) -> Path:
    """Copy by hard links. This is safe because a workspace's files are replaced, never modified."""
    return shutil.copytree(source, target, copy_function=os.link)
