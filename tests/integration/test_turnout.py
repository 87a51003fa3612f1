import duckdb
import numpy as np
import pandas as pd
import pytest

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.survey_model import load_sample


def read_stored_frame(sandbox):
    sandbox.load_snapshot()
    [database] = sandbox.workspace.glob("cache/frame-*.duckdb")
    with duckdb.connect(database, read_only=True) as connection:
        return connection.sql("FROM frame").df()


def compute_turnout(frame, by):
    sums = frame.groupby(by, observed=True)[["voters", "electors"]].sum()
    return sums.voters / sums.electors


def test_turnout_matches_previous_votes_and_the_repeat_rate(sandbox, world):
    frame = read_stored_frame(sandbox)
    assert frame.groupby("area").voters.sum().to_numpy() == pytest.approx(
        world.previous_votes.sum(axis=1), abs=3
    )
    assert compute_turnout(frame, frame.past_vote != "none")[True] == pytest.approx(0.88, abs=1e-3)


def test_age_gradient_is_mostly_recovered_despite_over_reporting(sandbox):
    frame = read_stored_frame(sandbox)
    expected = compute_turnout(
        frame.assign(voters=frame.electors * (frame.past_vote != "none")), "age"
    )
    # A fifth of non-voters claim to have voted, which flattens the gradient by about as much.
    assert np.polyfit(expected, compute_turnout(frame, "age"), 1)[0] == pytest.approx(
        0.85, abs=0.15
    )
    assert np.corrcoef(expected, compute_turnout(frame, "age"))[0, 1] > 0.97


def test_past_turnout_imputation_preserves_demographic_turnout(sandbox):
    baseline = read_stored_frame(sandbox)
    sandbox.append_settings("[turnout]\nrepeat_rate = 0.8")
    lower_repeat, groups = read_stored_frame(sandbox), ["age", "education", "sex"]
    assert (
        compute_turnout(lower_repeat, "past_vote")["none"]
        > compute_turnout(baseline, "past_vote")["none"] + 0.1
    )
    assert compute_turnout(lower_repeat, groups).to_numpy() == pytest.approx(
        compute_turnout(baseline, groups).to_numpy(), abs=1e-6
    )


def test_past_turnout_effect_comes_from_the_survey_if_it_has_the_column(sandbox):
    rng = np.random.default_rng(0)
    sandbox.edit_table(
        "turnout.csv", lambda rows: rows.assign(past_turnout=rng.integers(2, size=len(rows)))
    )
    frame = read_stored_frame(sandbox)
    by_past = compute_turnout(frame, frame.past_vote != "none")
    assert by_past[True] - by_past[False] < 0.15  # only what age and education explain


def test_aggregated_counts_by_region_are_read(sandbox):
    rows = sandbox.read_table("turnout.csv").merge(sandbox.read_table("areas.csv"))
    counts = pd.crosstab([rows.region, rows.age], rows.voted).rename(
        columns={"1": "voted", "0": "did_not_vote"}
    )
    counts.to_csv(sandbox.inputs / "turnout.csv")
    by_age = compute_turnout(read_stored_frame(sandbox), "age")
    assert by_age["75+"] - by_age["18-29"] > 0.15


def test_turnout_without_a_survey_follows_past_turnout_with_a_note(sandbox):
    sandbox.replace_setting('turnout = "turnout.csv"', "")
    frame = read_stored_frame(sandbox)
    expected = compute_turnout(
        frame.assign(voters=frame.electors * (frame.past_vote != "none")), "age"
    )
    assert compute_turnout(frame, "age").to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-3)
    sandbox.project.run(LAST_DAY, quick=True)
    assert "no turnout survey" in (sandbox.public / "method.html").read_text()


def test_turnout_fit_is_cached(sandbox, monkeypatch):
    monkeypatch.setattr("forecast.population.electorate.estimate_turnout", None)
    (sandbox.inputs / "turnout.csv").touch()
    sandbox.append_settings("[window]\ndays = 5")
    assert load_sample(sandbox).window.survey.days == 5
