import asyncio
from datetime import UTC, datetime
from itertools import islice

import pytest
from cronsim import CronSim
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st
from prefect.server.schemas.schedules import CronSchedule
from pydantic import ValidationError

from forecast.config.sections import ScheduleSettings

START = datetime(2031, 1, 27, 22, 58, 30, tzinfo=UTC)


def build_field_strategy(low, high, names=(), extras=()):
    value = st.sampled_from([*map(str, [low, high, *range(low, high + 1)]), *names])
    span = st.just("*") | value | st.builds("{}-{}".format, value, value)
    term = span | st.builds("{}/{}".format, span, st.integers(1, high + 1))
    terms = st.lists(term, min_size=1, max_size=2).map(",".join)
    return st.one_of(st.sampled_from(["*", *extras]), terms)


MINUTE, HOUR, MONTH = (
    build_field_strategy(0, 59),
    build_field_strategy(0, 23),
    build_field_strategy(1, 12, ["jan", "JUL", "dec"]),
)
DAY, WEEKDAY = (
    build_field_strategy(1, 31, extras=["L", "LW"]),
    build_field_strategy(0, 7, ["sun", "WED"], ["5L", "1#2"]),
)
LINES = st.one_of(
    st.tuples(MINUTE, HOUR, DAY, MONTH, st.just("*")),
    st.tuples(MINUTE, HOUR, st.just("*"), MONTH, WEEKDAY),
    st.tuples(st.just("0 6"), DAY, MONTH, st.just("*") | WEEKDAY),
    st.tuples(st.just("0 6 *"), MONTH, WEEKDAY),
).map(" ".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(LINES)
@example("0 6-6 * * *")
@example("59/5 6 * * *")
@example("0 6 * * 1-7/2")
@example("0 6 */2 * MON")
@example("0 6 */5 * *")
@example("0 0 6 * * *")
def test_accepted_line_has_the_same_schedule_in_prefect(line):
    try:
        accepted = ScheduleSettings(cron=line).cron
    except ValidationError:
        reject()
    runs = asyncio.run(CronSchedule(cron=accepted, timezone="UTC").get_dates(12, START))
    assert runs == list(islice(CronSim(line, START), 12))


@pytest.mark.parametrize("line", ["0 6 * * *", "*/15 6-9 * * MON-FRI", "30 5,17 1 jan *"])
def test_common_lines_are_accepted(line):
    ScheduleSettings(cron=line)


@pytest.mark.parametrize("line", ["0 0 6 * * *", "0 6 1 * MON", "0 6 L * *", "0 6 31 2 *"])
def test_ambiguous_or_impossible_lines_are_rejected(line):
    with pytest.raises(ValidationError, match="cron"):
        ScheduleSettings(cron=line)
