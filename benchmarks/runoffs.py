"""Time both rounds of single seats under the law `france`, for `benchmarks.allocation`.

votelib has no thresholds of the electorate and no model of a second round, so it is not compared.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.timing import time_call
from forecast.config import load_hyperparameters, load_law
from forecast.domain import Areas, Ballot, Contests, VoteSimulations, build_plain_candidates
from forecast.electoral_systems.components.runoff_simulation import RunoffSimulator
from forecast.electoral_systems.components.second_round import SecondRoundModel
from forecast.electoral_systems.runoff import FirstRoundSystem
from forecast.models.simulation import TARGET_BATCH_VALUE_COUNT

SIMULATION_COUNT, AREA_COUNT = 100_000, 577
SHARES = np.array([0.26, 0.26, 0.19, 0.13, 0.04, 0.04, 0.08])


def time_runoff_counts(rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Votes have the batch size and the memory layout of a forecast's."""
    candidates = build_plain_candidates(map(str, range(len(SHARES))), len(SHARES) - 1)
    ballot = Ballot.create(Areas(pd.DataFrame({"name": [""] * AREA_COUNT})), candidates)
    parameters, alliances = load_hyperparameters().seat_runoffs, np.zeros((len(SHARES),) * 2)
    simulator = RunoffSimulator(
        load_law("france").get_rule("").runoff,
        SecondRoundModel.create(ballot, alliances, None, parameters),
        parameters,
        rng.integers(1, 4, ballot.standing.T.shape),
        alliances,
    )
    electorates, turnout = np.full(AREA_COUNT, 80_000), np.full(AREA_COUNT, 0.5)
    contests = Contests.from_eligibility(ballot.standing)
    system = FirstRoundSystem(contests, simulator, electorates, turnout)
    batch_size = TARGET_BATCH_VALUE_COUNT // ballot.standing.size
    shares = rng.dirichlet(30 * SHARES, (batch_size, AREA_COUNT))
    votes = VoteSimulations({ballot.id: np.asfortranarray(40_000 * shares, np.float32)})
    seconds = sum(
        time_call(lambda: system.allocate_seats(votes, rng))[0]
        for _ in range(math.ceil(SIMULATION_COUNT / batch_size))
    )
    yield {"two rounds": "france", "seconds for 100,000": seconds}
