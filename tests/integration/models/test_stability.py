"""Moving every poll by 0.2 points moves no win probability by more than 0.1."""

from dataclasses import replace

import pytest

from forecast.pipeline import compute_forecast
from tests.support.synthetic_country import AREA_CODES, SyntheticCountry, pivot_areas


def add_tied_allies(country, shift):
    country.settings = "allies = [['red', 'gold']]"
    country.add_polls(red=28 - shift, blue=42, gold=27 + shift, other=3)


def add_allies_of_an_absent_party(country, shift):
    country.add_new_party("regional = false", country.areas.index.isin(AREA_CODES[::10]))
    country.settings = "allies = [['red', 'gold', 'new']]\nally_transfer_rate = 0"
    country.add_polls(red=23 - shift, blue=38, gold=22 + shift, other=3, new=14)


def add_partly_concentrated_party(country, shift):
    """A share of 30 is the geometric mean of uniform support, 15, and concentrated support, 60."""
    country.add_new_party(standing=country.areas.region == "North")
    country.add_polls(red=35 - shift, blue=40, gold=7, other=3, new=15 + shift)
    country.add_polls("North", firms=2, red=25 - shift, blue=35, gold=7, other=3, new=30.1 + shift)


def add_independent_who_gains_ten_points(country, shift):
    country.previous.loc["A001"] = [18_000, 15_000, 3_500, 13_500]
    country.add_polls(red=40, blue=47 - shift, gold=10, other=3 + shift)
    country.add_polls(
        "A001", firms=1, size=500, red=35, blue=23.1 - shift, gold=5, other=36.9 + shift
    )


@pytest.mark.parametrize(
    ("seed", "add_scenario"),
    [
        (1, add_tied_allies),
        (2, add_allies_of_an_absent_party),
        (3, add_partly_concentrated_party),
        (4, add_independent_who_gains_ten_points),
    ],
)
def test_small_shift_in_every_poll_has_a_small_effect(tmp_path_factory, seed, add_scenario):
    def compute_win_probabilities(shift):
        country = SyntheticCountry(tmp_path_factory.mktemp("country"), seed)
        add_scenario(country, shift)
        inputs = country.load_snapshot()
        forecast = compute_forecast(inputs, None, replace(inputs.settings, simulation_count=1_000))
        return pivot_areas(forecast, "win_probability")

    change = compute_win_probabilities(0.2) - compute_win_probabilities(0)
    assert 0 < change.abs().max().max() <= 0.1
