import numpy as np
import pytest

from forecast.domain import compute_interval


def test_interval_matches_numpy_quantiles():
    values = np.random.default_rng(0).normal(size=(333, 4, 2))
    expected = np.quantile(values, [0.025, 0.975], axis=0, method="normal_unbiased")
    assert compute_interval(values) == pytest.approx(expected)
