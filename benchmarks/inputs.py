"""Synthetic inputs of any size, generated from a seed."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.domain import get_end_of_day
from forecast.scaffolding.demo.survey_election import write_survey_election
from forecast.scaffolding.demo.synthetic_electorate import SyntheticElectorate
from forecast.storage import DayRecord, Workspace

FRAME_STEPS = """
[[frame]]
step = "start"
table = "microdata.csv"
[[frame]]
step = "rake"
margins = ["margins.csv"]
[[frame]]
step = "impute"
variable = "past_vote"
survey = "respondents/2031-05-06.csv"
[[frame]]
step = "rake"
results = [{ table = "previous.csv" }]
"""


@dataclass(frozen=True)
class InputSize:
    area_count: int
    daily_sample_size: int
    extra_level_count: int
    """The levels of one additional frame variable, which multiplies the number of cells."""
    country_count: int
    poll_count: int = 300
    archived_day_count: int = 1
    """The number of days in the archive before the timed run."""
    features: Sequence[str] = ()
    """The features to time at this size. If it is empty, all are timed."""


SURVEY_FEATURES = ("run", "quick", "backfill", "reproduce", "compare", "check", "init", "frame")
POLL_FEATURES = ("polls", "polls-backfill", "levelling", "mixed", "ranked", "backtest-folder")
SIZES = {
    "small": InputSize(24, 500, 2, 3, poll_count=30),
    "usual": InputSize(632, 9_500, 24, 28),
    "respondents-x10": InputSize(632, 95_000, 24, 28, features=SURVEY_FEATURES),
    "polls-x10": InputSize(632, 9_500, 24, 28, poll_count=3_000, features=POLL_FEATURES),
    "areas-x10": InputSize(6_000, 9_500, 26, 280),
    "year": InputSize(
        632, 9_500, 24, 28, archived_day_count=365, features=("run", "quick", "rollback")
    ),
}


def write_survey_inputs(size: InputSize, seed: int, directory: Path) -> Path:
    """Write an election with respondents, and return its election file.

    Beside it is built.toml, the same election with a frame that is built by `FRAME_STEPS`.
    """
    electorate = SyntheticElectorate(seed, size.area_count)
    file = write_survey_election(
        electorate, directory, day_count=9, daily_sample_size=size.daily_sample_size
    )
    frame = pd.read_parquet(directory / "frame.parquet")
    margins = [
        frame.groupby(["area", name], observed=True)["weight"]
        .sum()
        .rename_axis(["area", "level"])
        .reset_index(name="count")
        .assign(variable=name)
        for name in ("age", "sex", "education")
    ]
    pd.concat(margins).to_csv(directory / "margins.csv", index=False)

    levels = [f"type {index}" for index in range(size.extra_level_count)]
    frame = frame.merge(pd.DataFrame({"household": pd.Categorical(levels)}), how="cross")
    frame.assign(weight=frame["weight"] / len(levels)).to_parquet(directory / "frame.parquet")
    for path in directory.glob("respondents/*"):
        rows = pd.read_csv(path)
        rows.assign(household=electorate.rng.choice(levels, len(rows))).to_csv(path, index=False)
    profiles = electorate.profiles.drop(columns="past_vote")
    microdata = profiles.sample(50_000, replace=True, random_state=seed)
    microdata["household"] = electorate.rng.choice(levels, len(microdata))
    microdata.to_csv(directory / "microdata.csv", index=False)
    (directory / "built.toml").write_text(
        file.read_text().replace('frame = "frame.parquet"\n', "") + FRAME_STEPS
    )
    return file


def write_votes(path: Path, election_count: int, seed: int) -> None:
    """Write a table of nine parties' votes in each election, for `forecast allocate`."""
    votes = np.random.default_rng(seed).integers(1, 500_000, (election_count, 9))
    index = pd.MultiIndex.from_product(
        [range(election_count), list("ABCDEFGHI")], names=["election", "party"]
    )
    pd.DataFrame({"country": "FR", "votes": votes.ravel()}, index).to_csv(path)


def fill_archive(workspace: Workspace, day_count: int) -> None:
    """Copy the latest release to earlier days, until the archive has `day_count` days."""
    version = workspace.get_release()
    for days_back in range(1, day_count):
        as_of = get_end_of_day(version.day - timedelta(days_back))
        copy = version.model_copy(update={"as_of": as_of, "number": 1})
        if not workspace.read_record(copy.day).versions:
            directory = shutil.copytree(
                workspace.get_version_directory(version),
                workspace.get_version_directory(copy),
                copy_function=os.link,
            )
            path = directory / "run.json"
            record = json.loads(path.read_bytes()) | {"day": copy.day, "as_of": as_of}
            path.unlink()  # it is a hard link to the original
            path.write_text(json.dumps(record, default=str))
            workspace.write_record(DayRecord(day=copy.day, versions=[copy]))
