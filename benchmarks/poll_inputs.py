"""Synthetic elections whose only evidence is published polls, generated from a seed."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import InputSize
from forecast.runtime import PACKAGE_DIRECTORY
from forecast.scaffolding.demo.republic import (
    ELECTION_TEMPLATE,
    PARTIES,
    TRUE_SHARES,
    write_republic,
)
from forecast.scaffolding.demo.synthetic_polls import simulate_polls

LAWS_DIRECTORY = PACKAGE_DIRECTORY / "electoral_systems" / "laws"
AREA_COUNT_DIVISORS = {"plurality": 1, "levelling": 32, "mixed": 9, "ranked": 4}
"""By system. They reduce Britain's number of areas to Norway's, New Zealand's and Australia's."""
MIN_AREA_COUNT = 6
PAST_ELECTION_COUNT = 10


def write_poll_inputs(system: str, size: InputSize, seed: int, directory: Path) -> None:
    """Write the demo's republic under `system`. One poll in five covers a single area."""
    rng = np.random.default_rng(seed)
    area_count = max(size.area_count // AREA_COUNT_DIVISORS[system], MIN_AREA_COUNT)
    file, text = write_republic(directory, seed, area_count), ELECTION_TEMPLATE
    areas = pd.read_csv(directory / "areas.csv")
    polls = simulate_polls(TRUE_SHARES, PARTIES, rng, size.poll_count)
    polls["pollster"] += rng.integers(size.poll_count // 50 + 1, size=len(polls)).astype(str)
    polls["area"] = np.where(polls.index % 5 == 4, rng.choice(areas["area"], len(polls)), "")
    polls.to_csv(directory / "polls.csv", index=False)
    if system != "mixed":
        for path in (directory / "previous.csv", directory / "truth/results.csv"):
            list_votes = pd.read_csv(path).query("ballot == 'list'")
            list_votes.drop(columns="ballot").to_csv(path, index=False)
    if system == "levelling":
        areas.assign(seats=8).to_csv(directory / "areas.csv", index=False)
    if system == "ranked":
        rows = [(a, b, rng.uniform(1, 9)) for a in PARTIES for b in PARTIES if a != b]
        flows = pd.DataFrame(rows, columns=["from", "to", "share"])
        flows["share"] *= 100 / flows.groupby("from")["share"].transform("sum")
        flows.to_csv(directory / "flows.csv", index=False)
        text = text.replace("[tables]", '[tables]\ntransfers = "flows.csv"')
    (directory / "law.toml").write_text(_scale_law(system, area_count))
    law_setting = "" if system == "plurality" else 'law = "law.toml"'
    file.write_text(text.replace('law = "new_zealand"', law_setting))


def write_past_elections(size: InputSize, seed: int, directory: Path) -> None:
    """Write a directory of elections with their results, for `forecast backtest`."""
    for index in range(PAST_ELECTION_COUNT):
        write_poll_inputs("plurality", size, seed + index, directory / str(index))


def _scale_law(system: str, area_count: int) -> str:
    """Return the text of a bundled law, with a chamber size in proportion to `area_count`."""
    name, original_seats, seats = {
        "levelling": ("norway", 169, 9 * area_count),
        "mixed": ("new_zealand", 120, 12 * area_count // 7),
    }.get(system, ("australia", 0, 0))
    text = (LAWS_DIRECTORY / f"{name}.toml").read_text()
    return text.replace(f"seats = {original_seats}", f"seats = {seats}")
