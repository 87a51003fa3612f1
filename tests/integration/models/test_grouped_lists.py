"""Forecasts of lists that sit in groups, in one country and in several."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.models.baselines import apply_uniform_swing
from forecast.models.polls.unreported_shares import impute_complete_shares
from forecast.scaffolding.demo.federation import write_federation
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.summaries.evidence_summary import _compute_national_error
from tests.support.grouped_lists import (
    DAY,
    POLL_HEADER,
    convert_to_single_seats,
    format_poll_row,
    write_lines,
    write_list_election,
)
from tests.support.sandbox import Sandbox
from tests.support.synthetic_country import compute_posteriors

POLLED_SHARES = np.array([0.4, 0.2, 0.2, 0.1, 0.02, 0.08])


@pytest.fixture
def list_election(tmp_path):
    return write_list_election(tmp_path)


@pytest.fixture
def federation_sandbox(tmp_path):
    write_federation(tmp_path / "inputs", seed=3)
    return Sandbox(tmp_path)


def test_poll_columns_map_to_lists_and_swing_is_multiplicative(list_election):
    (polls,) = list_election.load_snapshot(DAY).polls
    shares = impute_complete_shares(polls.ballot, polls.used.shares, polls.recent.shares)
    assert shares == pytest.approx(np.tile(POLLED_SHARES, (2, 1)), abs=0.012)
    forecast = list_election.compute_forecast(DAY)
    lists, groups = forecast.tables.lists.set_index("list"), forecast.seats.set_index("party")
    # D'Hondt on 60 : 30 : 20 : 0 : 2 in the North, and 20 : 10 : 20 : 20 : 2 in the South.
    assert lists.seats.tolist() == pytest.approx([9, 4, 4, 3, 0], abs=1)
    assert lists.seats.sum() == groups.seats.sum() == 20
    assert groups["mean"]["x"] == pytest.approx(lists["mean"]["Joint"] - 1)


def test_additive_swing_preserves_differences_between_areas(list_election):
    (race,) = list_election.load_snapshot(DAY).election.races
    north, south = apply_uniform_swing(race.main_ballot, POLLED_SHARES[None], additive=True)[0]
    assert (north[0] / north[2], south[0] / south[2]) == pytest.approx((0.65 / 0.2, 0.15 / 0.2))
    assert (north[3], south[3] / south[2]) == pytest.approx((0, 1))


def test_single_seat_constituencies_are_forecast_as_plurality(list_election):
    convert_to_single_seats(list_election)
    list_election.replace_setting('method = "europe_elects"', "")
    forecast = list_election.compute_forecast(DAY)
    assert forecast.record.kind == "plurality"
    assert forecast.areas.win_probability.to_numpy() == pytest.approx(forecast.areas.mean_seats)
    assert forecast.areas.query("area == 'North' and party == 'x'").win_probability.item() > 0.95


def test_pooled_party_holds_a_seat_only_where_one_defunct_list_came_first(list_election):
    convert_to_single_seats(list_election)
    write_lines(
        list_election.inputs / "previous.csv",
        "constituency,list,share_pct",
        *("North,Old,40", "North,Hidden,30", "North,Gone,30"),
        *("South,Old,20", "South,Local,30", "South,Gone,50"),
    )
    assert list_election.compute_forecast(DAY).tables.contests.holder.tolist() == ["x", "other"]


@pytest.mark.parametrize("method", ["combined", "europe_elects"])
def test_independents_are_counted_once_if_pollsters_use_different_columns(list_election, method):
    """Both polls agree, but only the second has the independents in the column `Other`."""
    write_lines(
        list_election.inputs / "lists.csv",
        "list,poll_columns,kind,group",
        *("Old,A,list,x", "Local,B,list,y", "Hidden,Other,independent,z"),
    )
    write_lines(
        list_election.inputs / "polls.csv",
        f"{POLL_HEADER},A,B,Alliance,Other",
        format_poll_row("One", 0, "45%,38%,17%,Not Available", "European"),
        format_poll_row("Two", 5, "45%,38%,3%,14%"),
    )
    results = ("Old,45", "Local,35", "Hidden,17")
    rows = [f"{area},{result}" for area in ("North", "South") for result in results]
    write_lines(list_election.inputs / "previous.csv", "constituency,list,share_pct", *rows)
    list_election.replace_setting("europe_elects", method)
    list_election.append_settings('[polls]\nscope = "European"')
    shares = list_election.compute_forecast(DAY).tables.lists.share
    assert shares.tolist() == pytest.approx([45, 38, 14], abs=0.5)


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ({"poll_columns": {"S": "Splt"}}, r"column 'S'.*has 20%.*poll_columns"),
        ({"Old": "Olde"}, r"lists\.csv.*'Olde' has no previous result.*mean 'old'"),
    ],
)
def test_misspelt_poll_column_or_previous_list_is_rejected(list_election, replacements, message):
    list_election.edit_table("lists.csv", lambda rows: rows.replace(replacements))
    with pytest.raises(InputError, match=message):
        list_election.load_snapshot(DAY)


def test_recorded_national_error_covers_every_country(federation_sandbox):
    snapshot = federation_sandbox.load_snapshot()
    estimates = [posterior.main for posterior in compute_posteriors(snapshot).values()]
    errors = [_compute_national_error([estimate]) for estimate in estimates]
    overall = _compute_national_error(estimates)
    assert min(errors) < overall < max(errors)
    assert overall == pytest.approx(_compute_national_error(estimates[::-1]))


def test_seat_intervals_match_the_simulations_and_widen_with_each_error(federation_sandbox):
    def compute_total_width():
        forecast = federation_sandbox.compute_forecast()
        seats, tables = forecast.seats.set_index("party"), forecast.tables
        assert seats.seats.sum() == forecast.record.chamber == tables.lists.seats.sum()
        quantiles = tables.simulated_seats[seats.index].quantile([0.025, 0.975]).T.to_numpy()
        assert np.abs(quantiles - seats[["low", "high"]].to_numpy()).max() <= 1
        return (seats.high - seats.low).sum()

    with_group_error = compute_total_width()
    federation_sandbox.append_settings("[error]\nfamily = 0")
    with_national_error = compute_total_width()
    file = federation_sandbox.file
    file.write_text(f'method = "europe_elects"\n{file.read_text()}')
    assert with_group_error > with_national_error > compute_total_width()


def test_poll_counts_from_its_publication_date(federation_sandbox):
    next_day = LAST_DAY + timedelta(1)
    hashes = federation_sandbox.load_snapshot().hashes
    late = {"pollster": "Late", "end": str(LAST_DAY), "published": str(next_day)}
    federation_sandbox.edit_table(
        "polls/A001.csv", lambda rows: pd.concat([rows, rows.head(1).assign(**late)])
    )
    assert federation_sandbox.load_snapshot().hashes == hashes
    assert "Late" in set(federation_sandbox.load_snapshot(next_day).poll_table.pollster)
