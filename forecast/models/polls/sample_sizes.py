"""The effective sample sizes of polls."""

import numpy as np
import pandas as pd

DEFAULT_SAMPLE_SIZE = 1_000
MAX_FIELDWORK_DAYS = 366


def compute_effective_sample_sizes(details: pd.DataFrame) -> np.ndarray:
    """Return each poll's sample size, discounted for overlapping fieldwork. Shape (polls,).

    One pollster's polls of one area divide the interviews of each day that they share. A missing
    size is `DEFAULT_SAMPLE_SIZE`.
    """
    days = (
        ((details["end"] - details["start"]).dt.days + 1).clip(1, MAX_FIELDWORK_DAYS).to_numpy(int)
    )
    poll = np.repeat(np.arange(len(details)), days)
    before_end = np.cumsum(days)[poll] - np.arange(len(poll)) - 1
    day = details["end"].to_numpy("M8[D]").astype(int)[poll] - before_end
    series = details.groupby(["pollster", "area"]).ngroup().to_numpy()[poll]
    series_day = pd.factorize(day * len(details) + series)[0]
    exclusive_days = np.bincount(poll, 1 / np.bincount(series_day)[series_day], len(details))
    return (
        details["sample_size"].fillna(DEFAULT_SAMPLE_SIZE).to_numpy(float) * exclusive_days / days
    )
