"""Forecasts with a bonus, parallel tiers or vacant seats are valid, and state those rules."""

from dataclasses import replace

import pytest

from forecast.storage.invariants import validate_forecast
from tests.support.golden import copy_election
from tests.support.random_elections import DAY, generate_election
from tests.support.sandbox import Sandbox
from tests.support.seat_summaries import describe_seat_allocation


def test_headline_of_a_tied_race_gives_one_list_the_bonus(tmp_path):
    copy_election("examples/bonus", tmp_path)
    sandbox = Sandbox(tmp_path)
    shares = {"Harbour": 41, "Union": 41, "Lantern": 6, "Meadow": 7, "Tideway": 1, "other": 4}
    sandbox.edit_table("polls.csv", lambda rows: rows.assign(**shares))
    forecast = sandbox.compute_forecast(DAY)
    validate_forecast(forecast)
    leaders = forecast.seats.set_index("party").loc[["Harbour", "Union"]]
    assert leaders.bonus_probability.tolist() == pytest.approx([0.5, 0.5], abs=0.05)
    assert leaders.seats.max() - leaders.seats.min() >= 20  # The smallest bonus.
    assert (forecast.tables.simulated_seats.sum(axis="columns") == 300).all()
    assert "a bonus of 20 seats, if it has at least 25%" in describe_seat_allocation(forecast)


def test_parallel_example_fills_both_tiers(tmp_path):
    copy_election("examples/parallel", tmp_path)
    forecast = Sandbox(tmp_path).compute_forecast(DAY)
    assert forecast.record.chamber == 25 and forecast.seats.mean_local.sum() == pytest.approx(12)
    assert "Another 13 seats go to lists, in 2 regions" in describe_seat_allocation(forecast)


def test_vacant_seats_shrink_the_forecast_chamber(tmp_path):
    election = replace(generate_election("mixed", 1), system={"law": "germany"}, rule=None)
    candidates = election.tables["candidates"].assign(ballot="list", candidates=40)
    forecast = election.replace_table("candidates", candidates).run_forecast(tmp_path)
    validate_forecast(forecast)
    assert forecast.record.chamber < 500
    assert "stay empty" in describe_seat_allocation(forecast)
