"""Winners, majorities and tipping points, from hand-written simulations."""

import numpy as np
import pandas as pd

from forecast.domain import NO_WINNER, SIMULATION_UNITS, Forecast, ForecastTables, RunRecord
from forecast.summaries.simulated_outcomes import SimulatedOutcomes

PARTIES = ["a", "b", "c"]


def create_outcomes(simulated_seats, sisters=(), majority_varies=False, **tables):
    record = RunRecord.model_construct(
        as_of=None,
        kind="plurality",
        majority=6,
        majority_varies=majority_varies,
        parties=dict.fromkeys(PARTIES),
    )
    tables["simulated_seats"] = pd.DataFrame(simulated_seats, columns=PARTIES)
    return SimulatedOutcomes(Forecast(record, ForecastTables(tables)), sisters)


def test_sisters_win_together_under_their_first_member():
    seats = [[6, 3, 2], [5, 3, 3], [5, 5, 0]]
    assert create_outcomes(seats).winners.tolist() == [0, NO_WINNER, NO_WINNER]
    assert create_outcomes(seats, [[1, 2]]).winners.tolist() == [0, 1, NO_WINNER]


def test_varying_majority_counts_unmodelled_seats():
    table = pd.DataFrame({"party": [*PARTIES, "Islands"], "seats": [5, 3, 2, 2]})
    outcomes = create_outcomes([[7, 2, 1], [7, 4, 3]], majority_varies=True, seats=table)
    assert outcomes.majorities.tolist() == [7, 9]
    assert outcomes.compute_majority_probability([0]) == 0.5


def test_tipping_point_is_the_contest_that_completes_the_majority():
    leader_shares = np.array([0.7, 0.5, 0.3, 0.4, 0.6, 0.5])  # two simulations of three contests
    shares = np.column_stack([leader_shares, 1 - leader_shares, 0 * leader_shares])
    outcomes = create_outcomes(
        [[0, 0, 0]] * 2,
        contests=pd.DataFrame({"seats": [4, 4, 3]}),
        candidates=pd.DataFrame({"can_win": [True] * 9}),
        simulated_areas=pd.DataFrame(shares * SIMULATION_UNITS),
    )
    assert outcomes.compute_tipping_probabilities([0]).tolist() == [0, 0.5, 0.5]


def test_tipping_point_counts_holdovers_and_independents_of_the_caucus():
    # Party a needs two of the three contests, and c sits with it in the second.
    shares = [[0.7, 0.3, 0], [0, 0.45, 0.55], [0.4, 0.6, 0]]
    outcomes = create_outcomes(
        [[0, 0, 0]],
        seats=pd.DataFrame({"party": PARTIES, "holdovers": [4, 4, 0]}),
        contests=pd.DataFrame({"seats": [1, 1, 1]}),
        candidates=pd.DataFrame({"can_win": True, "caucus": [*"abc", *"aba", *"abc"]}),
        simulated_areas=pd.DataFrame(np.array(shares) * SIMULATION_UNITS),
    )
    assert outcomes.compute_tipping_probabilities([0]).tolist() == [0, 1, 0]
