"""The pages state the provisions that a forecast applied, and no others."""

from datetime import date

import pytest

from forecast.domain import AppliedRule, RuleScope
from forecast.rendering.wording.law_description import RuleDescription
from tests.support.seat_summaries import describe_seat_allocation

DAY = date(2031, 5, 6)
FULL_SCOPE = RuleScope(
    district_count=3,
    region_count=2,
    has_list_lengths=True,
    coalitions={"c": 2},
    alliances=[["a", "m"]],
    independents=["i"],
    minorities=["m"],
)
QUOTA = {"formula": "largest_remainder"}
BONUS_KEYS = [{"threshold": 25}, {"step": 1, "max_seats": 4}, {"per_member": True}]
TIER = {"added": 5, "threshold": 2}
TIER_KEYS = [
    QUOTA,
    {"lifted_by_regions": (1, 2)},
    {"exhausted_lists": "vacant"},
    {"majority_guarantee": True},
]


def compute_seats_and_text(sandbox, rule, **party_keys):
    (sandbox.inputs / "law.toml").write_text(f'name = "L"\n[default]\n{rule}')
    for party, keys in party_keys.items():
        sandbox.replace_setting(f"{party} = {{ name", f"{party} = {{ {keys}, name")
    forecast = sandbox.compute_forecast(DAY)
    return forecast.seats.set_index("party"), describe_seat_allocation(forecast)


def describe_rule(scope=FULL_SCOPE, **keys):
    description = RuleDescription(AppliedRule(**keys, scope=scope), {})
    tier = description.describe_upper_tier() if "upper_tier" in keys else []
    return " ".join([*description.describe_districts(), *tier, *description.describe_limits()])


def test_coalition_threshold_is_stated_only_where_it_is_applied(copy_case):
    sandbox, rule = copy_case("dask-law"), "national_threshold = 4\ncoalition_thresholds = [15]"
    seats, text = compute_seats_and_text(sandbox, rule)
    assert seats.threshold_probability["Lantern"] > 0.95
    assert "No list is marked as a coalition" in text and "15%" not in text
    seats, text = compute_seats_and_text(sandbox, rule, Lantern="members = 3")
    assert seats.threshold_probability["Lantern"] < 0.05
    assert "As a coalition of 3 parties, Lantern needs 15%" in text


def test_alliance_is_applied_and_stated(copy_case):
    sandbox = copy_case("dask-law")
    alone, text = compute_seats_and_text(sandbox, "")
    assert "Allied" not in text
    allied, text = compute_seats_and_text(
        sandbox, "", Meadow='alliance = "x"', Lantern='alliance = "x"'
    )
    assert (allied["mean"] - alone["mean"])[["Meadow", "Lantern"]].sum() > 3
    assert "Allied lists pool their votes" in text and "Meadow and Lantern" in text


def test_single_seats_with_a_national_threshold_are_not_described_as_plurality(copy_case):
    sandbox = copy_case("dask-law")
    sandbox.edit_table(
        "constituencies.csv",
        lambda rows: rows.set_axis([*rows.columns[:-1], "seats"], axis=1).assign(seats=1),
    )
    assert (
        "20% of the national vote" in compute_seats_and_text(sandbox, "national_threshold = 20")[1]
    )


def test_threshold_base_that_polls_do_not_give_is_not_claimed():
    text = describe_rule(threshold=5, threshold_base="all ballots")
    assert "5% of valid votes" in text and "The law measures it against all ballots" in text


@pytest.mark.parametrize(
    ("base", "change"),
    [
        (QUOTA, {"quota": "droop"}),
        (QUOTA, {"quota": "hagenbach_bischoff"}),
        (QUOTA, {"quota_base": "all"}),
        (QUOTA, {"quota_rounding": "up"}),
        (QUOTA, {"second_quota": True}),
        (QUOTA, {"independent_surplus": "set_aside"}),
        (QUOTA, {"deferred": 1}),
        (QUOTA | {"deferred": 1}, {"defer": "smallest_remainder"}),
        ({"formula": "sainte_lague"}, {"first_divisor": 1.4}),
        ({"threshold": 5}, {"independent_threshold": 0}),
        ({"threshold": 5}, {"national_threshold": 3}),
        ({}, {"minority_threshold": 1}),
        ({}, {"national_first": True}),
        ({"seats": 9, "national_first": True}, {"bonus": {"seats": 2}}),
        *(
            ({"seats": 9, "bonus": {"seats": 2}}, {"bonus": {"seats": 2} | keys})
            for keys in BONUS_KEYS
        ),
        *(({"upper_tier": TIER}, {"upper_tier": TIER | keys}) for keys in TIER_KEYS),
        (
            {"upper_tier": {"added": 5, "excess": "returned"}},
            {"upper_tier": {"added": 5, "excess": "returned", "smallest_returning_district": 3}},
        ),
    ],
)
def test_key_that_is_applied_is_stated(base, change):
    assert describe_rule(**base | change) != describe_rule(**base)


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ({}, {"first_divisor": 1.4}),
        ({}, {"second_quota": True, "deferred": 2, "quota": "droop"}),
        ({}, {"independent_threshold": 2, "minority_threshold": 1}),
        ({}, {"national_first": True}),
        ({}, {"constituencies": {"North": 3, "South": 4}}),
        (QUOTA, {"independent_surplus": "set_aside"}),
        (
            {"upper_tier": {"added": 5, "threshold": 5}},
            {"upper_tier": {"added": 5, "threshold": 5, "lifted_for_minorities": True}},
        ),
        ({"upper_tier": {"added": 5}}, {"upper_tier": {"added": 5, "regional_lists": True}}),
        ({"upper_tier": TIER}, {"upper_tier": TIER | {"lifted_by_regions": (2, 3)}}),
    ],
)
def test_key_that_has_no_effect_on_ordinary_lists_in_one_district_is_not_stated(base, change):
    assert describe_rule(RuleScope(), **base | change) == describe_rule(RuleScope(), **base)
