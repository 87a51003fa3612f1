import numpy as np
import pandas as pd
import pytest

from tests.support.random_elections import DAY, generate_election
from tests.support.simulated_nights import simulate_snapshot_night


@pytest.mark.parametrize("system", ["plurality", "mixed", "districts", "grouped", "referendum"])
def test_running_totals_rise_to_the_result(system, tmp_path):
    snapshot = generate_election(system, seed=1).write(tmp_path).load_snapshot(DAY)
    night = simulate_snapshot_night(snapshot)
    feed = night.feed
    series = feed.groupby([*feed.columns.intersection(["country", "area", "ballot", "party"])])

    assert feed["time"].is_monotonic_increasing
    assert (series["votes"].diff().dropna() >= 0).all()
    assert feed["counted"].between(1, 99).any()
    assert (series["counted"].last() == 100).all()
    result = [ballot for race in night.votes.values() for ballot in race.by_ballot.values()]
    expected = np.concatenate([votes[votes > 0] for votes in result])
    assert sorted(series["votes"].last().loc[lambda votes: votes > 0]) == sorted(expected)
    assert ("winner" in feed) == (system in ("plurality", "mixed"))


def test_declared_winners_add_up_to_the_seats(tmp_path):
    snapshot = generate_election("ranked", seed=2).write(tmp_path).load_snapshot(DAY)
    night = simulate_snapshot_night(snapshot)
    declarations = night.feed.query("winner == 1")

    assert (declarations["counted"] == 100).all()
    seats = declarations["party"].value_counts().reindex(snapshot.election.parties, fill_value=0)
    assert list(seats) == list(night.seats)
    pd.testing.assert_frame_equal(simulate_snapshot_night(snapshot).feed, night.feed)
