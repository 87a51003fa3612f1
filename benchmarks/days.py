"""Time complete forecasts of real elections, from the start of the command to the rendered site."""

import json
import shutil
from collections.abc import Iterator
from math import nan
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import (
    FORECAST_COMMAND,
    measure_command,
    measure_command_by_day,
    start_prefect_server,
)

EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"
FORECAST_DAYS = {"gb2017": "2017-06-06", "us2016": "2016-11-07", "ep2019": "2019-05-22"}
# Each edit is a pair of old and new text in an election file.
ADD_SPATIAL_TERM = "extra_terms = [", 'extra_terms = ["spatial", '
REMOVE_CANDIDATES = 'candidates = "candidates.csv"', ""

type Row = tuple[str, float, float, float | None]
"""A label, seconds, peak gigabytes, and the tail effective sample size of 99% of area shares."""


def time_days(data: Path, repeat_count: int) -> Iterator[Row]:
    """Each repeat has its own seed, because the number of sampling rounds depends on the seed."""
    data = data.resolve()
    with TemporaryDirectory(prefix="forecast-benchmark-") as name, start_prefect_server() as server:
        directory, workspace = Path(name), Path(name, "workspace")

        def time_run(
            label: str, example: str, seed: int, *options: str, edit: tuple[str, str] = ("", "")
        ) -> Row:
            text = (EXAMPLES_DIRECTORY / example / "election.toml").read_text()
            assert edit[0] in text, f"{example}/election.toml does not contain {edit[0]!r}"
            (directory / "election.toml").write_text(f"seed = {seed}\n{text.replace(*edit)}")
            day = FORECAST_DAYS[example]
            arguments = "--data", data / example, "--date", day, "--force", *options
            command = [*FORECAST_COMMAND, "run", "election.toml", *arguments]
            cost = measure_command(command, server if "--quick" in options else {}, directory)
            record = json.loads((workspace / "public" / day / "data/run.json").read_text())
            return label, *cost, record["diagnostics"].get("all", {}).get("tail_draws_p1")

        for seed in range(1, repeat_count + 1):
            yield time_run("gb2017, new workspace", "gb2017", seed)
            yield time_run("gb2017", "gb2017", seed)
            yield time_run("gb2017, local smoothing", "gb2017", seed, edit=ADD_SPATIAL_TERM)
            yield time_run("gb2017, --quick, running server", "gb2017", seed, "--quick")
            yield time_run("gb2017, no candidates table", "gb2017", seed, edit=REMOVE_CANDIDATES)
            for example in ("us2016", "ep2019"):
                shutil.rmtree(workspace)
                yield time_run(f"{example}, new workspace", example, seed)
            shutil.rmtree(workspace)
            yield from _time_standalone_commands(data)
            yield from _time_survey_backfill(data)


def _time_standalone_commands(data: Path) -> Iterator[Row]:
    """Run each command in an empty directory."""
    file, day = data / "seats/gb2019/election.toml", "2019-12-11"
    commands = {
        "demo": ["demo"],
        "--help": ["--help"],
        "gb2019 from polls": ["run", file, "--date", day],
        "gb2019 from polls, 100 days": ["backfill", file, "--from", "2019-09-03", "--to", day],
        "backtest of national polls": ["backtest", data / "polls"],
    }
    for label, arguments in commands.items():
        with TemporaryDirectory(prefix="forecast-benchmark-") as name:
            yield label, *measure_command([*FORECAST_COMMAND, *arguments], {}, Path(name)), None


def _time_survey_backfill(data: Path) -> Iterator[Row]:
    """Compare early and late memory. The first day is excluded, because it also prepares the frame."""
    inputs = EXAMPLES_DIRECTORY / "gb2017/election.toml", "--data", data / "gb2017"
    days = "--from", "2017-05-23", "--to", FORECAST_DAYS["gb2017"]
    command = [*FORECAST_COMMAND, "backfill", *inputs, *days]
    with TemporaryDirectory(prefix="forecast-benchmark-") as name:
        seconds, peaks = measure_command_by_day(command, {}, Path(name))
    yield "gb2017, 15 days", seconds, max(peaks), None
    yield "gb2017, days 2 to 4 of 15", nan, max(peaks[1:4]), None
    yield "gb2017, days 13 to 15 of 15", nan, max(peaks[-4:-1]), None
