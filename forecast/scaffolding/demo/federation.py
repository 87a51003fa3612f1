"""A synthetic party-list election in several countries, with published polls as its only evidence."""

from pathlib import Path

import numpy as np
import pandas as pd

from forecast.scaffolding.demo.election_files import write_election_files
from forecast.scaffolding.demo.synthetic_geography import generate_geography
from forecast.scaffolding.demo.synthetic_polls import simulate_polls

GROUPS = {
    "Workers": "#cf4633",
    "Growers": "#3f9457",
    "Liberals": "#e0a526",
    "Heritage": "#2a6fb0",
    "Free": "#7d55a3",
}
RULES = [
    'formula = "dhondt"\nthreshold = 5',
    'formula = "sainte_lague"\nfirst_divisor = 1.4\nthreshold = 4',
    'formula = "largest_remainder"\nthreshold = 3',
    'formula = "dhondt"',
]
ELECTION_TEMPLATE = """\
name = "Assembly of the Sound States"
fictional = true
polling_day = 2031-05-08

[parties]
{parties}

[tables]
polls = "polls"
lists = "lists.csv"
constituencies = "constituencies.csv"
previous = "previous.csv"
boundaries = "boundaries.geojson"

[system]
law = "law.toml"
coalitions = {{ "Workers and Growers" = ["Workers", "Growers"], "Heritage and Liberals" = ["Heritage", "Liberals"] }}
"""


def write_federation(directory: Path, seed: int, country_count: int = 9) -> Path:
    """Write the election to `directory` and return its election file. The last country has no polls."""
    rng = np.random.default_rng(seed)
    geography = generate_geography(country_count, rng)
    tables = {}
    law, constituencies, lists = ['name = "The Sound Treaty"'], [], []
    for index, (code, name) in enumerate(zip(geography["area"], geography["name"], strict=True)):
        seats, is_polled = int(rng.integers(8, 45)), index < country_count - 1
        law.append(
            f'[countries.{code}]\nname = "{name}"\nseats = {seats}\n{RULES[index % len(RULES)]}'
        )
        previous_shares = rng.dirichlet([9, 4, 5, 10, 3, 1])
        true_shares = rng.dirichlet(120 * previous_shares)
        keys = {"country": code, "constituency": "national", "poll_file": code if is_polled else ""}
        constituencies.append(keys | {"seats": seats})
        lists.append(
            pd.DataFrame({"group": list(GROUPS), **keys}).assign(
                list=[f"{name} {group}" for group in GROUPS],
                poll_columns=list(GROUPS),
                share_pct=100 * previous_shares[:-1],
                true_pct=100 * true_shares[:-1],
            )
        )
        if is_polled:
            tables[f"polls/{code}"] = simulate_polls(true_shares, [*GROUPS, "Other"], rng)
    rows = pd.concat(lists).round(2)
    tables |= {
        "constituencies": pd.DataFrame(constituencies),
        "lists": rows[["country", "poll_file", "list", "poll_columns", "group"]],
        "previous": rows[["country", "constituency", "list", "share_pct"]],
        "truth/results": rows[["country", "list"]].assign(share_pct=rows["true_pct"]),
    }
    parties = "\n".join(f'{group} = "{colour}"' for group, colour in GROUPS.items())
    file = write_election_files(
        directory, ELECTION_TEMPLATE.format(parties=parties), tables, geography
    )
    (directory / "law.toml").write_text("\n\n".join(law) + "\n")
    return file
