"""Error measures, proper scoring rules and calibration. Shares and margins are in percentage points."""

import numpy as np
import pandas as pd

from forecast.evaluation.scoring.measures import FORECAST_METHOD

MIN_PROBABILITY = 1e-4
"""The resolution of 10,000 simulations. Clipping to it keeps the log score finite."""


def compute_accuracy(
    predicted: np.ndarray,
    observed: np.ndarray,
    low: np.ndarray | None = None,
    high: np.ndarray | None = None,
    simulated: np.ndarray | None = None,
) -> dict[str, float]:
    """Return every score that the arguments allow, over the entries where both values are finite.

    `low` and `high` bound 95% intervals, and have the shape of `predicted` and `observed`.
    `simulated` has an additional first axis of simulations.
    """
    is_finite = np.isfinite(predicted) & np.isfinite(observed)
    if not is_finite.any():
        return {}
    predicted, observed = predicted[is_finite], observed[is_finite]
    error = predicted - observed
    scores = {
        "areas": is_finite.sum(),
        "rmse": np.sqrt(np.mean(error**2)),
        "mae": np.abs(error).mean(),
        "mean_error": error.mean(),
        "rmse_less_mean": error.std(),
    }
    if np.ptp(observed) > 0 and np.ptp(predicted) > 0:
        scores["correlation"] = np.corrcoef(predicted, observed)[0, 1]
        scores["slope"] = np.polyfit(observed, predicted, 1)[0]
    if low is not None and high is not None and np.isfinite((high - low)[is_finite]).all():
        low, high = low[is_finite], high[is_finite]
        miss = np.maximum(low - observed, 0) + np.maximum(observed - high, 0)
        scores["coverage"] = np.mean(miss == 0)
        scores["width"] = np.mean(high - low)
        scores["interval_score"] = np.mean(high - low + 2 / 0.05 * miss)
    if simulated is not None:
        scores["crps"] = compute_crps(simulated[:, is_finite], observed).mean()
    return {name: float(value) for name, value in scores.items()}


def compute_crps(simulations: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return the continuous ranked probability score of each column: E|X - y| - E|X - X'| / 2."""
    count = len(simulations)
    ordered = np.sort(np.ascontiguousarray(simulations.T, float))
    half_spread = ordered @ (2 * np.arange(count) + 1 - count) / count**2
    return np.abs(ordered - observed[:, None]).mean(axis=1) - half_spread


def compute_brier_score(probabilities: np.ndarray, winners: np.ndarray) -> float:
    """Return the mean multiclass Brier score, halved so that it equals the binary one for two parties.

    `probabilities` has shape (contests, parties), and `winners` holds party indices.
    """
    return float(
        np.square(probabilities - np.eye(probabilities.shape[1])[winners]).sum(axis=1).mean() / 2
    )


def compute_log_score(probabilities: np.ndarray, winners: np.ndarray) -> float:
    """Return the mean negative log probability of the winners. Shapes are as for the Brier score."""
    winner_probabilities = probabilities[np.arange(len(winners)), winners]
    return float(np.log(1 / winner_probabilities.clip(MIN_PROBABILITY)).mean())


def compute_coverage_by_level(
    simulations: np.ndarray, observed: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Return the coverage of the central interval at each level, ignoring NaN in `observed`."""
    rank = ((simulations < observed).mean(axis=0) + (simulations <= observed).mean(axis=0)) / 2
    distance = np.abs(2 * rank[np.isfinite(observed)] - 1)
    return (distance[:, None] <= levels).mean(axis=0)


LEVELS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
PROBABILITY_BINS = [0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995]


def compute_interval_calibration(
    measure: str, simulations: np.ndarray, observed: np.ndarray
) -> pd.DataFrame:
    """Return the coverage of `observed` by the central intervals of `simulations`, at each level."""
    coverage = compute_coverage_by_level(simulations, observed, LEVELS)
    columns = {"band": range(len(LEVELS)), "stated": LEVELS, "happened": coverage, "weight": 1}
    return pd.DataFrame({"method": FORECAST_METHOD, "measure": measure, **columns})


def compute_probability_calibration(
    measure: str, probabilities: np.ndarray, outcomes: np.ndarray
) -> pd.DataFrame:
    """Return the frequency of the binary `outcomes` in each bin of their `probabilities`."""
    band = np.digitize(probabilities, PROBABILITY_BINS)
    bands, band, weight = np.unique(band, return_inverse=True, return_counts=True)
    stated, frequency = (np.bincount(band, each) / weight for each in (probabilities, outcomes))
    columns = {"band": bands, "stated": stated, "happened": frequency, "weight": weight}
    return pd.DataFrame({"method": FORECAST_METHOD, "measure": measure, **columns})


def pool_calibration(rows: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Average calibration rows by weight, within each method, measure, bin and value of `by`."""
    columns, keys = ["stated", "happened"], [*by, "method", "measure", "band"]
    weighted = rows.assign(**{name: rows[name] * rows["weight"] for name in columns})
    sums = weighted.groupby(keys, as_index=False)[[*columns, "weight"]].sum()
    return sums.assign(**{name: sums[name] / sums["weight"] for name in columns})
