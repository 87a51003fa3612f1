"""Compare live forecasts with elex-live-model: python -m benchmarks.night_peers DATA SIZES PYTHON.

PYTHON is the interpreter of a Python 3.14 environment that has `elex-model`. SIZES is as for
`benchmarks.score_nights`.
"""

import json
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cyclopts import run

from benchmarks.score_nights import load_night
from benchmarks.timing import time_call
from forecast.domain import Forecast
from forecast.evaluation.backtests.night import NightReplay
from forecast.live_pipeline import compute_live_forecast

NIGHT = "us2026-counties"
TIMES = pd.to_datetime(["2026-11-04T02:00Z", "2026-11-04T03:00Z", "2026-11-04T05:00Z"])
COMPLETE_PERCENTAGES = {"elex-live-model": 100, "elex-live-model, from 90%": 90}
"""The peer trains on counties that are this far counted. 100 is its default."""
RUNNER = Path(__file__).with_name("elex_runner.py")
PREDICTORS = {
    "white": "race_white",
    "black": "race_black_or_african_american",
    "hispanic": "hispanic",
    "degree": "percent_bachelor_or_higher",
}


def build_peer_units(directory: Path, time: pd.Timestamp) -> pd.DataFrame:
    """Return each county's predictors, previous votes and latest report, under the peer's names."""
    areas, previous, feed = (
        pd.read_csv(directory / f"{name}.csv", dtype={"area": str})
        for name in ("areas", "previous", "feed")
    )
    areas = areas.set_index("area")
    latest = feed[pd.to_datetime(feed["time"]) <= time].groupby(["area", "party"]).last()
    units = (areas[list(PREDICTORS)] / 100).rename(columns=PREDICTORS)
    units["postal_code"] = areas["race"]
    for prefix, rows in {
        "baseline": previous.set_index(["area", "party"]),
        "results": latest,
    }.items():
        votes = rows["votes"].unstack().reindex(areas.index, fill_value=0)
        units[[f"{prefix}_dem", f"{prefix}_gop"]] = votes[["dem", "rep"]]
        units[f"{prefix}_turnout"] = votes.sum(axis="columns")
    counted = latest["counted"].groupby("area").last()
    units["percent_expected_vote"] = counted.reindex(areas.index, fill_value=0)
    # The bootstrap is stratified by this column, for which size is the only proxy in the data.
    units["county_classification"] = pd.qcut(
        units["baseline_turnout"], 3, ["small", "mid", "large"]
    )
    return units.rename_axis("geographic_unit_fips")


def run_peer(python: Path, units: pd.DataFrame, percentage: float) -> tuple[float, pd.Series]:
    """Return the seconds that the model took, without its imports, and its margin by race."""
    with TemporaryDirectory() as directory:
        units.to_csv(file := Path(directory, "units.csv"))
        command = [python.absolute(), "-I", RUNNER, file, str(percentage)]
        process = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, check=True)
    output = json.loads(process.stdout.splitlines()[-1])
    return output["seconds"], pd.Series(output["margins"])


def forecast_at(replay: NightReplay, time: pd.Timestamp) -> Forecast:
    return compute_live_forecast(replay.baseline, replay.get_counts(time))


def compute_margins(table: pd.DataFrame) -> pd.Series:
    shares = table.pivot(index="area", columns="party", values="share").fillna(0)
    return shares["dem"] - shares["rep"]


def main(data: Path, sizes: Path, python: Path, /) -> None:
    """Print each method's RMSE of the final margin by race, and its seconds for one update."""
    replay, result = load_night(data, NIGHT, sizes)
    races = {code: result.areas[code].shares for code in replay.baseline.forecast.record.at_large}
    final = pd.Series({code: shares["dem"] - shares["rep"] for code, shares in races.items()})
    rows = []
    for time in TIMES:
        seconds, forecast = time_call(partial(forecast_at, replay, time))
        raw = compute_margins(forecast.tables["counted_votes"])
        units = build_peer_units(data / "night" / NIGHT, time)
        estimates = {
            "forecast": (seconds, compute_margins(forecast.areas)),
            **{name: run_peer(python, units, each) for name, each in COMPLETE_PERCENTAGES.items()},
            "raw count": (np.nan, raw),
        }
        reporting = final.index.intersection(raw.index)
        for method, (seconds, margins) in estimates.items():
            squares = (margins.reindex(final.index) - final) ** 2
            rmse = [np.sqrt(each.mean(skipna=False)) for each in (squares[reporting], squares)]
            rows.append((f"{time:%H:%M}", len(reporting), method, *rmse, seconds))
    columns = ["UTC", "races with votes", "method", "RMSE", "RMSE, all races", "seconds"]
    table = pd.DataFrame(rows, columns=columns)
    table["ours / theirs"] = table.groupby("UTC")["RMSE"].transform("first") / table["RMSE"]
    print(table.to_string(index=False, float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    run(main)
