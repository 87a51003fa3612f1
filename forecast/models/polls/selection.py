"""Select the polls that a forecast uses, and record why each of the others is excluded."""

from datetime import date

import numpy as np
import pandas as pd

from forecast.config import PollSettings
from forecast.domain import SURVEY_KEY_COLUMNS, Polls, rank_population
from forecast.runtime import normalize_label

MAX_POLLS_PER_AREA = 300


class _Selection:
    """Polls, newest first, each with the first reason for which it was excluded."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = self.remaining = rows
        self.reasons = np.full(len(rows), "", object)

    def exclude_polls(self, is_excluded: pd.Series, reason: str) -> None:
        """`is_excluded` has one value per row of `remaining`."""
        if (marked := is_excluded.to_numpy()).any():
            self.reasons[np.flatnonzero(self.reasons == "")[marked]] = reason
            self.remaining = self.remaining[~marked]


def select_polls(
    polls: Polls, day: date, settings: PollSettings, latest_only: bool
) -> pd.DataFrame:
    """Return the details of the polls within `settings.reach_days` of `day`, newest first.

    The columns `age` (days), `in_scope`, `used` and `reason` are added. With `latest_only`, the
    selection is that of Europe Elects: one recent poll per pollster.
    """
    known = polls.select_known_on(day).details
    ranks = {label: rank_population(label) for label in known["population"].unique()}
    rows = known.assign(
        age=(pd.Timestamp(day) - known["end"]).dt.days,
        sample_size=known["sample_size"].fillna(
            known.groupby("pollster")["sample_size"].transform("min")
        ),
        in_scope=(known["scope"] == normalize_label(settings.scope)) if settings.scope else True,
        population_rank=known["population"].map(ranks),
    )
    order = ["end", "in_scope", "population_rank", "start", "sample_size", "pollster"]
    selection = _Selection(
        rows[rows["age"] < settings.reach_days].sort_values(order, ascending=False, kind="stable")
    )

    if "other_lineup" in rows:
        selection.exclude_polls(selection.remaining["other_lineup"], "It tests another line-up")
    if latest_only:
        selection.exclude_polls(
            selection.remaining["area"] != "", "It covers only part of the country"
        )
        selection.exclude_polls(
            selection.remaining["sample_size"].isna(), "No sample size is known for this firm"
        )
        if (selection.remaining["in_scope"] & (selection.remaining["age"] < settings.days)).any():
            selection.exclude_polls(
                ~selection.remaining["in_scope"], "Polls about this election are preferred"
            )
    selection.exclude_polls(
        selection.remaining.duplicated(SURVEY_KEY_COLUMNS),
        "Another form of the same survey is used",
    )
    if latest_only:
        selection.exclude_polls(
            selection.remaining["pollster"].duplicated(), "The firm has a later poll"
        )
        age = selection.remaining["age"]
        surplus = (age >= settings.days) & (age.rank(method="first") > settings.wanted)
        selection.exclude_polls(surplus, f"Over {settings.days} days old, and not needed")
    selection.exclude_polls(
        selection.remaining.groupby("area").cumcount() >= MAX_POLLS_PER_AREA, "Enough are newer"
    )

    remaining, used = selection.remaining, selection.reasons == ""
    inclusion_reasons = np.full(
        len(remaining), "The firm’s latest poll" if latest_only else "In the average", object
    )
    inclusion_reasons[~remaining["in_scope"].to_numpy() & (not latest_only)] += (
        "; about another election"
    )
    inclusion_reasons[known["sample_size"].loc[remaining.index].isna().to_numpy()] += (
        "; sample size assumed"
    )
    selection.reasons[used] = inclusion_reasons
    return selection.rows.assign(reason=pd.array(selection.reasons, dtype="str"), used=used)
