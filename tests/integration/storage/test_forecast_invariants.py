"""Validation rejects a forecast that violates an invariant, and skewed shares violate none."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forecast.domain import build_share_table, compute_interval
from forecast.errors import FitError
from forecast.storage.invariants import validate_forecast
from tests.support.random_elections import generate_election


@pytest.fixture(scope="module")
def forecast(tmp_path_factory):
    return generate_election("grouped", 1).run_forecast(tmp_path_factory.mktemp("grouped"))


def validate_with_tables(forecast, **tables):
    validate_forecast(replace(forecast, tables={**forecast.tables, **tables}))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("national", "high = share - 0.01", "outside the range"),
        ("areas", "low = share + 0.01", "outside the range"),
        ("regions", "low = share + 0.01", "outside the range"),
        ("seats", "high = seats - 1", "outside the range"),
        ("lists", "low = seats + 1", "outside the range"),
        ("lists", "share_high = share - 0.01", "outside the range"),
        ("national", "most_votes_probability = 0.1", "probabilities of the most votes do not sum"),
        (
            "areas",
            "win_probability = win_probability * 0.98",
            "areas' win probabilities do not sum",
        ),
        ("regions", "share = low", "regions' shares do not sum"),
        ("areas", "share = (share - share) / 0", "not a number"),
        ("seats", "seats = 2 * seats", "its seats do not sum"),
        ("seats", "seats = low", "its seats do not sum"),
        ("lists", "seats = low", "do not sum to each country's"),
    ],
)
def test_invalid_figure_is_refused(forecast, name, change, message):
    with pytest.raises(FitError, match=message):
        validate_with_tables(forecast, **{name: forecast.tables[name].eval(change)})


def test_lists_that_do_not_sum_to_their_groups_are_refused(forecast):
    lists = forecast.tables.lists.assign(group=forecast.parties[0])
    with pytest.raises(FitError, match="do not sum to the parties'"):
        validate_with_tables(forecast, lists=lists)


def test_seats_that_do_not_follow_votes_are_refused(forecast):
    lists = forecast.tables.lists.assign(share_low=0, share_high=100)
    lists["share"] = 10 - lists["share"] / 10
    with pytest.raises(FitError, match="fewer seats than a list with fewer votes"):
        validate_with_tables(forecast, lists=lists)


def test_interval_contains_the_mean_of_a_very_skewed_share():
    small = np.where(np.arange(1_000) < 10, 0.2, 1e-5)
    simulated = np.column_stack([small, 1 - small])[:, None]
    table = build_share_table(
        pd.DataFrame(index=[0]), ["a", "b"], simulated.mean(axis=0), compute_interval(simulated)
    )
    assert table.eval("low <= share <= high").all()


def test_pooled_party_is_never_the_largest_party(tmp_path):
    election = generate_election("dhondt", 1)
    pooled = election.parties[:2]
    polls = election.tables["toplines"]
    tables = election.tables | {
        "toplines": polls.assign(other=polls[[*pooled, "other"]].sum(axis=1)).drop(columns=pooled),
        "previous": election.tables["previous"].replace(dict.fromkeys(pooled, "other")),
        "candidates": election.tables["candidates"].query("party not in @pooled"),
    }
    national = (
        replace(election, parties=election.parties[2:], tables=tables)
        .run_forecast(tmp_path)
        .national
    )
    assert national.set_index("party").most_votes_probability["other"] == 0
    assert national.party[national.share.idxmax()] == "other"
