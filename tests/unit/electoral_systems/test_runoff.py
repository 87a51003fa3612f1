"""Single seats in two rounds: the law and the transfers, against cases worked by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forecast.config import load_hyperparameters, load_law
from forecast.domain.first_round import FirstRound
from forecast.electoral_systems.components.runoff_simulation import RunoffSimulator
from forecast.electoral_systems.components.second_round import (
    SecondRoundModel,
    build_alliances,
    infer_alliances,
)
from forecast.electoral_systems.official_count import allocate
from forecast.errors import InputError

STATUSES = {"W": "elected", "Q": "qualified", "X": "withdrew", "-": "eliminated"}


def count_seat(directory, votes, electorate=1_000, **columns):
    """Count one seat whose candidates all belong to one party."""
    names = ["Ash", "Brook", "Crane", "Dale", "Frost"][: len(votes)]
    rows = pd.DataFrame({"area": "a", "party": "red", "candidate": names, "votes": votes} | columns)
    rows.to_csv(directory / "votes.csv", index=False)
    (directory / "areas.csv").write_text(f"area,electorate\na,{electorate}")
    return allocate(directory / "votes.csv", "france", areas=directory / "areas.csv")


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        pytest.param([250, 149, 60], "W--", id="majority with exactly a quarter of the electors"),
        pytest.param([249, 110, 60], "QQ-", id="majority with under a quarter of the electors"),
        pytest.param([300, 190, 110], "QQ-", id="exactly half of the votes"),
        pytest.param([210, 160, 125, 124], "QQQ-", id="exactly an eighth of the electors"),
        pytest.param([200, 170, 140, 130, 20], "QQQQ-", id="four qualifiers"),
        pytest.param([90, 70, 55], "QQ-", id="nobody has an eighth"),
        pytest.param([150, 95, 95, 30], "QQQ-", id="tie for second place"),
        pytest.param([200, 0], "Q-", id="unopposed with under a quarter"),
    ],
)
def test_first_round_statuses(tmp_path, votes, expected):
    counted = count_seat(tmp_path, votes)
    assert counted["status"].tolist() == [STATUSES[code] for code in expected]
    assert counted["seats"].tolist() == [int(code == "W") for code in expected]


def test_second_round_is_won_by_plurality(tmp_path):
    counted = count_seat(tmp_path, [200, 170, 140, 210, 230], round=[1, 1, 1, 2, 2])
    assert counted["seats"].tolist() == [0, 0, 0, 0, 1]


def test_allocation_requires_the_electorate(tmp_path):
    (tmp_path / "votes.csv").write_text("area,party,votes\na,red,300\na,blue,170")
    with pytest.raises(InputError, match="columns area and electorate"):
        allocate(tmp_path / "votes.csv", "france")


def build_first_round(*seats):
    """Each seat is a list of (party index, votes, status code)."""
    rows = [
        (area, party, "", votes, STATUSES[code])
        for area, seat in enumerate(seats)
        for party, votes, code in seat
    ]
    table = pd.DataFrame(rows, columns=["area", "party", "name", "votes", "status"])
    return FirstRound(table, (len(seats), 3))


def build_model(area_count=1):
    """Transfers are 3 to the same party, 1 to any other and 1 to nobody."""
    return SecondRoundModel(1 + 2 * np.eye(3), np.ones(3), np.ones((3, area_count)), 0)


def test_votes_of_eliminated_and_withdrawn_candidates_are_transferred():
    seat = [(0, 300, "Q"), (1, 280, "Q"), (2, 150, "X"), (1, 100, "-")]
    leading, _ = build_model().predict_votes(build_first_round(seat))
    np.testing.assert_allclose(leading, [[300 + 50 + 20, 280 + 50 + 60, 0]])


def test_finalists_of_one_party_divide_its_votes():
    seat = [(0, 300, "Q"), (1, 280, "Q"), (1, 200, "Q"), (2, 80, "-")]
    leading, totals = build_model().predict_votes(build_first_round(seat))
    np.testing.assert_allclose([leading[0], totals[0]], [[320, 300, 0], [320, 520, 0]])


def test_only_mutual_withdrawals_imply_an_alliance():
    one_way = [[(2, 300, "Q"), (0, 250, "Q"), (1, 200, "X")]] * 15
    other_way = [[(2, 300, "Q"), (1, 250, "Q"), (0, 200, "X")]] * 5
    assert not infer_alliances(build_first_round(*one_way)).any()
    expected = 5 / (5 + 5) * build_alliances(3, [[0, 1]])
    np.testing.assert_allclose(infer_alliances(build_first_round(*one_way, *other_way)), expected)


@pytest.mark.parametrize(
    ("shares", "counts", "allies", "winner", "expected"),
    [
        pytest.param([55, 30, 15], [1, 1, 1], [], 0, "W--", id="outright"),
        pytest.param([55, 30, 15], [2, 1, 1], [], 0, "QQ-", id="majority of two candidates"),
        pytest.param([40, 34, 26], [1, 1, 1], [], 0, "QQQ", id="three finalists"),
        pytest.param([40, 34, 26], [3, 1, 1], [], 1, "-QQ", id="largest party divided"),
        pytest.param([40, 34, 26], [1, 1, 1], [[1, 2]], 1, "QQX", id="withdrawal for an ally"),
    ],
)
def test_simulation_without_errors(shares, counts, allies, winner, expected):
    """Turnout is 60%, so 20.8% qualifies. Each minor candidate has 0.6 of its leader's votes."""
    errors = dict.fromkeys(["minor_candidate_sd", "shared_sd", "area_sd"], 0)
    changes = errors | {"minor_candidate_odds": 0.6, "withdrawal_rate": 1e-9}
    alliances = build_alliances(3, allies)
    simulator = RunoffSimulator(
        load_law("france").get_rule("").runoff,
        replace(build_model(), weights=build_model().weights + 2 * alliances),
        load_hyperparameters().seat_runoffs.model_copy(update=changes),
        np.array(counts)[:, None],
        alliances,
    )
    votes, rng = np.tile(np.float32(shares)[:, None, None] / 100, 9), np.random.default_rng(1)
    outcomes = simulator.simulate_rounds(
        votes, np.full((1, 9), 0.6), votes[:, 0], np.ones((3, 1), bool), rng
    )
    assert (outcomes.winners == winner).all()
    assert outcomes.probabilities[:, 0].tolist() == [
        [float(code in codes) for code in expected] for codes in ("W", "QX", "Q")
    ]
