"""The swing prior in cases that real data seldom has: surges, collapses and new parties."""

import numpy as np
import pytest

from forecast import InputError, Project
from tests.support.synthetic_country import AREA_CODES, EVE, pivot_areas


def assert_consistent_shares(forecast):
    shares, low, high = (pivot_areas(forecast, column) for column in ("share", "low", "high"))
    assert shares.sum(axis=1).to_numpy() == pytest.approx(100, abs=0.01)
    assert not ((shares < low) | (shares > high) | (shares <= 0)).any(axis=None)
    national = forecast.national.set_index("party").share
    assert shares.fillna(0).mean()[national.index].to_numpy() == pytest.approx(national, abs=0.02)


def test_surge_from_an_uneven_base_spreads_over_all_areas(country):
    previous = country.previous_shares.gold
    assert previous.mean() == pytest.approx(6, abs=0.6)
    country.add_polls(red=53, blue=25, gold=19, other=3)
    forecast = country.compute_forecast()
    assert_consistent_shares(forecast)
    gold, stood = pivot_areas(forecast).gold, previous > 0
    assert gold.mean() == pytest.approx(19, abs=0.6)
    assert gold.notna().all() and gold.min() > 5 and gold.max() < previous.max() + 20
    assert gold[stood].corr(previous[stood]) > 0.8
    assert gold[stood].mean() > gold[~stood].mean()
    assert forecast.seats.set_index("party").majority_probability["red"] > 0.99
    assert pivot_areas(forecast, "high").gold.max() < 90


def test_collapse_is_largest_where_the_party_was_strongest(country):
    country.add_polls(red=70, blue=12, gold=14, other=4)
    forecast = country.compute_forecast()
    assert_consistent_shares(forecast)
    loss = country.previous_shares.blue - pivot_areas(forecast).blue
    assert loss.corr(country.previous_shares.blue) > 0.8 and loss.min() > 0


def test_areas_stay_near_their_previous_shares_without_national_change(country):
    country.standing["gold"] = country.previous_shares.gold > 0
    country.add_unchanged_polls()
    assert (country.estimate_shares() - country.previous_shares).abs().mean().max() < 1.5


def test_previous_share_includes_areas_that_the_party_has_left(country):
    country.standing.loc[AREA_CODES[:150], "gold"] = False
    country.add_polls(red=40, blue=52, gold=4, other=4)
    forecast = country.compute_forecast()
    assert_consistent_shares(forecast)
    previous = forecast.tables.previous.set_index("party").share
    assert previous["gold"] == pytest.approx(country.previous_shares.gold.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("keys", "correlate"),
    [("parent = 'blue'", "blue"), ("predictors = { graduates = 0.4 }", "graduates")],
)
def test_new_party_follows_its_parent_or_its_predictors(country, keys, correlate):
    country.add_new_party(keys)
    country.add_polls(red=35, blue=35, gold=8, other=2, new=20)
    forecast = country.compute_forecast()
    assert_consistent_shares(forecast)
    new = pivot_areas(forecast).new
    assert new.corr(country.previous_shares.join(country.areas)[correlate]) > 0.9 and new.std() > 2


def test_allies_transfer_votes_in_close_contests_and_where_one_is_absent(country):
    previous = country.previous_shares.gold
    strongest = previous.idxmax()
    country.standing["gold"] = (previous > 0) & (previous.index != strongest)
    country.add_unchanged_polls()
    unallied = country.estimate_shares()
    country.settings = "allies = [['red', 'gold']]"
    forecast = country.compute_forecast()
    assert_consistent_shares(forecast)
    allied = pivot_areas(forecast)
    assert allied.red[strongest] > unallied.red[strongest] + 10
    margin = (unallied.red - unallied.blue).abs()[unallied.gold.notna()]
    retention = (allied.gold / unallied.gold)[margin.index]
    assert retention[margin < 5].mean() < retention[margin > 30].mean() - 0.08


def test_ally_transfer_rate_scales_the_transfers(country):
    country.add_polls(red=30, blue=42, gold=25, other=3)
    unallied = country.estimate_shares()

    def compute_changes(transfer_rate):
        country.settings = f"allies = [['red', 'gold']]\nally_transfer_rate = {transfer_rate}"
        return (country.estimate_shares() - unallied).abs().red.mean()

    assert compute_changes(0) == pytest.approx(0, abs=1e-6)
    assert compute_changes(0.6) > 1.8 * compute_changes(0.3) > 0.5


def test_analyst_estimate_determines_its_area(country):
    country.add_unchanged_polls()
    country.settings = "estimates.A007 = { shares = { other = 60 }, reason = 'The Speaker' }"
    forecast = country.compute_forecast()
    assert_consistent_shares(forecast)
    assert pivot_areas(forecast).other["A007"] == pytest.approx(60)
    probabilities = pivot_areas(forecast, "win_probability").other
    assert probabilities["A007"] > 0.99 and probabilities.drop("A007").max() == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            "estimates.A07 = { shares = { other = 60 }, reason = 'x' }",
            "'A07' is not an area. Did you mean",
        ),
        (
            "estimates.A007 = { shares = { red = 60, blue = 60 }, reason = 'x' }",
            "must sum to at most 100, got 120",
        ),
        ("ally_transfer_rate = 0.2", "ally_transfer_rate: it needs allies"),
        ("allies = [['red', 'green']]", "allies: 'green' is not one of the parties"),
    ],
)
def test_settings_that_contradict_the_tables_are_rejected(country, settings, message):
    country.add_unchanged_polls()
    country.settings = settings
    with pytest.raises(InputError, match=message):
        country.load_snapshot()


def test_independent_can_win_when_polls_leave_no_share_for_others(country):
    country.standing.loc["A001", ["red", "blue"]] = False
    country.previous.loc["A001"] = [0, 0, 15_000, 35_000]
    country.add_polls(red=40, blue=48, gold=12)
    other = country.compute_forecast().areas.query("area == 'A001' and party == 'other'").iloc[0]
    assert other.high > 50 and other.win_probability > 0.1


def test_strong_party_is_inferred_to_stand_only_where_it_stood(country):
    country.previous["gold"] = np.where(np.arange(200) == 7, 40_000, 0)
    country.add_polls(red=40, blue=56)
    country.write_project()
    file = country.directory / "election.toml"
    file.write_text(file.read_text().replace('tables.candidates = "candidates.csv"', ""))
    project = Project(file, country.directory / "workspace")
    assert any("gold had votes in 1 of 200" in note for note in project.check(EVE).notes)
    (gold,) = country.compute_forecast(project).areas.query("party == 'gold'").itertuples()
    assert gold.area == "A007" and 10 < gold.low < gold.share < gold.high < 75
