"""Small changes in real polls have small effects, and a region's poll has little effect elsewhere."""

import pytest

from benchmarks.stability import PollExperiment


@pytest.fixture(scope="module")
def gb2024(shared_data):
    """The election with `allies`, and its win probabilities with unchanged polls."""
    experiment = PollExperiment(shared_data / "seats/gb2024")
    return experiment, experiment.compute_win_probabilities()


def test_small_shift_between_allies_has_a_small_effect(gb2024):
    experiment, baseline = gb2024
    assert 0 < experiment.measure_shift(baseline, "ld", "lab") <= 0.1


def test_small_shift_to_a_new_regional_party_has_a_small_effect(shared_data):
    experiment = PollExperiment(shared_data / "seats/ca1993")
    assert 0 < experiment.measure_shift(experiment.compute_win_probabilities(), "bq", "lib") <= 0.1


def test_welsh_poll_moves_fewer_than_ten_english_seats(gb2024):
    experiment, baseline = gb2024
    english_areas = experiment.read_table("areas").query("nation == 'England'").area
    seat_change, changed_favourite_count = experiment.measure_spillover(
        baseline, "Wales", english_areas
    )
    assert 0 < seat_change < 10 and changed_favourite_count < 10
