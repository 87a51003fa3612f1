"""A synthetic election to one office in two rounds, with polls of the first round and of pairs."""

from pathlib import Path

import numpy as np
import pandas as pd

from forecast.scaffolding.demo.election_files import write_election_files
from forecast.scaffolding.demo.synthetic_polls import simulate_polls

CANDIDATES = ["Marsh", "Okafor", "Lindqvist", "Duarte", "Other"]
FIRST_ROUND_SHARES = np.array([0.33, 0.25, 0.22, 0.14, 0.06])
RUNOFF_SHARES = {("Marsh", "Okafor"): 0.45, ("Marsh", "Lindqvist"): 0.51}
"""The first candidate's true share, for each pair that is polled. The first pair meets."""
VOTE_COUNT = 4_000_000
ELECTION_TEMPLATE = """\
name = "Presidential election in the Lake Republic"
fictional = true
polling_day = 2031-05-08

[parties]
Marsh = "#2a6fb0"
Okafor = "#e0a526"
Lindqvist = "#cf4633"
Duarte = "#3f9457"
Other = { name = "Others" }

[tables]
toplines = "polls.csv"
runoff_polls = "runoff_polls.csv"
first_round = "first_round.csv"

[system]
kind = "two_round"
second_round = 2031-05-22
"""


def write_presidency(directory: Path, seed: int) -> Path:
    """Write the election to `directory` and return its election file.

    Marsh leads the first round and loses the run-off.
    """
    rng = np.random.default_rng(seed)
    runoff_polls = pd.concat(
        simulate_polls(np.array([share, 1 - share]), ["share_a", "share_b"], rng, 6).assign(
            candidate_a=first, candidate_b=second
        )
        for (first, second), share in RUNOFF_SHARES.items()
    )
    finalists, share = next(iter(RUNOFF_SHARES.items()))
    first_round, runoff = (
        pd.DataFrame({"party": names, "votes": (VOTE_COUNT * shares).round().astype(int)})
        for names, shares in [
            (CANDIDATES, FIRST_ROUND_SHARES),
            (list(finalists), np.array([share, 1 - share])),
        ]
    )
    tables = {
        "polls": simulate_polls(FIRST_ROUND_SHARES, CANDIDATES, rng),
        "runoff_polls": runoff_polls,
        "first_round": first_round,
        "truth/results": pd.concat([first_round.assign(round=1), runoff.assign(round=2)]),
    }
    return write_election_files(directory, ELECTION_TEMPLATE, tables)
