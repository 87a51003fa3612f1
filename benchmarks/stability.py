"""Measure how far small changes of the polls move forecasts: python -m benchmarks.stability DATA.

For each election of DATA/seats, or each one named by --names, it prints the largest change in a win
probability when every poll moves 0.2 points to one party from the largest of the others. It also
prints the effect of each region's polls on the seats outside that region.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from cyclopts import run

from benchmarks.learn import AlliedElection
from forecast.evaluation.backtests.replay import load_past_snapshot
from forecast.models.static_inputs import load_static_inputs
from forecast.pipeline import compute_forecast
from forecast.storage import Workspace

SHIFT_POINTS = 0.2
SIMULATION_COUNT = 2_000


@dataclass(frozen=True)
class PollExperiment:
    """Forecasts of one election on the day before polling day, with its `allies` and edited polls."""

    directory: Path

    def compute_win_probabilities(
        self, edit_polls: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy
    ) -> pd.DataFrame:
        """Return the probabilities by area and party. Every call uses the same seed."""
        with TemporaryDirectory() as scratch:
            inputs = shutil.copytree(
                self.directory,
                Path(scratch, "inputs"),
                ignore=shutil.ignore_patterns("toplines.csv"),
            )
            inputs.chmod(0o700)
            edit_polls(self.read_table("toplines")).to_csv(inputs / "toplines.csv", index=False)
            config = AlliedElection(self.directory.name, inputs).load_config()
            assert config.polling_day
            workspace, day = (
                Workspace(Path(scratch, "workspace")),
                config.polling_day - timedelta(1),
            )
            snapshot = load_past_snapshot(load_static_inputs(config, workspace), workspace, day)
            settings = replace(snapshot.settings, simulation_count=SIMULATION_COUNT)
            areas = compute_forecast(snapshot, None, settings).areas
        return areas.pivot(index="area", columns="party", values="win_probability").fillna(0)

    def measure_shift(self, baseline: pd.DataFrame, gainer: str, loser: str) -> float:
        """Return the largest change from the probabilities `baseline`, if every poll moves."""

        def shift_polls(polls: pd.DataFrame) -> pd.DataFrame:
            polls[gainer] += SHIFT_POINTS
            polls[loser] = (polls[loser] - SHIFT_POINTS).clip(lower=0)
            return polls

        return float((self.compute_win_probabilities(shift_polls) - baseline).abs().max().max())

    def measure_spillover(
        self, baseline: pd.DataFrame, region: str, areas: pd.Series
    ) -> tuple[float, int]:
        """Return the effect of the polls of `region` on `areas`, relative to having none.

        It is the summed absolute change in parties' expected wins, and the changed favourites.
        """
        without = self.compute_win_probabilities(lambda polls: polls[polls["area"] != region])
        before, after = without.loc[areas], baseline.loc[areas]
        changed_count = (before.idxmax(axis="columns") != after.idxmax(axis="columns")).sum()
        return float((after - before).sum().abs().sum()), int(changed_count)

    def read_table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.directory / f"{name}.csv", dtype={"area": str})


def main(data: Path, names: list[str] | None = None) -> None:
    files = sorted(data.glob("seats/*/election.toml"))
    for name in names or [file.parent.name for file in files]:
        experiment = PollExperiment(data / "seats" / name)
        polls, areas = experiment.read_table("toplines"), experiment.read_table("areas")
        baseline = experiment.compute_win_probabilities()
        national = polls[polls["area"].isna()].reindex(columns=baseline.columns.drop("other"))
        parties = national.mean().dropna().sort_values(ascending=False).index
        for party in parties:
            change = experiment.measure_shift(baseline, party, parties.drop(party)[0])
            print(f"{name}, {SHIFT_POINTS} points to {party}: {change:.3f}")
        for region in sorted(set(polls["area"].dropna()) & set(areas["region"])):
            outside = areas["area"][areas["region"] != region]
            seats, favourites = experiment.measure_spillover(baseline, region, outside)
            print(
                f"{name}, polls of {region}: {seats:.1f} seats, {favourites} favourites elsewhere"
            )


if __name__ == "__main__":
    run(main)
