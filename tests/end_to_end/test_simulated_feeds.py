"""The screened feed of a simulated night ends at that night's result, under every system."""

import numpy as np
import pytest

from tests.support.feeds import FeedNight
from tests.support.random_elections import DAY, generate_election
from tests.support.simulated_nights import simulate_snapshot_night


def load_night(system, directory):
    snapshot = generate_election(system, 1).write(directory).load_snapshot(DAY)
    return FeedNight(directory, snapshot.config, snapshot.election), simulate_snapshot_night(
        snapshot
    )


def screen_feed(night, feed):
    reports = night.read(feed.to_csv(index=False))
    night.now = reports["time"].max()
    night.screener.add_download(reports, night.now)
    night.screen()


@pytest.mark.parametrize("system", ["ranked", "referendum", "mixed", "grouped"])
def test_the_last_count_is_the_result(system, tmp_path):
    night, simulated = load_night(system, tmp_path)
    screen_feed(night, simulated.feed)
    assert night.counts.is_complete, night.anomalies
    for (race_id, ballot_id), count in night.counts.ballots.items():
        np.testing.assert_array_equal(count.votes, simulated.votes[race_id][ballot_id][0])


def test_list_votes_by_region_keep_their_totals(tmp_path):
    night, simulated = load_night("mixed", tmp_path)
    rows = simulated.feed.query("counted == 100 and ballot == 'list'")
    regions = rows["area"].map(night.election.areas.table["region"])
    feed = rows.groupby([regions, "ballot", "party"], as_index=True)["votes"].sum().reset_index()
    screen_feed(night, feed.assign(time=simulated.feed["time"].max()))
    assert night.count.is_complete.all()
    assert night.count.votes.sum(axis=0) == pytest.approx(
        simulated.votes["main"].main[0].sum(axis=0)
    )
