"""Simulate the published polls of a synthetic election."""

from datetime import timedelta

import numpy as np
import pandas as pd

from forecast.scaffolding.demo.survey_election import LAST_DAY


def simulate_polls(
    true_shares: np.ndarray, parties: list[str], rng: np.random.Generator, poll_count: int = 14
) -> pd.DataFrame:
    """Polls in wide format, in percent, with one common bias and independent sampling errors."""
    sample_sizes = rng.integers(8, 20, poll_count) * 100
    shares = (
        100
        * rng.multinomial(sample_sizes, rng.dirichlet(200 * true_shares))
        / sample_sizes[:, None]
    )
    return pd.DataFrame(shares.round(), columns=parties).assign(
        pollster=rng.choice(
            ["Beacon", "Compass", "Lantern", "Plumbline", "Sextant", "Tide"], poll_count
        ),
        end=[LAST_DAY - timedelta(int(age)) for age in rng.integers(0, 60, poll_count)],
        sample_size=sample_sizes,
    )
