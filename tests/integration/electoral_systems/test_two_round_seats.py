"""The example of single seats in two rounds, between the rounds and on both nights."""

import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from forecast.errors import InputError
from forecast.live_pipeline import build_live_baseline
from tests.support.live_counts import build_counts, compute_valid_forecast, generate_final_votes
from tests.support.sandbox import ROOT, Sandbox

EVES = {1: date(2031, 5, 7), 2: date(2031, 5, 14)}


@pytest.fixture
def example(tmp_path):
    sandbox = Sandbox(tmp_path)
    ignored = shutil.ignore_patterns("workspace")
    shutil.copytree(ROOT / "examples/two-round-seats", sandbox.inputs, ignore=ignored)
    return sandbox


def build_round_baseline(example, round_number):
    snapshot = example.load_snapshot(EVES[round_number])
    return build_live_baseline(snapshot, None, replace(snapshot.settings, simulation_count=400))


def test_only_finalists_can_win_after_the_first_round(example):
    forecast = build_round_baseline(example, 2).forecast
    areas = forecast.areas.set_index(["area", "party"])
    assert areas.eval("win_probability <= runoff_probability + outright_probability").all()
    withdrawn = areas.loc["C03", "Meadow"]
    assert withdrawn[["qualification_probability", "runoff_probability"]].tolist() == [1, 0]
    assert areas.loc["C04", "Union"][["outright_probability", "win_probability"]].tolist() == [1, 1]
    assert forecast.tables.polls is None


def test_table_of_transfers_decides_the_second_round(example):
    flows = [f"{party},Harbour,1" for party in ("Union", "Harbour", "Meadow", "Lantern", "other")]
    (example.inputs / "flows.csv").write_text("\n".join(["from,to,share", *flows]))
    example.replace_setting("[system]", 'transfers = "flows.csv"\n[system]')
    example.edit_table("candidates.csv", lambda rows: rows.assign(incumbent=0))
    shares = build_round_baseline(example, 2).forecast.areas.set_index(["area", "party"])["share"]
    votes = example.read_table("first-round.csv").query("area == 'C03'").set_index("party")["votes"]
    expected = 100 * int(votes["Union"]) / votes.astype(int).sum()
    assert shares["C03", "Union"] == pytest.approx(expected)


def test_first_night_declares_only_a_winner_under_the_law(example):
    baseline = build_round_baseline(example, 1)
    (votes,) = (final_votes := generate_final_votes(baseline)).values()
    votes[:] = 16_000, 14_000, 7_000, 2_000, 1_000
    votes[:2, 0] = 30_000  # In the second area they are the votes of two candidates.
    votes[2] = 9_000, 4_000, 2_000, 1_000, 500  # A majority, but not a quarter of the electors.
    forecast = compute_valid_forecast(baseline, build_counts(baseline, final_votes))
    assert forecast.tables.count_progress["winner"].tolist() == ["Union", *[""] * 14]
    qualified = forecast.areas.query("area == 'C05'")["qualification_probability"]
    assert qualified.tolist() == [1, 1, 0, 0, 0]


def test_second_night_elects_the_leaders_and_keeps_first_round_winners(example):
    baseline = build_round_baseline(example, 2)
    (votes,) = (final_votes := generate_final_votes(baseline)).values()
    fractions = np.where(np.arange(len(votes)) == 3, 0, 1.0)
    forecast = compute_valid_forecast(baseline, build_counts(baseline, final_votes, fractions))
    expected = np.array(forecast.parties)[votes.argmax(axis=1)]
    assert forecast.areas.query("win_probability == 1")["party"].tolist() == list(expected)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda rows: rows.query("area != 'C02'"), "column 'votes': there are no votes in 'C02'"),
        (lambda rows: rows.assign(status="withdrew"), "nobody in the area is elected or stands"),
        (lambda rows: rows.assign(status="elected"), "elected, but a rival remains"),
        (lambda rows: rows.assign(votes=rows.votes + "0"), "more votes than electors"),
        (lambda rows: rows.iloc[[0, *range(len(rows))]], "listed twice"),
    ],
)
def test_invalid_first_round_is_rejected(example, transform, message):
    example.edit_table("first-round.csv", transform)
    with pytest.raises(InputError, match=message):
        example.load_snapshot(EVES[2])
