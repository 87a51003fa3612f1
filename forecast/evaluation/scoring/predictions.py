"""The form in which methods are scored, and its values for a forecast and the hindsight baselines."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecast.domain import Forecast, compute_interval


@dataclass(frozen=True)
class Prediction:
    """Arrays have shape (contests, parties) unless stated, with NaN where nothing is predicted."""

    share: np.ndarray
    """In percent, as are `low` and `high`, the bounds of its 95% interval."""
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    win_probability: np.ndarray | None = None
    margin: np.ndarray | None = None
    """Shape (contests,), if it is given separately from the shares."""
    margin_bounds: np.ndarray | None = None
    """Shape (2, contests)."""
    simulations: np.ndarray | None = None
    """Shape (simulations, contests, parties)."""
    winners: np.ndarray | None = None
    """Shape (contests,): the party that `share` elects, under a system other than plurality."""


def build_forecast_prediction(forecast: Forecast, pair: tuple[int, int]) -> Prediction:
    """Convert `forecast`. Its margin is the share of party `pair[0]` minus that of `pair[1]`."""
    simulations = forecast.get_area_simulations()
    share, low, high, probability = np.nan_to_num(
        pivot_by_contest(forecast, forecast.areas, ["share", "low", "high", "win_probability"])
    )
    bounds = compute_interval(simulations[..., pair[0]] - simulations[..., pair[1]])
    return Prediction(share, low, high, probability, margin_bounds=bounds, simulations=simulations)


def pivot_by_contest(
    forecast: Forecast, table: pd.DataFrame, columns: str | list[str]
) -> np.ndarray:
    """Pivot a table by area and party to shape (contests, parties). A list of `columns` adds a first axis."""
    contests = pd.Index(forecast.tables.contests["area"])
    contest_indices = contests.get_indexer(table["area"])
    party_indices = pd.Index(forecast.parties).get_indexer(table["party"])
    values = table[columns].to_numpy(float).T
    cells = np.full((*values.shape[:-1], len(contests), len(forecast.parties)), np.nan)
    cells[..., contest_indices, party_indices] = values
    return cells


def add_at_large_contests(forecast: Forecast, by_area: np.ndarray) -> np.ndarray:
    """Extend an (areas, n) array to all contests: sums for at-large ones, NaN for unmodelled areas."""
    codes = pd.Index(forecast.tables.contests["area"])
    votes = np.full((len(codes), by_area.shape[1]), np.nan)
    votes[: len(by_area)] = by_area
    for code, parts in forecast.record.at_large.items():
        votes[codes.get_loc(code)] = votes[codes.get_indexer(parts)].sum(axis=0)
    return votes


def to_percent(votes: np.ndarray) -> np.ndarray:
    """Normalize the last axis to sum to 100, giving NaN where its sum is zero."""
    total = votes.sum(axis=-1, keepdims=True)
    return 100 * votes / np.where(total > 0, total, np.nan)


def build_hindsight_baselines(forecast: Forecast, votes: np.ndarray) -> dict[str, Prediction]:
    """Return the baselines that the tables allow. `votes` is the result, shape (contests, parties)."""
    baselines = {}
    if (direct := forecast.tables.direct) is not None:
        counts = add_at_large_contests(forecast, direct.to_numpy())
        baselines["direct estimate"] = Prediction(to_percent(counts))
    previous = pivot_by_contest(forecast, forecast.tables.candidates, "previous_votes")
    if np.isnan(previous).all():
        return baselines
    contests = forecast.tables.contests
    is_counted = ~contests["at_large"].to_numpy() & np.isfinite(votes).all(axis=1)

    def apply_swing(groups: np.ndarray, is_proportional: bool) -> Prediction:
        """Move each contest by the change in its group of contests."""
        before, after = (
            to_percent(
                pd.DataFrame(each[is_counted])
                .groupby(groups[is_counted])
                .sum()
                .reindex(groups)
                .to_numpy()
            )
            for each in (previous, votes)
        )
        share = to_percent(previous) + after - before
        if is_proportional:
            scaled = to_percent(previous) * after / np.where(before > 0, before, 1)
            share = to_percent(np.where(before > 0, scaled, after) * (votes > 0))
        return Prediction(np.where(votes > 0, share.clip(0), np.nan))

    nation = np.zeros(len(contests), int)
    baselines["uniform swing (true national)"] = apply_swing(nation, is_proportional=False)
    baselines["proportional swing (true national)"] = apply_swing(nation, is_proportional=True)
    regions = contests.set_index("area")["region"]
    for code, parts in forecast.record.at_large.items():
        regions[code] = regions[parts[0]]
    if regions.nunique() > 1:
        baselines["uniform swing (true regional)"] = apply_swing(
            regions.to_numpy(), is_proportional=False
        )
    return baselines
