import numpy as np
import pytest

from benchmarks.calibration import measure_calibration


def test_intervals_and_probabilities_are_calibrated_over_simulated_elections():
    intervals, probabilities = measure_calibration(election_count=6, area_count=40, seed=0)
    assert intervals.loc["areas"].to_numpy() == pytest.approx([0.5, 0.8, 0.95], abs=0.04)
    assert intervals.loc["nation"].to_numpy() == pytest.approx([0.5, 0.8, 0.95], abs=0.07)
    assert np.abs(probabilities["predicted"] - probabilities["observed"]).max() < 0.06
