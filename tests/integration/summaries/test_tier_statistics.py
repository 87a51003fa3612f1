"""What a forecast reports under a law with a national threshold or an upper tier."""

import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.domain import Areas, Ballot, Election, build_candidates
from forecast.electoral_systems.election_count import (
    allocate_election_seats,
    build_systems,
    count_result_seats,
)
from forecast.electoral_systems.loading import load_election_config, load_system_inputs
from tests.support.seat_summaries import build_votes, summarize_votes

LIST_VOTES = [[600, 360, 40, 0]] * 2
WON_BY_C, WON_BY_A = [[1, 0, 2, 0]] * 2, [[2, 0, 1, 0]] * 2
STATISTICS = ["threshold_probability", "mean_local", "overhang_probability"]
POOLED_INDEX = 3


def build_election(tmp_path, law, seats=1, system="", **ballot_fields):
    """Two areas, three parties and the pooled party. `law` is a name, or the text of a file."""
    if "\n" in law:
        (tmp_path / "law.toml").write_text(f'name = "L"\n{law}')
        law = "law.toml"
    (tmp_path / "e.toml").write_text(
        f'name = "T"\nparties = ["a", "b", "c"]\n[tables]\ntoplines = "t.csv"\n'
        f'[system]\nlaw = "{law}"\n{system}'
    )
    config = load_election_config(tmp_path / "e.toml")
    table = pd.DataFrame({"name": ["X", "Y"]} | ({"seats": seats} if seats else {}), ["x", "y"])
    ballot = Ballot.create(Areas(table), build_candidates(config), **ballot_fields)
    return config, Election.from_ballots(config, dict.fromkeys(config.system.ballot_ids, ballot))


def allocate_tiers(config, election, *ballots):
    """The allocation by tier. Unlike the table `seats`, it includes the pooled party."""
    election = build_systems(config, election, load_system_inputs(config))
    votes = {race.id: build_votes(election, *ballots) for race in election.races}
    (allocation,) = allocate_election_seats(election, votes, np.random.default_rng(0))
    return allocation.tiers


def get_statistics(tables):
    return tables["seats"].filter(STATISTICS).to_dict("list")


def test_threshold_and_overhang_probabilities_are_means_over_simulations(tmp_path):
    law = 'system = "mixed"\n[default]\nformula = "sainte_lague"\n[default.upper_tier]\n'
    law += 'seats = 25\nthreshold = 5\nlifted_by_wins = 1\nexcess = "overhang"'
    ballots = [LIST_VOTES, LIST_VOTES], [WON_BY_C, WON_BY_A]
    tables = summarize_votes(*build_election(tmp_path, law), *ballots).build_tables()
    assert tables["simulated_seats"].to_numpy().tolist() == [[15, 9, 2, 0], [16, 9, 0, 0]]
    assert get_statistics(tables) == {
        "threshold_probability": [1, 1, 0.5],
        "mean_local": [1, 0, 1],
        "overhang_probability": [0, 0, 0.5],
    }
    tiers = allocate_tiers(*build_election(tmp_path, law), *ballots)
    assert tiers.is_qualified[POOLED_INDEX].tolist() == [False, False]
    assert tiers.local.sum(axis=0)[POOLED_INDEX].tolist() == [0, 0]
    assert tiers.overhang[POOLED_INDEX].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("keys", "seats", "expected"),
    [
        ("threshold = 5", 5, {}),
        ("national_threshold = 5", 5, {"threshold_probability": [1, 1, 0.5]}),
        ("threshold = 5\nseats = 10", None, {"threshold_probability": [1, 1, 0.5]}),
    ],
)
def test_only_a_national_threshold_has_a_probability(tmp_path, keys, seats, expected):
    config, election = build_election(tmp_path, f"[default]\n{keys}", seats)
    votes = [LIST_VOTES, [[500, 300, 50, 150]] * 2]
    assert get_statistics(summarize_votes(config, election, votes).build_tables()) == expected
    if expected:  # The pooled party does not qualify, even with 15% of the votes.
        is_qualified = allocate_tiers(config, election, votes).is_qualified
        assert is_qualified[POOLED_INDEX].tolist() == [False, False]


def test_area_seats_accumulate_over_batches_with_different_maxima(tmp_path):
    config, election = build_election(tmp_path, "[default]\nthreshold = 5", seats=3)
    summary = summarize_votes(config, election, [LIST_VOTES] * 3)  # a 2 and b 1, in both areas.
    election = build_systems(config, election, load_system_inputs(config))
    votes = {"main": build_votes(election, [[[900, 60, 40, 0], [400, 300, 300, 0]]])}
    summary.add_batch(votes, allocate_election_seats(election, votes, np.random.default_rng(0)))
    assert summary.build_tables()["area_seats"].to_numpy().tolist() == [
        ["x", "a", 2.25, 2, 3, 1],
        ["x", "b", 0.75, 0, 1, 0.75],
        ["y", "a", 1.75, 1, 2, 1],
        ["y", "b", 1, 1, 1, 1],
        ["y", "c", 0.25, 0, 1, 0.25],
    ]


def test_winner_with_the_lower_share_is_unseated(tmp_path):
    law = 'system = "mixed"\n[default.upper_tier]\nseats = 3\nexcess = "unseated"'
    # a wins both areas twice. Its list earns one seat in the first simulation, and two in the second.
    list_votes = [[[360, 600, 40, 0]] * 2, LIST_VOTES]
    local_votes = [[[5, 4, 1, 0], [7, 2, 1, 0]]] * 2
    tables = summarize_votes(*build_election(tmp_path, law), list_votes, local_votes).build_tables()
    rows = tables["area_seats"][["area", "party", "seat_probability"]]
    assert rows.to_numpy().tolist() == [["x", "a", 0.5], ["y", "a", 1]]


def test_real_result_is_capped_by_list_lengths(tmp_path):
    lengths = np.array([[10, np.inf, np.inf, 0], [30, np.inf, np.inf, 0]])
    config, election = build_election(tmp_path, "new_zealand", list_lengths=lengths)
    votes = build_votes(election, [LIST_VOTES], [WON_BY_A])
    seats = count_result_seats(config, election, load_system_inputs(config), votes)
    assert seats.tolist() == [32, 45, 0, 0]  # The other 43 of a's 75 seats stay vacant.


def test_previous_seats_use_previous_winners_and_ignore_current_list_lengths(tmp_path):
    config, election = build_election(
        tmp_path,
        "new_zealand",
        list_lengths=np.ones((2, 4)),
        previous_votes=np.array(LIST_VOTES, float),
        previous_winners=np.array([2, 0]),
    )
    contests = build_systems(config, election, load_system_inputs(config)).contests
    assert contests.previous_seats.tolist() == [72, 43, 5, 0]


@pytest.mark.parametrize(
    ("law", "options", "message"),
    [
        ("norway", {"seats": None}, "a column 'seats'"),
        ("norway", {"seats": 100}, "has 200, but the law gives it only 169"),
        ("scotland", {}, "a column 'region'"),
        ("sweden", {"system": 'kind = "lists"'}, "is for 'levelling'"),
    ],
)
def test_tables_that_conflict_with_the_law_are_rejected(tmp_path, law, options, message):
    config, election = build_election(tmp_path, law, **options)
    with pytest.raises(InputError, match=message):
        build_systems(config, election, load_system_inputs(config))
