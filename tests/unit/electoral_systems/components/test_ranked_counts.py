"""Instant runoff in single-member contests, and the single transferable vote."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from forecast.domain import Transfers
from forecast.electoral_systems.components.instant_runoff import count_instant_runoff
from forecast.electoral_systems.components.transfer_flows import FlowError, TransferFlows
from forecast.electoral_systems.components.transferable_vote import (
    count_transferable_vote,
    estimate_candidate_counts,
)
from tests.support import reference_ranked_counts

UNKNOWN = np.inf


def build_flows(table, groups):
    shares = pd.DataFrame.from_dict(table, orient="index").fillna(0.0)
    return TransferFlows.from_groups(list(groups), Transfers(Path("flows.csv"), shares))


def run_instant_runoff(
    votes, table, groups="abcd", ineligible=(), simulation_count=1, error=None, contests=1
):
    rng, flows = np.random.default_rng(1), build_flows(table, groups[: len(votes)])
    flows = flows.sample_errors(error, simulation_count, rng) if error else flows
    eligible = np.tile(~np.isin(range(len(votes)), ineligible), (contests, 1))
    return count_instant_runoff(
        np.tile(np.array(votes, float), (simulation_count, contests, 1)), eligible, flows, rng
    )


def run_transferable_vote(votes, seat_count, lengths, table, simulation_count=1):
    flows, rng = build_flows(table, "abcd"[: len(votes)]), np.random.default_rng(1)
    seats = count_transferable_vote(
        np.tile(votes, (simulation_count, 1)).T, seat_count, np.c_[lengths], flows, rng
    )
    return seats.mean(axis=1).tolist()


def test_third_placed_candidate_wins_on_transfers():
    # d's 12 lift c to 32, past b on 28. Then c takes 21 of b's 28.
    final = run_instant_runoff(
        [40, 26, 22, 12], {"d": {"b": 1 / 6, "c": 5 / 6}, "b": {"a": 0.25, "c": 0.75}}
    )
    assert final.votes.ravel() == pytest.approx([47, 0, 53, 0]) and final.winners.item() == 2


def test_flow_is_renormalized_over_continuing_groups_and_split_within_each():
    # With no z standing, x gets 3/4 of the 8, which is 3 each. Then the second x gives all to y.
    table = {"w": {"x": 0.3, "y": 0.1, "z": 0.6}, "x": {"y": 1}}
    assert run_instant_runoff([40, 20, 32, 8], table, "xxyw").votes.ravel() == pytest.approx(
        [43, 0, 57, 0]
    )


def test_exhausted_ballots_leave_the_count():
    final = run_instant_runoff([45, 35, 20], {"c": {"a": 0.1, "b": 0.4, "exhausted": 0.5}})
    assert final.votes.ravel() == pytest.approx([47, 43, 0])


def test_ballots_without_a_destination_are_split_equally():
    assert run_instant_runoff([45, 35, 20], {"c": {"z": 1}}).votes.ravel() == pytest.approx(
        [55, 45, 0]
    )


@pytest.mark.parametrize("votes", [[50, 50, 0], [30, 30, 40]], ids=["for first", "for last"])
def test_tie_is_broken_uniformly(votes):
    winners = run_instant_runoff(
        votes, {"a": {"b": 1}, "b": {"a": 1}}, simulation_count=2_000
    ).winners.ravel()
    assert np.bincount(winners, minlength=3) / 2_000 == pytest.approx([0.5, 0.5, 0], abs=0.04)


def test_ineligible_candidate_is_excluded_first():
    table = {"c": {"a": 0.25, "b": 0.75}}
    assert run_instant_runoff([32, 28, 40], table, ineligible=[2]).votes.ravel() == pytest.approx(
        [42, 58, 0]
    )
    assert run_instant_runoff([40, 0, 60], table, ineligible=[2]).votes.ravel() == pytest.approx(
        [100, 0, 0]
    )


@pytest.mark.parametrize(("shared", "local", "correlation"), [(5, 0, 1), (0, 5, 0), (3, 4, 0.36)])
def test_flow_errors_have_the_stated_sd_and_correlation(shared, local, correlation):
    table, error = {"c": {"a": 0.5, "b": 0.5}}, FlowError(shared=shared, local=local)
    final = run_instant_runoff(
        [200, 200, 100], table, simulation_count=5_000, error=error, contests=20
    )
    flow = final.votes[..., 0] - 200
    assert flow.mean() == pytest.approx(50, abs=0.3) and flow.std() == pytest.approx(5, rel=0.04)
    assert np.corrcoef(flow[:, 0], flow[:, -1])[0, 1] == pytest.approx(correlation, abs=0.05)


@pytest.mark.parametrize(("to", "seats"), [("b", [1, 1, 0]), ("c", [1, 0, 1])])
def test_surplus_of_an_exhausted_list_follows_the_flows(to, seats):
    # The quota is 334, and a's only candidate has 366 to spare.
    assert run_transferable_vote([700, 160, 140], 2, [1, 1, 1], {"a": {to: 1}}) == seats


def test_party_keeps_its_votes_while_it_has_a_continuing_candidate():
    # Four candidates on 175 become three on 233, who all outlast b's 160.
    table = {"a": {"b": 1}, "c": {"exhausted": 1}}
    assert run_transferable_vote([700, 160, 140], 3, [4, 1, 1], table) == [3, 0, 0]


def test_transfers_win_a_seat_that_dhondt_would_not_give():
    # D'Hondt gives a both, as 250 beats 220. Here b reaches 220 + 120 + 160, and a loses one.
    table = {"c": {"b": 1}, "d": {"b": 1}}
    assert run_transferable_vote([500, 220, 160, 120], 2, [2, 1, 1, 0], table) == [1, 1, 0, 0]


def test_last_seat_tie_is_random_and_list_lengths_cap_seats():
    table = {"a": {"exhausted": 1}}
    tied = run_transferable_vote([600, 200, 200], 2, [1, 1, 1], table, simulation_count=2_000)
    assert tied == pytest.approx([1, 0.5, 0.5], abs=0.04)
    assert run_transferable_vote([600, 200, 200], 4, [2, 1, 0], table) == [2, 1, 0]


def test_tie_for_exclusion_is_decided_by_the_earlier_round():
    # d's 20 bring c level with b on 120. c had fewer before, so c is excluded and elects b.
    table = {"d": {"c": 1}, "c": {"b": 1}, "b": {"c": 1}}
    seats = run_transferable_vote([200, 120, 100, 20], 1, [1] * 4, table, simulation_count=50)
    assert seats == [0, 1, 0, 0]


def test_unknown_list_length_is_whole_quotas_plus_one():
    votes = np.array([[58, 31, 11, 0], [10, 5, 85, 0]]).T
    lengths = np.c_[[UNKNOWN, UNKNOWN, 1, UNKNOWN]]
    assert estimate_candidate_counts(votes, 4, lengths).T.tolist() == [[3, 2, 1, 0], [4, 4, 1, 0]]


def sample_election(seed, contests):
    """Parties in groups, flows with gaps, and contests in which not all stand."""
    rng = np.random.default_rng(seed)
    parties, names = rng.integers(3, 9), list("vwxyz")
    groups = rng.choice(names, parties).tolist()
    targets = names + ["exhausted"] * (seed % 2)
    table = {name: {to: rng.random() for to in targets if rng.random() < 0.7} for name in names}
    votes = 1e6 * rng.gamma(1.5, size=(contests, parties))
    votes[:, 2:] *= rng.random((contests, parties - 2)) < 0.7
    return rng, groups, table, votes


@pytest.mark.parametrize("seed", range(20))
def test_instant_runoff_matches_the_reference(seed, monkeypatch):
    monkeypatch.setattr("forecast.electoral_systems.components.instant_runoff.CHUNK_SIZE", 300)
    rng, groups, table, votes = sample_election(seed, 100)
    eligible = np.ones((10, len(groups)), bool)
    eligible[::2, -1] = False
    final = count_instant_runoff(
        votes.reshape(10, 10, -1), eligible, build_flows(table, groups), rng
    )
    for index, first in enumerate(votes):
        ineligible = np.flatnonzero(~eligible[index % 10])
        expected = reference_ranked_counts.count_instant_runoff(
            dict(enumerate(first)), groups, table, ineligible
        )
        cell = divmod(index, 10)
        assert final.votes[cell] == pytest.approx([expected.get(p, 0) for p in range(len(groups))])
        assert final.winners[cell] == max(expected, key=expected.get)


@pytest.mark.parametrize("seed", range(20))
def test_transferable_vote_matches_the_reference(seed, monkeypatch):
    monkeypatch.setattr("forecast.electoral_systems.components.transferable_vote.CHUNK_SIZE", 300)
    rng, groups, table, votes = sample_election(seed, 100)
    seat_count, lengths = rng.integers(1, 8), rng.integers(0, 5, len(groups))
    seats = count_transferable_vote(
        votes.T, seat_count, lengths[:, None], build_flows(table, groups), rng
    )
    for first, actual in zip(votes, seats.T, strict=True):
        expected = reference_ranked_counts.count_transferable_vote(
            dict(enumerate(first)), lengths, seat_count, groups, table
        )
        assert actual.tolist() == [expected[party] for party in range(len(groups))]


def test_rounding_error_in_the_total_awards_no_extra_seat():
    rng = np.random.default_rng(1)
    votes, flows = 1e7 * rng.dirichlet([30, 2, 2], 2_000).T, build_flows({"a": {"b": 1}}, "abc")
    seats = count_transferable_vote(votes, 3, np.c_[[4, 0, 0]], flows, rng)
    assert (seats.sum(axis=0) == 3).all()
