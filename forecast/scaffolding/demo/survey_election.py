"""A synthetic plurality election, with daily survey respondents and a post-stratification frame."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.scaffolding.demo.election_files import write_election_files
from forecast.scaffolding.demo.synthetic_electorate import PARTIES, SyntheticElectorate

LAST_DAY = date(2031, 5, 6)
ELECTION_TEMPLATE = """\
name = "General election in Averland"
fictional = true
polling_day = 2031-05-08

[parties]
harbour = { name = "Harbour", colour = "#2a6fb0" }
union = { name = "Union", colour = "#cf4633" }
meadow = { name = "Meadow", colour = "#3f9457" }
isles = { name = "Coast First", colour = "#e0a526" }
other = { name = "Others" }

[tables]
respondents = "respondents/{date}.csv"
frame = "frame.parquet"
areas = "areas.csv"
previous = "previous.csv"
candidates = "candidates.csv"
turnout = "turnout.csv"
boundaries = "boundaries.geojson"
places = "places.csv"

[model]
ordered.education = ["school", "college", "degree"]

[system]
coalitions = { "Union with Meadow" = ["union", "meadow"] }
"""


def write_survey_election(
    electorate: SyntheticElectorate,
    directory: Path,
    day_count: int = 7,
    daily_sample_size: int = 1_500,
) -> Path:
    """Write `day_count` days of respondents up to `LAST_DAY`, and return the election file."""
    geography = electorate.geography
    area, party = np.nonzero(electorate.standing)
    candidates = pd.DataFrame(
        {"area": geography["area"].to_numpy()[area], "party": np.array(PARTIES)[party]}
    )
    postcodes = [
        f"{name[:2].upper()}{n + 1} {n % 9 + 1}AV" for n, name in enumerate(geography["name"])
    ]
    tables = {
        "truth/results": candidates.assign(
            votes=electorate.compute_votes()[area, party].round().astype(int)
        ),
        "areas": geography.drop(columns="geometry"),
        "candidates": candidates,
        "previous": candidates.assign(
            votes=electorate.previous_votes[area, party].round().astype(int)
        ),
        "turnout": electorate.sample_turnout_survey(4_000),
        "places": pd.DataFrame({"place": postcodes, "area": geography["area"]}),
    }
    for days_before in range(day_count):
        day = LAST_DAY - timedelta(days_before)
        answers = electorate.sample_respondents(daily_sample_size, days_before).assign(date=day)
        answers.insert(
            0,
            "id",
            electorate.rng.choice(200 * daily_sample_size, daily_sample_size, replace=False) + 1,
        )
        tables[f"respondents/{day}"] = answers
    file = write_election_files(directory, ELECTION_TEMPLATE, tables, geography)
    cells = np.nonzero(electorate.electors)
    frame = electorate.describe_cells(*cells).assign(weight=electorate.electors[cells])
    frame.to_parquet(directory / "frame.parquet")
    return file
