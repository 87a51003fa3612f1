"""Scoring rules, applied to stored forecasts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.config import TableSource
from forecast.electoral_systems.loading import load_election_config
from forecast.evaluation.scoring.areas import score_areas
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.evaluation.scoring.list_seats import score_lists
from forecast.storage.forecast_files import read_forecast
from tests.support.sandbox import ROOT

STORED = ROOT / "tests/data/workspaces/format-1"
CONFIG = load_election_config(STORED / "respondents/election.toml")
SEATS = read_forecast(STORED / "respondents/archive/2031-05-05/1")
LISTS = read_forecast(STORED / "toplines/archive/2031-05-06/1")
AS_FORECAST = SEATS.areas[["area", "party"]].assign(votes=100 * SEATS.areas.share)
AS_PROJECTED = LISTS.tables.lists[["country", "list", "seats", "group"]]


@pytest.fixture
def write_source(tmp_path):
    def write_table(name, table):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        return TableSource(path=tmp_path / f"{name}.csv")

    return write_table


def score_against(forecast, *inputs):
    return score_areas(CONFIG, forecast, EvaluationInputs(*inputs))


def index_scores(result):
    return result.scores.set_index(["method", "measure"])


def test_pooled_candidates_are_not_summed_to_find_winner(write_source):
    rows = {"union": [3000], "harbour": [2500], "other": [2400, 2100], "meadow": [0], "isles": [0]}
    votes = pd.Series(rows, name="votes").explode().rename_axis("party").reset_index()
    results = SEATS.tables.contests[["area"]].merge(votes, how="cross")
    certain = results.query("party == 'union'").assign(win_probability=1)
    scores = index_scores(
        score_against(SEATS, write_source("results", results), [write_source("certain", certain)])
    )
    assert scores.loc[("certain", "winners"), ["called", "brier", "seat_error"]].tolist() == [
        6,
        0,
        0,
    ]


def test_omitted_candidate_is_scored_as_zero(write_source):
    row = SEATS.areas.query("party == 'meadow'").index[0]
    without = SEATS.areas.drop(index=row)
    forecast = replace(SEATS, tables={**SEATS.tables, "areas": without})
    result = score_against(
        forecast, write_source("results", AS_FORECAST), [write_source("peer", without)]
    )
    for method in ("forecast", "peer"):
        scores = index_scores(result).loc[(method, "meadow"), ["areas", "mae", "coverage"]]
        assert scores.tolist() == pytest.approx([6, SEATS.areas.share[row] / 6, 5 / 6], abs=1e-4)


def test_forecast_is_rescored_on_areas_of_partial_peer(write_source):
    first = AS_FORECAST.area[0]
    extra = 2500 * ((AS_FORECAST.area == first) & (AS_FORECAST.party == "union"))
    results = write_source("results", AS_FORECAST.assign(votes=AS_FORECAST.votes + extra))
    peers = [
        write_source("few", SEATS.areas.query("area == @first")),
        write_source("all", SEATS.areas),
    ]
    scores = index_scores(score_against(SEATS, results, peers)).xs("union", level="measure")
    share = SEATS.areas.query("area == @first and party == 'union'").share.item()
    error = (share + 25) / 1.25 - share
    methods = ["forecast", "all", "few", "forecast, scored like few"]
    assert scores.areas[methods].tolist() == [6, 6, 1, 1]
    assert scores.mae[methods].tolist() == pytest.approx(
        [error / 6, error / 6, error, error], abs=1e-4
    )
    assert "forecast, scored like all" not in scores.index


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("peer", {"area": "elsewhere"}, "none of the forecast's areas"),
        ("peer", {"party": "unheard of"}, "none of the parties"),
        ("forecast", {}, "is taken"),
    ],
)
def test_invalid_peer_is_rejected(write_source, name, change, message):
    peers = [write_source(name, SEATS.areas.assign(**change))]
    with pytest.raises(InputError, match=message):
        score_against(SEATS, write_source("results", AS_FORECAST), peers)


def test_result_without_a_party_is_rejected(write_source):
    with pytest.raises(InputError, match="no result for 'meadow'"):
        score_against(SEATS, write_source("results", AS_FORECAST.query("party != 'meadow'")))


def test_partial_result_has_no_national_shares(write_source):
    some = AS_FORECAST[AS_FORECAST.area != AS_FORECAST.area[0]]
    result = score_against(SEATS, write_source("results", some))
    assert (
        result.national.real.isna().all() and index_scores(result).areas["forecast", "union"] == 5
    )
    assert "no result for 1 of 6 areas" in result.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r.assign(list=r["list"] + "?"), "none of the forecast's lists"),
        (lambda r: r[r.country == r.country[0]], "none of the forecast's lists in"),
        (lambda r: r.drop(columns="country"), "no column 'country'"),
        (lambda r: r.drop(index=r.seats.idxmax()), r"it has \d+ of the \d+ seats"),
        (lambda r: r.replace({"group": {r.group[0]: "Nobody"}}), "no known group"),
        (lambda r: r.drop(columns="group").replace(r["list"][0], "New"), "'New' won seats"),
    ],
    ids=["lists", "a country", "countries", "a list", "a group", "a newcomer"],
)
def test_mismatched_list_result_is_rejected(write_source, change, message):
    with pytest.raises(InputError, match=message):
        score_lists(LISTS, EvaluationInputs(write_source("results", change(AS_PROJECTED))))


def test_forecast_is_rescored_on_groups_of_partial_peer(write_source):
    real = AS_PROJECTED.groupby("group").seats.sum()
    peer = pd.DataFrame([{"forecaster": "some", **(real + 3), real.index[0]: np.nan}])
    result = score_lists(
        LISTS, EvaluationInputs(write_source("results", AS_PROJECTED), [write_source("peer", peer)])
    )
    scores, count = index_scores(result).xs("seats", level="measure"), len(real)
    assert result.national.set_index("party").real.to_dict() == real.to_dict()
    assert scores.areas.to_dict() == {
        "forecast": count,
        "some": count - 1,
        "forecast, scored like some": count - 1,
    }
    assert scores.seat_error["some"] == 3 * (count - 1)
