"""Which changes in the interviews count as new evidence."""

from datetime import date

import pytest

from forecast.rendering.views.input_changes import InputSummary, compare_inputs

TODAY = date(2031, 5, 6)


@pytest.mark.parametrize(
    ("last_interview", "respondent_count", "is_news"),
    [
        (date(2031, 5, 3), 900, True),
        (date(2031, 5, 1), 1_100, True),
        (date(2031, 5, 1), 900, False),
    ],
)
def test_interviews_are_news_if_the_previous_release_lacked_them(
    last_interview, respondent_count, is_news
):
    common = {"polls": {}, "reach_days": 90, "areas_hash": "", "method_hash": ""}
    previous = InputSummary(
        day=date(2031, 5, 1),
        last_interview=date(2031, 5, 1),
        respondent_count=1_000,
        window_hash="a",
        **common,
    )
    current = InputSummary(
        day=TODAY,
        last_interview=last_interview,
        respondent_count=respondent_count,
        window_hash="b",
        **common,
    )
    assert compare_inputs(previous, current).is_news == is_news
