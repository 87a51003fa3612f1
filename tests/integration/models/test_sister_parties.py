"""Sister parties, against the same election with one party in their place."""

import numpy as np
import pytest

from forecast.errors import InputError
from forecast.scaffolding.check.evidence_notes import describe_candidacies
from tests.support.synthetic_country import SyntheticCountry, compute_posteriors, pivot_areas

POLLS = {"red": 46, "blue": 40, "gold": 10, "other": 4}
NAVY_FRACTIONS = {
    "disjoint": 1.0 * (np.arange(200) < 50),
    "scattered": 1.0 * (np.arange(200) % 7 == 0),
    "competing": 0.25,
}
SISTERS = "system.sisters = { Union = ['blue', 'navy'] }"


def split_blue(country, layout):
    """Give the sister Navy the fraction of Blue's votes that `layout` has for each area."""
    blue, fractions = country.previous["blue"], NAVY_FRACTIONS[layout]
    country.previous = country.previous.assign(blue=blue * (1 - fractions), navy=blue * fractions)
    country.standing = country.standing.assign(**country.previous[["blue", "navy"]].gt(0))
    country.parties, country.settings = "['red', 'blue', 'gold', 'other', 'navy']", SISTERS


def create_country(directory, days_left):
    directory.mkdir()
    country = SyntheticCountry(directory)
    country.days_left = days_left
    return country


@pytest.mark.parametrize(
    ("layout", "days_left", "figures"),
    [("disjoint", 200, {"Union": 40}), ("competing", 1, {"blue": 28, "navy": 12})],
)
def test_sisters_have_the_mean_and_error_of_one_party(tmp_path, layout, days_left, figures):
    single, pair = (create_country(tmp_path / name, days_left) for name in ("single", "pair"))
    single.add_polls(**POLLS)
    split_blue(pair, layout)
    pair.add_polls(red=46, gold=10, other=4, **figures)
    expected = single.compute_forecast().tables.simulated_shares["blue"]
    shares = pair.compute_forecast().tables.simulated_shares
    total = shares["blue"] + shares["navy"]
    assert total.mean() == pytest.approx(expected.mean(), abs=0.3)
    assert total.std() == pytest.approx(expected.std(), rel=0.07)
    assert shares["blue"].corr(shares["navy"]) > 0.25
    angles = np.arctan(np.sqrt(shares["navy"] / shares["blue"]))
    assert 0.3 < np.sqrt(total.mean()) * angles.std() / np.sqrt(total).std() < 0.8


@pytest.mark.parametrize("layout", ["disjoint", "scattered"])
def test_sisters_in_different_areas_have_the_area_errors_of_one_party(tmp_path, layout):
    single, pair = (create_country(tmp_path / name, 1) for name in ("single", "pair"))
    single.add_polls(**POLLS)
    split_blue(pair, layout)
    pair.add_polls(red=46, Union=40, gold=10, other=4)
    expected, actual = (
        compute_posteriors(country.load_snapshot())["main"].main.distribution.variance
        for country in (single, pair)
    )
    actual[:, 1] += actual[:, 4]  # Blue and Navy.
    is_navy = NAVY_FRACTIONS[layout] > 0
    sd_ratios = np.sqrt(actual[is_navy, :4].mean(axis=0) / expected[is_navy].mean(axis=0))
    assert sd_ratios[[0, 2, 3]] == pytest.approx(1, abs=0.03)
    assert sd_ratios[1] == pytest.approx(1, abs=0.15)


def test_check_notes_only_areas_where_no_sister_stands(tmp_path):
    country = SyntheticCountry(tmp_path)
    split_blue(country, "scattered")
    country.add_polls(red=46, Union=40, gold=10, other=4)
    country.standing.loc["A007", "navy"] = False
    inputs = country.load_snapshot()
    notes = " ".join(describe_candidacies(inputs.config, inputs.election.races[0]))
    assert "A major party has no candidate, or had none last time, in A007. " in notes


@pytest.mark.parametrize(
    ("label", "suggestion"),
    [("Union", "names: 'blue', 'navy'"), ("Workers", "names: 'red'"), ("glod", "mean 'gold'")],
)
def test_unknown_ally_error_suggests_party_codes(tmp_path, label, suggestion):
    country = SyntheticCountry(tmp_path)
    country.parties = "{ red = { name = 'Workers' }, blue = {}, gold = {}, navy = {} }"
    country.settings = f"{SISTERS}\nallies = [['{label}', 'gold']]"
    with pytest.raises(InputError, match=f"allies: '{label}' is not one of .*{suggestion}"):
        country.load_snapshot()


def test_sister_that_stands_alone_in_a_few_seats_has_their_joint_support_there(tmp_path):
    """Blue still stands in most seats of every region, as a party that is polled everywhere does."""
    single, pair = (create_country(tmp_path / name, 1) for name in ("single", "pair"))
    single.add_polls(**POLLS)
    split_blue(pair, "scattered")
    pair.add_polls(red=46, Union=40, gold=10, other=4)
    expected, shares = single.estimate_shares(), pair.estimate_shares().fillna(0)
    assert (shares.blue + shares.navy).mean() == pytest.approx(expected.blue.mean(), abs=0.1)


def test_sisters_keep_their_total_where_one_stands_down_or_newly_stands(tmp_path):
    country = SyntheticCountry(tmp_path)
    split_blue(country, "scattered")
    country.add_polls(red=46, Union=40, gold=10, other=4)
    before = country.estimate_shares()[["blue", "navy"]].sum(axis="columns")
    country.standing.loc[["A001", "A002"], ["blue", "navy"]] = [[True, True], [False, True]]
    after = country.estimate_shares()[["blue", "navy"]].sum(axis="columns")
    assert after[["A001", "A002"]].tolist() == pytest.approx(before[["A001", "A002"]], abs=4)


def test_analyst_estimate_removes_the_sisters_errors_from_its_area(tmp_path):
    country = SyntheticCountry(tmp_path)
    split_blue(country, "disjoint")
    country.add_polls(red=46, Union=40, gold=10, other=4)
    country.settings += "\nestimates.A000 = { shares = { navy = 50 }, error = 2, reason = 'x' }"
    (posterior,) = compute_posteriors(country.load_snapshot()).values()
    assert posterior.main.distribution.variance[0, -1] == pytest.approx(0.02**2)


def test_analyst_estimate_applies_under_a_published_method(tmp_path):
    country = SyntheticCountry(tmp_path)
    country.add_polls(**POLLS)
    country.settings = (
        "method = 'europe_elects'\nestimates.A001 = { shares = { gold = 70 }, reason = 'x' }"
    )
    forecast = country.compute_forecast()
    assert pivot_areas(forecast).gold["A001"] == pytest.approx(70)
    assert pivot_areas(forecast, "win_probability").gold["A001"] > 0.95
