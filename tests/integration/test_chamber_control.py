"""Holdovers, caucuses and the tie-break, from the input tables to the pages."""

from dataclasses import replace

import pandas as pd
import pytest

from forecast.config import TableSource
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.evaluation.scoring.forecast_scoring import score_forecast
from forecast.rendering.live.live_view import LiveView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.result_count import convert_count_to_result
from forecast.rendering.views.result_view import ResultView
from forecast.review.contest_calls import is_count_complete
from forecast.storage.invariants import validate_forecast
from tests.support.live_updates import create_baseline, create_counts, create_updates
from tests.support.random_elections import RandomElection, generate_election


@pytest.mark.parametrize("system", ["plurality", "mixed"])
def test_holdovers_shift_seats_and_the_tie_break_wins_at_half(system, tmp_path):
    election = generate_election(system, 3)
    plain = create_baseline(election, tmp_path / "plain").forecast
    first, second = plain.seats.nlargest(2, "seats")["party"]
    # The largest party has exactly half of the chamber in its median simulation.
    surplus = plain.record.chamber - 2 * int(plain.tables.simulated_seats[first].median())
    holdovers = pd.Series({first: 3 + max(surplus, 0), second: 3 + max(-surplus, 0)})
    table = holdovers.rename_axis("party").reset_index(name="seats")
    election = replace(election, system=election.system | {"tie_break": first})
    forecast = create_baseline(
        election.replace_table("holdovers", table), tmp_path / "held"
    ).forecast

    validate_forecast(forecast)
    totals = plain.tables.simulated_seats + holdovers.reindex(plain.parties, fill_value=0)
    assert forecast.tables.simulated_seats.equals(totals)
    halves = totals.sum(axis="columns") / 2
    assert (totals[first] == halves).any()
    seats = forecast.seats.set_index("party")
    assert seats.majority_probability[[first, second]].tolist() == pytest.approx(
        [(totals[first] >= halves).mean(), (totals[second] > halves).mean()], abs=1e-3
    )
    assert seats.low[first] == plain.seats.set_index("party").low[first] + holdovers[first]


def build_chamber(**system):
    """Three of six seats are up. If red wins R, each side has three."""
    tables = {
        "areas": {"area": ["I", "R", "U"], "rule": ["plurality", "runoff", "plurality"]},
        "candidates": {
            "area": ["I", "I", "R", "R", "R", "U"],
            "party": ["ind", "blue", "red", "blue", "other", "blue"],
            "name": ["Ada", "Ben", "Cy", "Di", "", "Ed"],
            "caucus": ["red", "", "", "", "", ""],
        },
        "holdovers": {"party": ["ind", "blue"], "seats": [1, 2], "caucus": ["red", ""]},
        "toplines": {"pollster": ["A"], "end": ["2031-05-05"], "red": 40, "blue": 45, "ind": 10},
    }
    frames = {name: pd.DataFrame(columns) for name, columns in tables.items()}
    return RandomElection(["red", "blue", "ind"], frames, {"kind": "plurality"} | system, None)


@pytest.fixture(
    scope="module",
    params=[({}, "A tied chamber"), ({"tie_break": "red"}, "red control")],
    ids=["tie", "tie_break"],
)
def chamber(request, tmp_path_factory):
    """The baseline, and the label of the outcome in which each side has three seats."""
    system, label = request.param
    return create_baseline(build_chamber(**system), tmp_path_factory.mktemp("chamber")), label


def test_result_counts_declared_winners_caucuses_and_voteless_seats(chamber, tmp_path):
    baseline, label = chamber
    config, results, winners = baseline.snapshot.config, tmp_path / "r.csv", tmp_path / "w.csv"
    results.write_text(
        "area,party,votes\nI,ind,600\nI,blue,400\nR,red,470\nR,blue,490\nR,other,40\n"
    )
    winners.write_text("area,party\nR,red\n")
    inputs = EvaluationInputs(TableSource(path=results), winners=winners)
    actual = score_forecast(config, baseline.forecast, inputs).actual
    assert actual.seats == {"red": 3, "blue": 3, "ind": 0, "other": 0}
    view = ForecastView(config, baseline.forecast)
    assert ResultView(view, None, "", actual).headline == f"The result: {label}"
    assert sum(outcome.chance for outcome in view.outcomes) == pytest.approx(1)
    assert view.contests["U"].favourite.name == "Ed (blue)"


def test_night_decides_control_only_when_the_runoff_is_declared(chamber, monkeypatch):
    baseline, label = chamber
    config, counts = baseline.snapshot.config, create_counts(baseline, 1)
    (count,) = counts.ballots.values()
    count.votes[:] = [[0, 400, 600, 0], [470, 490, 0, 40], [0, 900, 0, 0]]
    monkeypatch.setattr("tests.support.live_updates.create_counts", lambda *_: counts)
    (update,) = create_updates(baseline, [1])
    assert set(update.calls) == {"I", "U"}
    assert not LiveView(config, update).decided_outcome
    assert not is_count_complete(update.forecast, counts, baseline.election)

    count.winners[1] = 0
    (update,) = create_updates(baseline, [1])
    view = LiveView(config, update)
    assert view.headline == label
    assert is_count_complete(update.forecast, counts, baseline.election)
    assert view.count_calls(view.parties["red"]).declared == 2
    assert convert_count_to_result(config, update).seats["red"] == 3
