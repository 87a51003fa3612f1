"""Polls of regions and single areas, as observations that update the prior."""

import pytest

from forecast import InputError
from tests.support.synthetic_country import pivot_areas

NATIONAL_SHARES = {"red": 40, "blue": 45, "gold": 12, "other": 3}


def compute_interval_widths(forecast):
    return pivot_areas(forecast, "high") - pivot_areas(forecast, "low")


def estimate_regional_shares(country):
    return country.estimate_shares().groupby(country.areas.region).mean()


def test_regional_poll_moves_its_region_and_the_other_regions_compensate(country):
    country.add_polls(**NATIONAL_SHARES)
    before = estimate_regional_shares(country).red
    country.add_polls("north", red=55, blue=30, gold=12, other=3)
    after = estimate_regional_shares(country).red
    assert after.North == pytest.approx(55, abs=3)
    assert (after < before).drop("North").all() and after.mean() == pytest.approx(40, abs=1.5)


def test_area_polls_move_the_area_and_narrow_its_interval(country):
    country.add_polls(**NATIONAL_SHARES)
    before = country.compute_forecast()
    shares = pivot_areas(before).loc["A001"]
    country.add_polls("A001", firms=2, size=600, red=shares.red + 12, blue=shares.blue - 12)
    after = country.compute_forecast()
    change = (pivot_areas(after) - pivot_areas(before)).red
    assert 7 < change["A001"] < 15 and change.drop("A001").abs().mean() < change["A001"] / 5
    width_ratios = compute_interval_widths(after) / compute_interval_widths(before)
    assert width_ratios.red["A001"] < 0.75


def test_small_or_old_poll_has_less_weight(country):
    country.add_polls(**NATIONAL_SHARES)
    national_polls, before = country.polls, country.estimate_shares().loc["A001"]

    def compute_change(**details):
        country.polls = list(national_polls)
        country.add_polls("A001", firms=1, red=before.red + 10, blue=before.blue - 10, **details)
        return country.estimate_shares().red["A001"] - before.red

    full_change = compute_change(size=1_000)
    assert 0 < compute_change(size=30) < 0.5 * full_change
    assert 0 < compute_change(size=1_000, age=80) < 0.9 * full_change


def test_subsamples_of_national_polls_are_not_counted_twice(country):
    country.add_polls(**NATIONAL_SHARES)
    before = country.compute_forecast().national.set_index("party")
    for row in list(country.polls):
        for region in ("North", "South", "East", "West"):
            country.polls.append(row | {"area": region, "sample_size": 500, "red": 43, "blue": 42})
    after = country.compute_forecast().national.set_index("party")
    assert after.share.to_numpy() == pytest.approx(before.share, abs=0.15)
    assert (after.high - after.low).red == pytest.approx((before.high - before.low).red, rel=0.06)


@pytest.mark.parametrize("area", ["North", "A001"])
def test_single_subsample_moves_its_own_area(country, area):
    country.add_polls(**NATIONAL_SHARES)
    before = country.estimate_shares().red["A001"]
    country.polls += [row | {"area": area, "red": 65, "blue": 20} for row in country.polls]
    assert country.estimate_shares().red["A001"] > before + 12


def test_unknown_area_label_is_rejected_with_a_suggestion(country):
    country.add_polls(**NATIONAL_SHARES)
    country.add_polls("Nort", **NATIONAL_SHARES)
    with pytest.raises(InputError, match=r"toplines.csv, column 'area': 'Nort' is not .*north"):
        country.load_snapshot()


def test_regional_polls_concentrate_a_new_party(country):
    country.add_new_party()
    country.add_polls(red=37, blue=42, gold=10, other=3, new=8)
    country.add_polls("North", firms=3, red=27, blue=31, gold=8, other=2, new=32)
    new = estimate_regional_shares(country).new
    assert new.North == pytest.approx(32, abs=6) and new.mean() == pytest.approx(8, abs=1)


def test_area_poll_detects_an_independent(country):
    country.add_polls(**NATIONAL_SHARES)
    country.add_polls("A001", firms=1, size=500, red=34, blue=29, gold=6, other=31)
    assert country.estimate_shares().other["A001"] > 20


def test_record_notes_missing_national_polls_and_unmeasured_parties(country):
    country.add_new_party()
    country.add_polls("North", **NATIONAL_SHARES)
    forecast = country.compute_forecast()
    national_note, party_note = forecast.record.notes
    assert "no national poll" in national_note and "new is in no poll" in party_note
    simulated_sd = forecast.tables.simulated_shares.blue.std()
    assert forecast.record.national_error == pytest.approx(simulated_sd, rel=0.2)
