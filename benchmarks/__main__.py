"""Run as `python -m benchmarks`. Without a subcommand, it runs those that need no real data."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd
from cyclopts import App, Parameter

from benchmarks import allocation
from benchmarks.days import time_days
from benchmarks.features import FEATURES, INTERFACES, time_features
from benchmarks.inputs import SIZES, write_survey_inputs
from benchmarks.peers import time_poststratification, time_raking
from benchmarks.ranks import run_replications, summarize_ranks
from benchmarks.samplers import PEERS, compare_samplers
from forecast import Project
from forecast.config import SamplerSettings
from forecast.evaluation.backtests.replay import load_past_snapshot
from forecast.models.static_inputs import load_static_inputs
from forecast.models.survey.sample import SurveySample
from forecast.scaffolding.demo.survey_election import LAST_DAY

app = App(result_action="return_none")
Names = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]
SEED = secrets.randbelow(2**31)


@app.default
def run_synthetic_benchmarks() -> None:
    benchmark_features()
    benchmark_peers()
    allocation.main(SEED)
    benchmark_samplers()
    check_ranks()


@app.command(name="features")
def benchmark_features(
    sizes: Names = tuple(SIZES),
    only: Names = tuple(FEATURES),
    interfaces: Names = INTERFACES,
    repeats: int = 1,
) -> None:
    """Time every feature by input size and interface, with the ratio to its time at size `usual`."""
    rows = (
        (size, *row)
        for size in sizes
        for row in time_features(size, only, interfaces, repeats, SEED)
    )
    table = _collect_medians(rows, ["size", "feature", "interface"], ["seconds", "GB"])
    if "usual" in table.index:
        baseline = table["seconds"]["usual"].reindex(table.index.droplevel())
        table["ratio"] = table["seconds"] / baseline.to_numpy()
    print(table.round(2).to_string())


@app.command(name="days")
def benchmark_days(data: Path, repeats: int = 3) -> None:
    """Time forecasts of the example elections. DATA contains a directory for each."""
    table = _collect_medians(time_days(data, repeats), ["run"], ["seconds", "GB", "tail ESS"])
    print(table.round(2).to_string())


@app.command(name="peers")
def benchmark_peers(
    election: Path | None = None, data: Path | None = None, day: date = LAST_DAY, repeats: int = 5
) -> None:
    """Compare post-stratification with DuckDB and NumPy, and raking with ipfn."""
    with _load_sample(election, data, day, "usual") as sample:
        trials = [partial(time_poststratification, sample), time_raking]
        timings = (row for n in range(repeats) for trial in trials for row in trial(SEED + n))
        rows = ((name, ours, peer, peer / ours) for name, ours, peer in timings)
        table = _collect_medians(rows, ["peer"], ["our seconds", "peer's seconds", "ratio"])
    print(table.to_string())


@app.command(name="samplers")
def benchmark_samplers(
    election: Path | None = None,
    data: Path | None = None,
    day: date = LAST_DAY,
    only: Names = PEERS,
    warmup: int | None = None,
    draws: int = 400,
) -> None:
    """Compare the fit with NumPyro's and nutpie's. The default input is synthetic, of size `small`."""
    with _load_sample(election, data, day, "small") as sample:
        print(compare_samplers(sample, only, warmup, draws).round(2).T.to_string())


@app.command(name="ranks")
def check_ranks(problems: int = 500) -> None:
    """Run simulation-based calibration of the sampler, at its default settings."""
    with _load_sample(None, None, LAST_DAY, "small") as sample:
        replications = list(run_replications(sample, problems, SEED, SamplerSettings()))
    print(summarize_ranks(replications).round(3).to_string())
    print(Counter(method for *_, method in replications))


def _collect_medians(rows: Iterable[tuple], keys: list[str], values: list[str]) -> pd.DataFrame:
    """Print each row as progress, and return the medians of the columns `values` by `keys`."""
    collected = []
    for row in rows:
        print(*(f"{value:.4g}" if isinstance(value, float) else value for value in row), flush=True)
        collected.append(row)
    return pd.DataFrame(collected, columns=keys + values).groupby(keys, sort=False).median()


@contextmanager
def _load_sample(
    election_file: Path | None, data: Path | None, day: date, size: str
) -> Iterator[SurveySample]:
    """Yield the respondents of `day` from `election_file`, or else from synthetic inputs of `size`."""
    with TemporaryDirectory(prefix="forecast-benchmark-") as directory:
        file = election_file or write_survey_inputs(SIZES[size], SEED, Path(directory) / "inputs")
        project = Project(file, directory, data)
        static = load_static_inputs(project.config, project.workspace)
        yield load_past_snapshot(static, project.workspace, day).require_sample()


if __name__ == "__main__":
    print("seed", SEED)
    app()
