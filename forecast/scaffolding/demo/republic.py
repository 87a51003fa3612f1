"""A synthetic mixed-member election, with published polls as its only evidence."""

from pathlib import Path

import numpy as np
import pandas as pd

from forecast.domain import normalize_shares, rake_to_totals
from forecast.scaffolding.demo.election_files import write_election_files
from forecast.scaffolding.demo.synthetic_geography import generate_geography
from forecast.scaffolding.demo.synthetic_polls import simulate_polls

PARTIES = ["Fern", "Workers", "Tideway", "Lantern", "Heritage", "Other"]
PREVIOUS_SHARES = np.array([0.09, 0.33, 0.02, 0.06, 0.46, 0.04])
TRUE_SHARES = np.array([0.08, 0.39, 0.02, 0.05, 0.42, 0.04])
CONSTITUENCY_VOTE_RATIOS = np.array([0.6, 1.15, 1, 0.5, 1.1, 1])
"""Each party's constituency vote relative to its list vote, before normalisation."""
ELECTION_TEMPLATE = """\
name = "General election in the Lake Republic"
fictional = true
polling_day = 2031-05-08

[parties]
Fern = "#3f9457"
Workers = "#cf4633"
Tideway = "#1b98a0"
Lantern = "#e0a526"
Heritage = "#2a6fb0"
Other = { name = "Others" }

[tables]
toplines = "polls.csv"
areas = "areas.csv"
previous = "previous.csv"
boundaries = "boundaries.geojson"

[system]
law = "new_zealand"
coalitions = { "Workers and Fern" = ["Workers", "Fern"], "Heritage and Lantern" = ["Heritage", "Lantern"] }
"""


def write_republic(directory: Path, seed: int, area_count: int = 70) -> Path:
    """Write the election to `directory` and return its election file.

    Lantern is at the threshold, and Tideway wins overhang seats.
    """
    rng = np.random.default_rng(seed)
    geography = generate_geography(area_count, rng)
    area_effects = np.outer(geography["log_density"], [0.3, 0.15, 0, 0, -0.2, 0])
    area_effects += rng.normal(0, 0.2, area_effects.shape)
    vote_ratios = np.tile(CONSTITUENCY_VOTE_RATIOS, (area_count, 1))
    vote_ratios[:4, PARTIES.index("Tideway")] = 30

    def simulate_result(national: np.ndarray) -> pd.DataFrame:
        local = normalize_shares(np.exp(area_effects + rng.normal(0, 0.06, area_effects.shape)))
        lists = rake_to_totals(local, national)
        ballots = {"list": lists, "constituency": normalize_shares(lists * vote_ratios)}
        tables = {
            ballot: pd.DataFrame(30_000 * shares, geography["area"], PARTIES).round()
            for ballot, shares in ballots.items()
        }
        return pd.concat(tables, names=["ballot"]).reset_index()

    tables = {
        "areas": geography.drop(columns="geometry"),
        "previous": simulate_result(PREVIOUS_SHARES),
        "polls": simulate_polls(TRUE_SHARES, PARTIES, rng),
        "truth/results": simulate_result(TRUE_SHARES),
    }
    return write_election_files(directory, ELECTION_TEMPLATE, tables, geography)
