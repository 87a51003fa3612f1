"""Plausibility checks that a results file is the complete, real result.

The limits are wider than the extremes of 26 general elections, which the docstrings quote.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import cast

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import MIN_UNOPPOSED_SHARE, ActualResult, Forecast, holds_shares
from forecast.errors import InputError
from forecast.evaluation.scoring.backtest import Backtest, EvaluationInputs
from forecast.evaluation.scoring.predictions import pivot_by_contest
from forecast.ingest.readers.area_table import read_area_table
from forecast.ingest.validation.result_totals import MAX_TURNOUT

NATIONAL_VOTE_RATIO_LIMITS = (0.7, 1.7)
"""The median area's votes over its previous votes. The extremes are 0.81 and 1.18."""
AREA_VOTE_RATIO_LIMITS = (0.55, 2.6)
"""The same ratio in one area, relative to the median. The extremes are 0.59 and 1.69."""
LOW_VOTE_RATIO, MAX_LOW_AREA_FRACTION = 0.7, 0.05
"""Under 1% of areas have a relative ratio below LOW_VOTE_RATIO."""
MIN_MEDIAN_TURNOUT, MIN_RELATIVE_TURNOUT = 0.2, 0.4
"""These apply where there are no previous votes."""
COPY_TOLERANCE = 0.05
"""In percentage points, as are the errors below."""
MAX_NATIONAL_ERROR, MAX_MEDIAN_AREA_ERROR, MAX_LIST_ERROR = 15, 20, 25
MAX_MISPLACED_SEAT_FRACTION = 0.3
MAX_PLACEHOLDER_FRACTION = 0.25
MIN_SWAP_AREA_COUNT, MIN_SWAP_GAIN = 5, 2
"""Two parties look swapped if exchanging them divides the squared error by MIN_SWAP_GAIN."""


def find_result_doubts(
    config: ElectionConfig, backtest: Backtest, inputs: EvaluationInputs
) -> list[str]:
    """Return each failed plausibility check, as a clause whose subject is the results file."""
    forecast, actual = backtest.forecast, backtest.actual
    doubts = list(_find_national_doubts(forecast, actual))
    if not actual.areas:
        return doubts + list(_find_seat_doubts(forecast, actual))
    contests = forecast.tables.contests.set_index("area")
    areas = contests.index[~contests["at_large"]]
    is_scored = contests["modelled"][areas]
    expected, previous = (
        pd.DataFrame(pivot_by_contest(forecast, *column), contests.index, forecast.parties)
        .loc[areas]
        .fillna(0)
        for column in ((forecast.areas, "share"), (forecast.tables.candidates, "previous_votes"))
    )
    electorates = _read_electorates(config, contests["electors"][areas].astype(float))
    for result in inputs.read_results(config, list(areas), forecast.record.round_number):
        votes = result.votes.reindex(columns=forecast.parties, fill_value=0.0)
        is_counted = votes.sum(axis="columns") > 0
        if (is_missing := ~is_counted & ~votes.index.isin(forecast.unopposed_areas)).any():
            doubts.append(f"has no votes in {_describe_areas(is_missing)}")
        votes = votes[
            is_counted & is_scored & (expected.max(axis="columns") < 100 * MIN_UNOPPOSED_SHARE)
        ]
        if len(votes):
            doubts += _find_count_doubts(votes, previous, electorates, contests["seats"])
            doubts += _find_placeholders(votes, previous, expected)
            doubts += _find_pattern_doubts(votes, expected.loc[votes.index])
    return list(dict.fromkeys(doubts))


def _read_electorates(config: ElectionConfig, archived: pd.Series) -> pd.Series:
    """An archived forecast can be scored when its inputs are gone. Only a survey's has electors."""
    with suppress(InputError):
        table = read_area_table(config).reindex(archived.index, columns=["electorate"])
        return pd.to_numeric(table["electorate"], errors="coerce").fillna(archived)
    return archived


def _find_count_doubts(
    votes: pd.DataFrame, previous: pd.DataFrame, electorates: pd.Series, seat_counts: pd.Series
) -> Iterator[str]:
    totals = votes.sum(axis="columns")
    if holds_shares(votes):
        if (is_wrong := ~((totals / 100).between(0.8, 1.02) | totals.between(0.8, 1.02))).any():
            yield f"has shares that do not add up to 100 in {_describe_areas(is_wrong)}"
        return
    turnout = (totals / electorates[electorates > 0]).dropna()
    if (is_excessive := turnout > MAX_TURNOUT * seat_counts[turnout.index].clip(1)).any():
        yield f"has more votes than electors in {_describe_areas(is_excessive)}"
    previous_totals = previous.sum(axis="columns")
    # A previous result in shares was weighted by the electorate or by 1, so it gives no turnout.
    is_real = ~np.isclose(previous_totals, electorates) & (previous_totals > 102)
    if is_real[totals.index].mean() > 0.5:
        yield from _compare_vote_counts((totals / previous_totals[is_real]).dropna())
    elif turnout.median() < MIN_MEDIAN_TURNOUT:
        yield f"has a median turnout of {turnout.median():.0%}"
    elif (is_low := turnout < MIN_RELATIVE_TURNOUT * turnout.median()).any():
        yield f"has a turnout far below the median of {turnout.median():.0%} in {_describe_areas(is_low)}"


def _compare_vote_counts(ratios: pd.Series) -> Iterator[str]:
    """`ratios` are each area's votes over its previous votes."""
    low, high = NATIONAL_VOTE_RATIO_LIMITS
    if not low <= (median := ratios.median()) <= high:
        yield f"has {median:.0%} of the previous result's votes in the median area"
        return
    is_outlier = ~(ratios / median).between(*AREA_VOTE_RATIO_LIMITS)
    is_low = ratios / median < LOW_VOTE_RATIO
    if is_low.sum() > max(1, MAX_LOW_AREA_FRACTION * len(ratios)):
        is_outlier |= is_low
    if is_outlier.any():
        yield (
            f"has vote counts out of line with the previous result in {_describe_areas(is_outlier)}, "
            f"where it has {ratios[is_outlier].iloc[0]:.0%} of the previous votes"
        )


def _find_placeholders(
    votes: pd.DataFrame, previous: pd.DataFrame, expected: pd.DataFrame
) -> Iterator[str]:
    shares, counts = _to_shares(votes), votes.where(votes > 0)
    is_contested, is_count = counts.count(axis="columns") > 1, not holds_shares(votes)

    def is_copy_of(table: pd.DataFrame) -> pd.Series:
        errors = (shares - _to_shares(table).loc[shares.index]).abs()
        return errors.max(axis="columns") < COPY_TOLERANCE

    is_round = (votes % 100 == 0).all(axis="columns") | (
        (votes % 10 == 0).all(axis="columns") & (counts.count(axis="columns") > 3)
    )
    patterns = {
        "repeats the previous result": is_copy_of(previous),
        "repeats the forecast": is_copy_of(expected),
        "gives every party the same figure": counts.nunique(axis="columns") == 1,
        "repeats another area's figures": votes.duplicated(keep=False) & is_count,
        "has only round numbers": is_round & is_count,
    }
    for pattern, is_match in patterns.items():
        if (is_match & is_contested).mean() > MAX_PLACEHOLDER_FRACTION:
            yield f"{pattern} in {_describe_areas(is_match & is_contested)}"


def _find_pattern_doubts(votes: pd.DataFrame, expected: pd.DataFrame) -> Iterator[str]:
    """A real swing moves a party's share everywhere, but keeps its geographic pattern."""
    shares = _to_shares(votes)
    if (error := (shares - expected).abs().max(axis="columns").median()) > MAX_MEDIAN_AREA_ERROR:
        yield f"is {error:.0f} points from the forecast in the median area"
    if len(votes) < MIN_SWAP_AREA_COUNT:
        return
    for pair in map(list, combinations(shares.columns[expected.max() > 10], 2)):
        errors, swapped_errors = (
            shares[order].to_numpy() - expected[pair].to_numpy() for order in (pair, pair[::-1])
        )
        is_closer = MIN_SWAP_GAIN * np.square(swapped_errors).sum() < np.square(errors).sum()
        if (
            is_closer
            and MIN_SWAP_GAIN * swapped_errors.var(axis=0).sum() < errors.var(axis=0).sum()
        ):
            yield f"fits the forecast far better with {pair[0]!r} and {pair[1]!r} swapped"


def _find_national_doubts(forecast: Forecast, actual: ActualResult) -> Iterator[str]:
    for row in forecast.national.itertuples():
        share = actual.shares.get(row.party, row.share)
        if abs(share - row.share) > max(MAX_NATIONAL_ERROR, row.high - row.low):
            yield f"gives {row.party!r} {share:.1f}%, against a forecast of {row.share:.1f}%"


def _find_seat_doubts(forecast: Forecast, actual: ActualResult) -> Iterator[str]:
    """For a file of each list's seats. Reading it has checked that no seat is missing."""
    seats, lists = pd.Series(actual.seats), cast(pd.DataFrame, forecast.tables.lists)
    surplus = (
        seats.sub(forecast.seats.set_index("party")["seats"], fill_value=0).clip(lower=0).sum()
    )
    if surplus > max(2, MAX_MISPLACED_SEAT_FRACTION * seats.sum()):
        yield f"gives {surplus:,.0f} of {seats.sum():,} seats to other parties than the forecast"
    previous_seats = forecast.tables.previous.set_index("party")["seats"].dropna()
    if len(previous_seats) > 2 and previous_seats.sub(seats, fill_value=0).eq(0).all():
        yield "repeats the previous result's seats"
    rows = [(each.country, each.name, each.share, each.seats) for each in actual.lists]
    rows = rows or [("", code, share, seats.get(code, 0)) for code, share in actual.shares.items()]
    real = pd.DataFrame(rows, columns=["country", "list", "real_share", "won"])
    joined = real.astype({"real_share": float}).merge(lists, how="left", on=["country", "list"])
    for country, country_rows in joined.groupby("country"):
        where, shares = f" in {country}" if country else "", country_rows["real_share"].dropna()
        seat_count = lists["seats"][lists["country"] == country].sum()
        if country_rows["won"].sum() > seat_count and not forecast.record.majority_varies:
            yield f"has {country_rows['won'].sum():,} seats{where}, of only {seat_count:,}"
        if len(shares) > 2 and shares.nunique() == 1:
            yield f"gives every list the same share{where}"
        if (
            len(shares) > 2
            and (shares - country_rows["previous_share"]).abs().max() < COPY_TOLERANCE
        ):
            yield f"repeats the previous result{where}"
        if ((country_rows["real_share"] - country_rows["share"]).abs() > MAX_LIST_ERROR).any():
            yield f"has a list over {MAX_LIST_ERROR} points from the forecast{where}"


def _to_shares(votes: pd.DataFrame) -> pd.DataFrame:
    return 100 * votes.div(votes.sum(axis="columns"), axis="index")


def _describe_areas(is_selected: pd.Series) -> str:
    return f"{is_selected.sum():,} of {len(is_selected):,} areas, such as {is_selected.idxmax()!r}"
