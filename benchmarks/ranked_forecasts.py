"""Score forecasts of Australian elections: python -m benchmarks.ranked_forecasts DATA.

Each has the parties of examples/au2019, and the previous election's votes and flows. In place of
polls, the forecast and uniform swing both get the true national shares of the polled parties.
"""

import sys
import tomllib
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from forecast import Project

EXAMPLE = Path(__file__).parents[1] / "examples/au2019/election.toml"
POLLING_DAYS = [date(2019, 5, 18), date(2022, 5, 21), date(2025, 5, 3)]
POLL_COLUMNS = {"alp": "alp", "coalition": "Coalition", "green": "grn", "one_nation": "on"}
NAMED_PARTIES = ["alp", "lp", "lnp", "np", "grn", "on"]
PARTY_RECODES = {"clp": "np", "ldp": "other", "ltp": "other"}
POLL_COUNT = 5
TABLES = ("toplines", "transfers", "areas", "previous", "candidates", "results")


def write_election(data: Path, polling_day: date, directory: Path) -> Project:
    """Write the inputs for the divisions that both elections have, and their `winners.csv`."""
    text = EXAMPLE.read_text()
    renamed = tomllib.loads(text)["tables"]["previous"]["recode"]["area"]
    old, new = (data / f"systems/au{polling_day.year - offset}" for offset in (3, 0))
    files = {
        "previous": old / "votes.csv",
        "results": new / "votes.csv",
        "areas": new / "areas.csv",
        "winners": new / "winners.csv",
    }
    tables = {
        name: pd.read_csv(file).replace({"area": renamed, "party": PARTY_RECODES})
        for name, file in files.items()
    }
    areas = set(tables["previous"]["area"]) & set(tables["areas"]["area"])
    tables = {name: table[table["area"].isin(areas)] for name, table in tables.items()}
    totals = tables["results"].groupby("group")["votes"].sum()
    shares = (100 * totals / totals.sum())[list(POLL_COLUMNS)].rename(POLL_COLUMNS)
    polls = {
        "pollster": [f"Firm {i}" for i in range(POLL_COUNT)],
        "end": polling_day - timedelta(2),
    }
    tables["toplines"] = pd.DataFrame(polls | shares.to_dict()).assign(sample_size=2_000)
    tables["candidates"] = tables["results"][["area", "party"]].query("party in @NAMED_PARTIES")
    tables["transfers"] = pd.read_csv(old / "transfers.csv")
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.csv", index=False)

    lines = [
        f'name = "Australia"\npolling_day = {polling_day}',
        *(f'tables.{name} = "{name}.csv"' for name in TABLES),
        text[text.index("[parties]") : text.index("[tables]")],
        text[text.index("[system]") : text.index("unmodelled")],
    ]
    (directory / "election.toml").write_text("\n".join(lines))
    return Project(directory / "election.toml", directory / "workspace")


def score_election(data: Path, polling_day: date) -> str:
    """Describe the winners that each method calls, and the pooled party's seats."""
    with TemporaryDirectory() as name:
        project = write_election(data, polling_day, directory := Path(name))
        backtest = project.backtest(
            day=polling_day - timedelta(1), winners=directory / "winners.csv"
        )
    scores = backtest.scores.query("measure == 'winners'").set_index("method")
    expected = backtest.forecast.seats.set_index("party")["mean"]
    return (
        f"{polling_day.year}\n{scores[['areas', 'called', 'brier']].round(3)}\n"
        f"Others: {expected['other']:.1f} seats expected, {backtest.actual.seats['other']} won"
    )


if __name__ == "__main__":
    for day in POLLING_DAYS:
        print(score_election(Path(sys.argv[1]), day))
