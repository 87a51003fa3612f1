from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from forecast.config.live_settings import LiveSettings
from forecast.domain import CallDecision, ForecastTables
from forecast.review.contest_calls import update_calls

START = datetime(2031, 5, 8, 22, tzinfo=UTC)
SETTINGS = LiveSettings(projection_probability=0.99, withdrawal_probability=0.8)


def create_forecast(probability, votes=(10, 5, 0), winner="", minute=0, counted=50, **area_columns):
    """One contest, "x". `probability` is that of "a", and `votes` are of "a", "b" and "other"."""
    rows = pd.DataFrame({"area": "x", "party": ["a", "b", "other"]})
    areas = rows.assign(win_probability=[probability, 1 - probability, 0], **area_columns)
    tables = {
        "contests": pd.DataFrame({"area": ["x"], "seats": [1]}),
        "count_progress": pd.DataFrame(
            {"area": ["x"], "winner": winner, "complete": bool(winner), "counted": counted}
        ).assign(time=START),
        "counted_votes": rows.assign(votes=votes),
    }
    parties = {code: SimpleNamespace(pooled=code == "other") for code in rows["party"]}
    return SimpleNamespace(
        areas=areas,
        tables=ForecastTables(tables),
        as_of=START + timedelta(minutes=minute),
        record=SimpleNamespace(parties=parties),
        parent_contests={},
    )


def test_projection_starts_at_one_threshold_and_ends_at_the_other():
    probabilities = np.random.default_rng(1).choice([0.005, 0.1, 0.5, 0.85, 0.98, 0.995], 40)
    calls, expected = {}, None
    for minute, probability in enumerate(probabilities):
        forecast = create_forecast(probability, minute=minute)
        calls = update_calls(forecast, calls, {}, SETTINGS)
        by_party = {"a": probability, "b": 1 - probability}
        if expected and by_party[expected[0]] < 0.8:
            expected = None
        if not expected and max(by_party.values()) >= 0.99:
            expected = max(by_party, key=by_party.get), forecast.as_of
        assert ((calls["x"].party, calls["x"].time) if calls else None) == expected


@pytest.mark.parametrize("votes", [(0, 0, 0), (10, 5, 20)])
def test_no_projection_without_votes_or_if_the_pooled_party_leads(votes):
    assert update_calls(create_forecast(1, votes), {}, {}, SETTINGS) == {}


def test_small_count_starts_no_projection_and_ends_none():
    small_count = create_forecast(1, counted=9)
    assert update_calls(small_count, {}, {}, SETTINGS) == {}
    calls = update_calls(create_forecast(1, counted=10), {}, {}, SETTINGS)
    assert calls and update_calls(small_count, calls, {}, SETTINGS) == calls


@pytest.mark.parametrize("party", ["b", None])
def test_editor_overrides_the_model_until_the_declaration(party):
    decisions = {"x": CallDecision(party=party, time=START)}
    calls = update_calls(create_forecast(1), {}, decisions, SETTINGS)
    assert [call.party for call in calls.values()] == [party] * bool(party)
    call = update_calls(create_forecast(1, winner="a"), calls, decisions, SETTINGS)["x"]
    assert (call.status, call.party, call.by_editor) == ("declared", "a", False)


def test_declaration_has_the_time_of_its_report():
    assert (
        update_calls(create_forecast(1, winner="a", minute=90), {}, {}, SETTINGS)["x"].time == START
    )


def test_list_district_is_declared_without_a_winner_and_never_projected():
    assert update_calls(create_forecast(1, mean_seats=2), {}, {}, SETTINGS) == {}
    call = update_calls(create_forecast(1, winner="a", mean_seats=2), {}, {}, SETTINGS)["x"]
    assert (call.status, call.party) == ("declared", None)
