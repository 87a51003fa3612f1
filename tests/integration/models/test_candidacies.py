"""Parties that stand in only some areas, and candidates that only local polls measure."""

from datetime import timedelta

import pandas as pd
import pytest

from tests.support.synthetic_country import (
    AREA_CODES,
    EVE,
    estimate_area_shares,
    pivot_areas,
)

NATIONAL_SHARES = {"red": 38, "blue": 44, "gold": 10, "other": 3}


def estimate_meadow_shares(sandbox, day):
    return estimate_area_shares(sandbox.load_snapshot(day)).Meadow


def estimate_national_shares(country, project=None):
    """The areas are of equal size."""
    return country.estimate_shares(project).fillna(0).mean()


def withdraw_candidates(country, party, area_codes, days_ago):
    """Write the project with withdrawal dates in its table of candidates, and return it."""
    project, file = country.write_project(), country.directory / "candidates.csv"
    rows = pd.read_csv(file)
    is_withdrawn = (rows.party == party) & rows.area.isin(area_codes)
    rows["withdrawn"] = pd.Series(EVE - timedelta(days_ago), rows.index).where(is_withdrawn)
    rows.to_csv(file, index=False)
    return project


def test_withdrawals_change_nothing_where_the_party_still_stands(copy_case):
    sandbox = copy_case("withdrawn-20-of-25")
    before, after = sandbox.compute_forecast(EVE - timedelta(1)), sandbox.compute_forecast(EVE)
    remaining = pivot_areas(after).Meadow.dropna().index
    assert len(remaining) == 5
    for column in ("share", "low", "high"):
        expected, actual = (pivot_areas(each, column).Meadow[remaining] for each in (before, after))
        assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=1)
    assert after.seats.set_index("party").loc["other", "mean"] == 0

    sandbox.edit_table("cands.csv", lambda rows: rows[rows.withdrawn == ""])
    assert pivot_areas(sandbox.compute_forecast(EVE)).equals(pivot_areas(after))


@pytest.mark.parametrize(("polled_share", "expected_ratio"), [(19, 1), (3, 1), (1, 0.5)])
def test_fall_in_later_polls_is_attributed_to_the_withdrawals(
    copy_case, polled_share, expected_ratio
):
    """With 5 of 25 seats, an unchanged party polls about 2.4 if it is offered only where it stands."""
    sandbox = copy_case("withdrawn-20-of-25")
    before = estimate_meadow_shares(sandbox, EVE - timedelta(1))
    sandbox.edit_table("cands.csv", lambda rows: rows.replace("2031-05-06", "2031-04-18"))

    def change_later_polls(rows):
        transfer = (19 - polled_share) // 2
        shares = [str(share) for share in (38 + transfer, 33 + transfer, polled_share)]
        rows.loc[rows.To >= "2031-04-18", ["Harbour", "Union", "Meadow"]] = shares
        return rows

    sandbox.edit_table("polls.csv", change_later_polls)
    after = estimate_meadow_shares(sandbox, EVE).dropna()
    assert after.mean() / before[after.index].mean() == pytest.approx(expected_ratio, abs=0.2)


@pytest.mark.parametrize("previous_votes", [0, 2_500])
def test_party_with_scattered_candidates_gets_its_polled_share_in_each(country, previous_votes):
    country.add_new_party(standing=country.standing.index.isin(AREA_CODES[::9]))
    country.previous["new"] = previous_votes * country.standing.new
    (country.directory / "sizes.toml").write_text("swing.newly_standing = 0")  # Uniform support.
    country.settings = 'sizes = "sizes.toml"'
    country.add_polls(**NATIONAL_SHARES, new=5)
    forecast = country.compute_forecast()
    assert pivot_areas(forecast).new.dropna().to_numpy() == pytest.approx(5, abs=1.5)
    assert forecast.seats.set_index("party").high["new"] == 0


@pytest.mark.parametrize(
    ("evidence", "expected_share"), [(None, 8), ("key", 32), ("history", 32), ("local polls", 32)]
)
def test_party_of_one_region_is_concentrated_there_on_evidence(country, evidence, expected_share):
    country.add_new_party("regional = true" * (evidence == "key"), country.areas.region == "North")
    country.add_polls(red=37, blue=42, gold=10, other=3, new=8)
    if evidence == "history":
        country.previous["new"] = 5_000 * country.standing.new
    if evidence == "local polls":
        country.add_polls("North", firms=1, red=27, blue=31, gold=8, other=2, new=32)
    assert country.estimate_shares().new.mean() == pytest.approx(expected_share, rel=0.15)
    notes = " ".join(country.write_project().check(EVE).notes)
    assert ("parties.new.regional = true" in notes) == (evidence is None)


def test_regional_polls_are_not_concentrated_in_the_remaining_candidates(country):
    country.add_polls(**NATIONAL_SHARES)
    country.add_polls("North", **NATIONAL_SHARES)
    before = country.estimate_shares().gold
    country.standing.loc[AREA_CODES[10:50], "gold"] = False
    after = country.estimate_shares().gold.dropna()
    assert (after < before[after.index] + 1).all()


def test_pooled_independent_who_leads_the_areas_polls_is_the_favourite(copy_case):
    forecast = copy_case("independent-seat-polls").compute_forecast(EVE)
    assert pivot_areas(forecast).other["C01"] == pytest.approx(48, abs=3)
    probabilities = pivot_areas(forecast, "win_probability").other
    assert probabilities["C01"] > 0.85 and probabilities.drop("C01").max() == 0
    assert pivot_areas(forecast).other.drop("C01").max() < 4


def test_named_independent_gets_the_share_in_the_areas_polls(country):
    country.add_new_party(standing=country.standing.index == "A003")
    country.add_polls(**NATIONAL_SHARES)
    assert country.estimate_shares().new["A003"] < 10
    country.add_polls("A003", firms=2, size=500, red=25, blue=28, gold=4, other=2, new=41)
    forecast = country.compute_forecast()
    assert pivot_areas(forecast).new["A003"] == pytest.approx(41, abs=3)
    assert pivot_areas(forecast, "win_probability").new["A003"] > 0.7


def test_party_stands_in_an_area_until_its_last_candidate_withdraws(copy_case):
    sandbox = copy_case("withdrawn-20-of-25")
    replacement = pd.DataFrame({"area": ["C25"], "party": "Meadow", "withdrawn": ""})
    sandbox.edit_table("cands.csv", lambda rows: pd.concat([replacement, rows]))
    assert estimate_meadow_shares(sandbox, EVE)["C25"] > 5


def test_transfer_to_an_ally_that_polls_reflect_is_not_repeated(country):
    country.settings = "allies = [['red', 'gold']]"
    country.add_polls(age=20, red=38, blue=45, gold=14, other=3)
    country.add_polls(age=3, red=47, blue=45, gold=5, other=3)
    country.add_polls(red=47, blue=45, gold=5, other=3)
    project = withdraw_candidates(country, "gold", AREA_CODES[:140], 10)
    shares = estimate_national_shares(country, project)
    assert shares.to_numpy() == pytest.approx([47, 45, 5, 3], abs=1.2)


def test_withdrawal_of_the_last_candidate_changes_little(country):
    country.settings = "allies = [['red', 'gold']]"
    country.add_polls(age=3, red=38, blue=45, gold=14, other=3)
    with_one_left, with_none_left = (
        estimate_national_shares(country, withdraw_candidates(country, "gold", codes, 1)).red
        for codes in (AREA_CODES[1:], AREA_CODES)
    )
    assert with_none_left == pytest.approx(with_one_left, abs=1) and with_none_left > 50


def test_one_poll_after_a_withdrawal_outweighs_polls_of_the_old_lineup(country):
    country.add_polls(age=8, red=35, blue=35, gold=27, other=3)
    country.add_polls(firms=1, size=800, red=38, blue=58, other=4)
    project = withdraw_candidates(country, "gold", AREA_CODES, 4)
    assert estimate_national_shares(country, project).blue > 55


def test_first_poll_after_a_split_leaves_other_parties_unchanged(country):
    country.add_new_party("parent = 'red'")
    country.add_polls(age=5, red=40, blue=46, gold=10, other=4)
    country.add_polls(firms=1, red=26, new=14, blue=46, gold=10, other=4)
    shares = estimate_national_shares(country)
    assert shares[["blue", "other", "new"]].to_numpy() == pytest.approx([46, 4, 14], abs=1.7)
