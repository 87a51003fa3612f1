"""The tables of seats and lists are consistent with each other and with the chamber."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forecast import InputError
from forecast.scaffolding.demo.federation import GROUPS, write_federation
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.gallery import configure_election
from tests.support.sandbox import Sandbox
from tests.support.seat_summaries import describe_seat_allocation


@settings(max_examples=5, deadline=None)
@given(seed=st.integers(0, 1_000), country_count=st.integers(3, 7))
def test_list_seats_sum_by_country_and_by_group(tmp_path_factory, seed, country_count):
    sandbox, rng = Sandbox(tmp_path_factory.mktemp("federation")), np.random.default_rng(seed)
    write_federation(sandbox.inputs, seed, country_count)

    def append_random_groups(group):
        return "|".join([group, *rng.choice(list(GROUPS), rng.choice([0, 0, 2]))])

    sandbox.edit_table(
        "lists.csv", lambda rows: rows.assign(group=rows.group.map(append_random_groups))
    )
    forecast = sandbox.compute_forecast()
    lists = forecast.tables.lists

    seats = sandbox.read_table("constituencies.csv").set_index("country").seats.astype(int)
    assert lists.groupby("country").seats.sum().to_dict() == seats.to_dict()
    seat_orders = sandbox.read_table("lists.csv").set_index("list").group.str.split("|")
    member_groups = [
        seat_orders[name][min(seat, len(seat_orders[name]) - 1)]
        for name, seat_count in zip(lists["list"], lists.seats, strict=True)
        for seat in range(seat_count)
    ]
    groups = forecast.seats.set_index("party").seats
    assert pd.Series(member_groups).value_counts().to_dict() == groups[groups > 0].to_dict()
    assert sandbox.compute_forecast().tables.lists.equals(lists)


def test_unmodelled_seats_complete_the_chamber(sandbox):
    sandbox.replace_setting("[system]", '[system]\nunmodelled = { "Far Isles" = 9 }')
    forecast = sandbox.compute_forecast(quick=True)
    seats = forecast.seats.set_index("party")
    assert (seats.seats.sum(), seats.seats["Far Isles"], forecast.record.majority) == (33, 9, 17)
    assert seats["mean"].sum() == pytest.approx(33)
    assert seats.majority_probability["union"] == pytest.approx(
        (forecast.tables.simulated_seats.union >= 17).mean()
    )
    assert forecast.areas.groupby("area").win_probability.sum().to_numpy() == pytest.approx(1)


def test_overhang_appears_in_the_tables_and_the_stated_law(sandbox, world):
    configure_election(sandbox, world, ["toplines"], 'law = "mixed.toml"')
    law = sandbox.inputs / "mixed.toml"
    law.write_text(law.read_text().replace('"unseated"', '"overhang"\nlifted_by_wins = 1'))
    forecast = sandbox.compute_forecast()
    sizes = forecast.tables.simulated_seats.sum(axis="columns")
    assert sizes.min() >= 72 and sizes.nunique() > 1
    assert forecast.tables.lists.seats.sum() == forecast.seats.seats.sum() == round(sizes.mean())
    assert forecast.seats.mean_local.sum() == pytest.approx(72)
    assert forecast.seats.overhang_probability.max() > 0.5
    text = describe_seat_allocation(forecast)
    assert "3% nationally, or 1 constituency seat." in text and "the chamber grows" in text


def test_election_without_areas_is_one_district(tmp_path):
    sandbox = Sandbox(tmp_path)
    sandbox.inputs.mkdir()
    files = {
        "election.toml": 'name = "T"\nparties = ["a", "b", "c"]\n[tables]\ntoplines = "t.csv"\nprevious = "p.csv"\n[system]\nlaw = "law.toml"',
        "law.toml": 'name = "L"\n[default]\nseats = 100\nformula = "sainte_lague"\nthreshold = 10',
        "p.csv": "party,share\na,48\nb,32\nc,9",
        "t.csv": f"pollster,end,sample_size,a,b,c\nOne,{LAST_DAY},9000,54,36,2\nTwo,{LAST_DAY},9000,54,36,2",
    }
    for name, text in files.items():
        (sandbox.inputs / name).write_text(text)
    forecast = sandbox.project.run(LAST_DAY)
    assert forecast.national.share.tolist() == pytest.approx([54, 36, 2, 8], abs=1.3)
    assert forecast.seats.seats.tolist() == pytest.approx([60, 40, 0], abs=1)
    assert forecast.tables.previous.seats.tolist() == [60, 40, 0, 0]
    (sandbox.inputs / "t.csv").write_text("pollster,end,a,b,c")
    with pytest.raises(InputError, match=r"t\.csv: no poll can be used"):
        sandbox.project.run(LAST_DAY)
