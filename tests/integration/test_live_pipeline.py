"""Properties of a live forecast at every stage of the count, under every system."""

from functools import cache

import numpy as np
import pytest

from tests.support.live_counts import (
    build_baseline,
    build_counts,
    compute_valid_forecast,
    generate_final_votes,
    get_local_count,
    get_seats,
)
from tests.support.random_elections import generate_election

WINNER_SYSTEMS = ["electoral_college", "ranked", "mixed", "runoff", "races"]
MIXED_FRACTIONS = [1, 0.3, 0, 0.95]


@pytest.fixture(scope="module")
def get_baseline(tmp_path_factory):
    return cache(
        lambda name: build_baseline(generate_election(name, 1), tmp_path_factory.mktemp("case"))
    )


@pytest.mark.parametrize("name", ["electoral_college", "referendum"])
def test_full_count_elects_the_leaders(get_baseline, name):
    baseline = get_baseline(name)
    (votes,) = (final_votes := generate_final_votes(baseline)).values()
    forecast = compute_valid_forecast(baseline, build_counts(baseline, final_votes))
    leaders = np.array(forecast.parties)[votes.argmax(axis=1)]
    assert forecast.tables.count_progress["winner"].tolist() == leaders.tolist()
    np.testing.assert_allclose(forecast.national["low"], 100 * votes.sum(axis=0) / votes.sum())
    if name != "referendum":
        assert (
            get_seats(forecast)
            == forecast.tables.contests["seats"].groupby(leaders).sum().to_dict()
        )


@pytest.mark.parametrize("name", [*WINNER_SYSTEMS, "referendum", "grouped"])
def test_partial_count_is_valid_and_fixes_the_complete_areas(get_baseline, name):
    baseline = get_baseline(name)
    counts = build_counts(baseline, generate_final_votes(baseline), MIXED_FRACTIONS)
    if name == "grouped":
        counts.ballots[last_key := list(counts.ballots)[-1]].is_complete[:] = False
        counts.ballots[last_key].votes[:] = 0
    tables = compute_valid_forecast(baseline, counts).tables
    progress = tables.count_progress.set_index("area")
    areas = tables.areas.merge(
        tables.counted_votes, "left", ["area", "party"], suffixes=("", "_counted")
    )
    is_complete = areas["area"].map(progress["complete"])
    assert ((areas["low"] == areas["high"]) == is_complete).all()
    np.testing.assert_allclose(
        areas["share"][is_complete], areas["share_counted"][is_complete], 1e-5
    )
    assert (progress["time"].isna() == (progress["votes"] == 0)).all() or name == "grouped"
    assert ((progress["counted"] == 100) == progress["complete"]).all()


@pytest.mark.parametrize("name", WINNER_SYSTEMS)
def test_declared_winner_is_final_even_if_it_is_pooled_or_last(get_baseline, name):
    baseline = get_baseline(name)
    counts = build_counts(baseline, final_votes := generate_final_votes(baseline), MIXED_FRACTIONS)
    winners = get_local_count(baseline, counts).winners
    winners[:] = list(final_votes.values())[-1][:, :-1].argmin(axis=1)
    winners[:2] = baseline.snapshot.config.pooled_index
    forecast = compute_valid_forecast(baseline, counts)
    expected = np.array(forecast.parties)[winners]
    certain = forecast.areas.query("win_probability == 1")
    assert (
        certain["party"].tolist()
        == forecast.tables.count_progress["winner"].tolist()
        == list(expected)
    )
    expected_seats = forecast.tables.contests["seats"].groupby(expected).sum().to_dict()
    if name == "mixed":
        assert forecast.seats.set_index("party").loc["other", ["low", "high"]].tolist() == [2, 2]
    else:
        assert get_seats(forecast) == expected_seats
    if name == "ranked":
        assert (certain["final_two_probability"] == 1).all()


def test_ranked_winner_stays_uncertain_without_a_majority(get_baseline):
    baseline = get_baseline("ranked")
    (votes,) = (final_votes := generate_final_votes(baseline)).values()
    votes[:] = 100
    votes[:, 0] = 30_000
    votes[0, :3] = 10_000
    votes[0, 2] = 500
    forecast = compute_valid_forecast(baseline, build_counts(baseline, final_votes))
    winners = forecast.tables.count_progress["winner"]
    assert winners.tolist() == ["", *[forecast.parties[0]] * (len(votes) - 1)]


@pytest.mark.parametrize("name", ["electoral_college", "mixed"])
def test_pooled_lead_and_exact_tie_determine_no_winner(get_baseline, name):
    baseline = get_baseline(name)
    counts = build_counts(baseline, generate_final_votes(baseline))
    votes = get_local_count(baseline, counts).votes
    votes[0, -1] = votes[1, :2] = 100_000
    forecast = compute_valid_forecast(baseline, counts)
    first, second = baseline.election.areas.codes[:2]
    probabilities = forecast.areas.set_index(["area", "party"])["win_probability"]
    assert forecast.tables.count_progress["winner"][:2].tolist() == ["", ""]
    assert probabilities[first, "other"] == 0
    assert probabilities[second].iloc[:2].between(0.35, 0.65).all()


def test_seat_that_is_declared_without_votes_adds_none_to_the_nation(get_baseline):
    baseline = get_baseline("electoral_college")
    counts = build_counts(baseline, generate_final_votes(baseline))
    count = get_local_count(baseline, counts)
    count.votes[0], count.winners[0] = 0, 2
    forecast = compute_valid_forecast(baseline, counts)
    assert forecast.tables.count_progress["winner"][0] == forecast.parties[2]
    expected = 100 * count.votes.sum(axis=0) / count.votes.sum()
    np.testing.assert_allclose(forecast.national["share"], expected, 1e-6)


def test_party_that_was_not_known_to_stand_can_win(tmp_path):
    election = generate_election("electoral_college", 1)
    candidates = election.tables["candidates"]
    area, party = candidates.iloc[0]
    baseline = build_baseline(election.replace_table("candidates", candidates[1:]), tmp_path)
    counts = build_counts(baseline, generate_final_votes(baseline), 0.9)
    count, index = get_local_count(baseline, counts), baseline.election.areas.codes.index(area)
    count.votes[index, 0] = 100_000
    areas = compute_valid_forecast(baseline, counts).areas.set_index(["area", "party"])
    assert areas.loc[(area, party), "win_probability"] > 0.9
