"""Screening passes the real results of two landslides."""

import pytest

from benchmarks.feed_screening import load_night


@pytest.mark.parametrize("name", ["gb2015", "gb2024"])
def test_every_seat_is_declared_from_the_history_and_from_its_last_snapshot(shared_data, name):
    night = load_night(shared_data / "night" / name)
    feed = night.read_feed()
    history, snapshot = (night.read_rows(rows)[0] for rows in (feed, feed.drop(columns="time")))
    end = history["time"].max()
    for reports in history, snapshot:
        screener = night.create_screener()
        screener.add_download(reports, end)
        (count,) = screener.screen(end)[0].ballots.values()
        assert (count.winners >= 0).sum() == count.is_complete.sum() == 632
        assert count.votes.sum() == feed["votes"].sum()
