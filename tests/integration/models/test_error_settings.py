"""The errors that the election file sets under `[error]` replace the learned ones."""

import pytest

from tests.support.synthetic_country import pivot_areas


def test_error_overrides_are_applied_and_grow_with_the_horizon(country):
    country.add_unchanged_polls()
    country.settings = "error = { national = 2, area = 1, regional = 0, demographic = 0 }"
    forecast = country.compute_forecast()
    assert forecast.tables.simulated_shares.blue.std() == pytest.approx(2, rel=0.06)
    assert (pivot_areas(forecast, "high") - pivot_areas(forecast, "low")).blue.mean() < 12
    country.days_left = 51
    national_sd = country.compute_forecast().tables.simulated_shares.blue.std()
    assert national_sd == pytest.approx(2 * 2**0.5, rel=0.06)
