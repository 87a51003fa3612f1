"""Whole forecasts far from polling day, and forecasts with `target = "today"`."""

import pandas as pd
import pytest

from tests.support.synthetic_country import pivot_areas


def keep_areas(country, area_count):
    for name in ("areas", "previous", "standing"):
        setattr(country, name, getattr(country, name)[:: 200 // area_count].copy())


def make_gold_regional(country):
    """Gold stands in 4 of 40 seats, all in the North, with about 4% of the national vote."""
    keep_areas(country, 40)
    is_home = country.areas.index < "A020"
    country.standing["gold"] = is_home
    home_votes = pd.Series([10_000, 18_000, 24_000, 32_000], country.areas.index[is_home])
    country.previous["gold"] = home_votes.reindex(country.areas.index, fill_value=0)
    return 100 * country.previous.sum() / country.previous.sum().sum()


def test_regional_party_at_its_previous_share_keeps_its_share_and_seats(country):
    previous = make_gold_regional(country)
    country.add_polls(**previous + pd.Series({"red": 4, "blue": -4, "gold": 0, "other": 0}))
    forecasts = {}
    for country.days_left in (1, 300, 1500):
        forecasts[country.days_left] = country.compute_forecast()
    eve_seats = forecasts[1].seats.set_index("party").loc["gold", "mean"]
    assert eve_seats > 1
    for forecast in forecasts.values():
        share = forecast.national.set_index("party").loc["gold", "share"]
        assert share == pytest.approx(previous.gold, abs=0.03)
        assert forecast.tables.simulated_shares.gold.mean() == pytest.approx(share, rel=0.02)
        seats = forecast.seats.set_index("party").loc["gold", "mean"]
        assert seats == pytest.approx(eve_seats, rel=0.15)


@pytest.mark.parametrize("settings", ["", "error.national = 2"])
def test_simulated_mean_of_a_tiny_party_is_its_share_at_a_far_horizon(country, settings):
    keep_areas(country, 1)
    country.previous = pd.DataFrame([[450, 520, 2, 28]], ["A000"], country.previous.columns)
    country.settings, country.days_left = settings, 1500
    country.add_polls(red=45, blue=52, gold=0.2, other=2.8)
    simulated = country.compute_forecast().tables.simulated_shares
    assert simulated.gold.mean() == pytest.approx(0.2, rel=0.15)


def test_only_the_intervals_change_beyond_a_year(country):
    keep_areas(country, 8)
    country.add_polls(red=45, blue=40, gold=12, other=3)
    country.add_polls("North", red=50, blue=35, gold=12, other=3)
    forecasts = []
    for country.days_left in (365, 1000):
        forecasts.append(country.compute_forecast())
    year, later = forecasts
    pd.testing.assert_frame_equal(pivot_areas(year), pivot_areas(later))
    assert (later.national.low < year.national.low).all()
    assert (later.national.high > year.national.high).all()


def test_target_today_equals_the_forecast_on_the_eve(country):
    keep_areas(country, 8)
    country.add_polls(red=45, blue=40, gold=12, other=3)
    country.add_polls("North", red=50, blue=35, gold=12, other=3)
    eve = country.compute_forecast()
    country.days_left, country.settings = 400, 'target = "today"'
    today = country.compute_forecast()
    pd.testing.assert_frame_equal(today.areas, eve.areas)
    assert (eve.run["target"], today.run["target"]) == ("polling_day", "today")
