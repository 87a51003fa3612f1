"""Select the responses that one day's forecast uses, and count the rest by reason."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import Frame, Survey, SurveyWindow
from forecast.errors import InputError
from forecast.ingest.formats.table import BLANK
from forecast.ingest.readers.responses import NOT_STANDING, NOT_VOTING, UNDECIDED, Responses
from forecast.ingest.readers.survey_table import check_coverage
from forecast.runtime import open_cursor

# The rows are sorted so that the forecast does not depend on their order in the files.
CLASSIFY_QUERY = f"""
SELECT * EXCLUDE (id, row_index), CASE
    WHEN id <> '' AND row_number() OVER (PARTITION BY id ORDER BY day, row_index DESC) > 1
        THEN 'answered_again'
    WHEN vote = {UNDECIDED} THEN 'undecided'
    WHEN vote = {NOT_VOTING} THEN 'not_voting'
    WHEN vote = {BLANK} THEN 'no_answer'
    WHEN area = {BLANK} THEN 'no_area'
    WHEN vote = {NOT_STANDING} THEN 'party_not_standing'
    WHEN weight * count = 0 THEN 'zero_weight'
    ELSE 'used' END AS status
FROM responses ORDER BY ALL
"""


def build_survey_window(
    responses: Responses, config: ElectionConfig, frame: Frame, warnings: list[str]
) -> SurveyWindow:
    """Keep each respondent's latest response, if it has an area and a party that stands there.

    If fewer than `window.minimum` remain, the InputError includes the screening `warnings`.
    """
    rows = responses.rows.drop(columns=["delivered", "digest"])
    with open_cursor() as connection:
        connection.register("responses", rows.assign(row_index=np.arange(len(rows))))
        rows = connection.sql(CLASSIFY_QUERY).df()
    counts = responses.dropped_counts | rows["status"].value_counts().to_dict()
    dropped_counts = {key: int(n) for key, n in sorted(counts.items()) if n and key != "used"}
    used = rows[rows["status"] == "used"].reset_index(drop=True)
    if used["count"].sum() < config.window.minimum:
        raise InputError(
            f"{config.respondents.path}: {used['count'].sum():,.0f} usable answers in the "
            f"{config.window.days} days to {responses.day}, but window.minimum is "
            f"{config.window.minimum:,}."
            + "".join(f" Left out as {key}: {count:,}." for key, count in dropped_counts.items())
            + "".join(f" Note that {warning}." for warning in warnings)
        )
    survey = Survey(
        keys=used[["area", "day", *responses.variables]].astype(np.int64),
        outcome=used["vote"].to_numpy(),
        count=used["count"].to_numpy(),
        weight=used["weight"].to_numpy(),
        days=responses.window_days,
    )
    first_day, last_day = (
        responses.day - timedelta(int(age)) for age in (used["day"].max(), used["day"].min())
    )
    return SurveyWindow(
        survey=survey,
        dropped_counts=dropped_counts,
        counted_as_other=int(used["moved"].sum()),
        fieldwork=(first_day, last_day) if responses.is_dated else None,
        notes=[
            *check_coverage(survey, frame, config.respondents.path),
            *_describe_limitations(survey, responses, frame),
        ],
    )


def _describe_limitations(survey: Survey, responses: Responses, frame: Frame) -> Iterator[str]:
    if unasked := [name for name in frame.variables if name not in responses.variables]:
        yield f"The survey has no column for {' or '.join(unasked)}, so it is not adjusted for."
    if (effective_size := survey.likelihood_weights.sum()) < survey.count.sum() / 2:
        yield (
            f"The weights are so unequal that {survey.count.sum():,.0f} answers count as "
            f"{effective_size:,.0f}."
        )
    if responses.has_daily_files and (empty_day_count := responses.daily_row_counts.count(0)):
        yield (
            f"The window has no interviews from {empty_day_count} of its {responses.window_days} days."
        )
