"""Europe Elects' selection: each pollster's latest poll, reaching back until there are five."""

from forecast.config import PollSettings
from forecast.models.polls.selection import select_polls
from tests.support.grouped_lists import DAY, POLL_HEADER, format_poll_row, write_lines
from tests.support.poll_reading import read_poll_file


def select_poll_rows(directory, *rows):
    write_lines(directory / "polls.csv", f"{POLL_HEADER},START,NA", *rows)
    polls = read_poll_file(directory / "polls.csv", ["START", "NA"]).polls
    assert list(polls.shares) == ["start", "na"]
    return select_polls(polls, DAY, PollSettings(scope="European"), latest_only=True).sort_index()


def test_older_polls_are_used_only_to_reach_five_pollsters(tmp_path):
    ages = [-1, 1, 5, 29, 30, 50, 60, 70, 90]
    rows = select_poll_rows(tmp_path, *map(format_poll_row, "AAABCDEFG", ages, strict=True))
    assert rows.index[rows.used].tolist() == [1, 3, 4, 5, 6]
    assert rows.reason[[2, 7]].tolist() == [
        "The firm has a later poll",
        "Over 30 days old, and not needed",
    ]
    assert select_poll_rows(tmp_path, *(format_poll_row(firm, 3) for firm in "ABCDEFG")).used.all()


def test_missing_sample_size_takes_the_pollsters_smallest_or_excludes_the_poll(tmp_path):
    rows = select_poll_rows(
        tmp_path,
        format_poll_row("A", 1, size="Not Available"),
        format_poll_row("A", 200, size=800),
        format_poll_row("A", 9, size=900),
        format_poll_row("B", 1, size="Not Available"),
    )
    assert (rows.sample_size[0], rows.used.tolist()) == (800, [True, False, False])


def test_polls_in_scope_are_preferred(tmp_path):
    polls = format_poll_row("A", 1), format_poll_row("B", 20, scope="European")
    assert select_poll_rows(tmp_path, *polls).used.tolist() == [False, True]
