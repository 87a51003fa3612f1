"""The stored tables of polls: their details and figures, the trend, and the house effects."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from forecast.domain import INTERVAL_LEVELS, TABLE_COLUMNS, TREND_COLUMNS
from forecast.models.ballot_estimate import Posteriors
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.polls.national import PollTrend
from forecast.models.snapshot import InputSnapshot

MIN_TREND_DAYS = 7
"""The shortest trend, so that a single new poll still gives a line."""

type Columns = dict[str, np.ndarray]


def build_poll_tables(inputs: InputSnapshot, posteriors: Posteriors) -> dict[str, pd.DataFrame]:
    """Build `polls`, and whichever of `poll_shares`, `poll_trend` and `leans` have any rows."""
    poll_table, first_row = inputs.poll_table, 0
    parts: dict[str, list[Columns]] = {"poll_shares": [], "poll_trend": [], "leans": []}
    for polls in inputs.polls:
        projection = posteriors[polls.race.id].ballots[polls.ballot.id].projection
        trend = projection.trend if projection else None
        if len(polls.recent):
            parts["poll_shares"].append(_build_share_columns(polls, trend, first_row))
        if trend and trend.random_walk:
            keys = {key: poll_table[key].iat[first_row] for key in TREND_COLUMNS}
            parts["poll_trend"].append(_add_constant_columns(_build_trend_columns(trend), keys))
            parts["leans"].append(_add_constant_columns(_build_house_effect_columns(trend), keys))
        first_row += len(polls.recent)
    return {"polls": poll_table} | {
        name: _concatenate_columns(blocks, TABLE_COLUMNS[name])
        for name, blocks in parts.items()
        if blocks
    }


def _build_share_columns(polls: BallotPolls, trend: PollTrend | None, first_row: int) -> Columns:
    """`first_row` is the index in the table `polls` of this ballot's first poll."""
    shares = polls.published.loc[polls.recent.details.index]
    valid = trend.valid_shares if trend else pd.DataFrame()
    valid = valid.rename(columns=dict(enumerate(polls.ballot.candidate_codes))).reindex_like(shares)
    published, fractions = shares.to_numpy(float), valid.to_numpy(float)
    cells = rows, columns = np.nonzero(np.isfinite(published) | np.isfinite(fractions))
    return {
        "poll": first_row + rows,
        "list": shares.columns.to_numpy(object)[columns],
        "share": published[cells].round(2),
        "valid_share": _convert_to_percentages(fractions[cells]),
    }


def _build_trend_columns(trend: PollTrend) -> Columns:
    """Evaluate the trend on every day since the midpoint of the oldest poll."""
    assert trend.random_walk
    ages = np.arange(max(int(np.ceil(trend.random_walk.age.max())), MIN_TREND_DAYS), -1, -1)
    days = np.datetime64(trend.day, "s") - ages.astype("m8[D]")
    shares = trend.compute_shares_on(days)[:, trend.polled]
    sd = trend.random_walk.compute_level_sd(ages)[:, :-1]
    low, high = ((shares + ndtri(level) * sd).clip(0, 1) for level in INTERVAL_LEVELS)
    return _build_key_columns(trend, "day", days) | {
        "share": _convert_to_percentages(shares),
        "low": _convert_to_percentages(low),
        "high": _convert_to_percentages(high),
    }


def _build_house_effect_columns(trend: PollTrend) -> Columns:
    assert trend.random_walk
    keys = _build_key_columns(trend, "pollster", trend.house_effects.index.to_numpy(object))
    return keys | {"lean": _convert_to_percentages(trend.random_walk.house_effects[:, :-1])}


def _build_key_columns(trend: PollTrend, name: str, labels: np.ndarray) -> Columns:
    """Return the key columns of a flattened array with shape (labels, polled lists)."""
    codes = np.array(trend.ballot.candidate_codes, object)[trend.polled]
    return {name: labels.repeat(len(codes)), "list": np.tile(codes, len(labels))}


def _add_constant_columns(columns: Columns, values: dict[str, str]) -> Columns:
    return columns | {
        name: np.full(len(columns["list"]), value, object) for name, value in values.items()
    }


def _concatenate_columns(blocks: list[Columns], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: np.concatenate([block[name] for block in blocks]) for name in names})


def _convert_to_percentages(fractions: np.ndarray) -> np.ndarray:
    return (100 * fractions.ravel()).round(2)
