"""Areas that `system.contest_column` joins into contests."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forecast.domain import Areas
from forecast.errors import InputError
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.evaluation.scoring.forecast_scoring import score_forecast
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.overview import build_battleground
from tests.support.live_counts import (
    build_baseline,
    build_counts,
    compute_valid_forecast,
    generate_final_votes,
    get_seats,
)
from tests.support.random_elections import DAY, generate_election

STATES = ["01", "01", "01", "02", "02", ""]


def generate_counties(system, states=STATES, seats=None, **system_keys):
    """Six areas, of which the last is a contest by itself."""
    election = generate_election(system, 1)
    codes = election.tables["areas"]["area"][:6]
    tables = {
        name: table[table["area"].isin(codes)] if "area" in table else table
        for name, table in election.tables.items()
    }
    tables["areas"] = (
        tables["areas"]
        .sort_values("area")
        .assign(State=states, **({"seats": seats} if seats else {}))
    )
    keys = election.system | {"contest_column": "State"} | system_keys
    return replace(election, tables=tables, system=keys)


@pytest.fixture(scope="module")
def college(tmp_path_factory):
    at_large = {"both": {"areas": ["01", "02"], "seats": 2}}
    election = generate_counties("electoral_college", seats=[9, 9, 9, 5, 0, 3], at_large=at_large)
    return build_baseline(election, tmp_path_factory.mktemp("college"))


def test_contests_have_the_seats_and_holders_and_their_areas_have_none(college):
    forecast = college.forecast
    contests = forecast.tables.contests.set_index("area")
    assert contests["seats"].tolist() == [0, 0, 0, 0, 0, 3, 9, 5, 2]
    assert [forecast.parent_contests[code] for code in contests.index[:5]] == STATES[:5]
    assert forecast.record.chamber == 19
    votes = college.election.local_ballot.previous_votes
    totals = [votes[5], votes[:3].sum(axis=0), votes[3:5].sum(axis=0), votes[:5].sum(axis=0)]
    assert contests["holder"].tolist() == [""] * 5 + [forecast.parties[t.argmax()] for t in totals]


def test_pages_list_and_call_only_the_contests(college):
    view = ForecastView(college.snapshot.config, college.forecast)
    expected = set(college.forecast.tables.contests.query("seats > 0")["area"])
    assert {contest.code for contest in build_battleground(view)["closest"]} == expected
    assert {
        code for code, contest in view.contests.items() if view.format_call(contest)
    } == expected


def test_count_of_a_contest_is_that_of_its_areas_and_its_declaration_is_final(college):
    counts = build_counts(college, generate_final_votes(college), [1, 1, 1, 1, 0.5, 0])
    counts.at_large_winners["02"] = 2
    forecast = compute_valid_forecast(college, counts)
    (votes,) = (count.votes for count in counts.ballots.values())
    progress = forecast.tables.count_progress.set_index("area").loc[["01", "02", "both"]]
    assert progress["votes"].tolist() == [votes[:3].sum(), votes[3:5].sum(), votes.sum()]
    assert progress["complete"].tolist() == [True, False, False]
    leader = forecast.parties[votes[:3].sum(axis=0).argmax()]
    assert progress["winner"].tolist() == [leader, forecast.parties[2], ""]
    assert forecast.seats["low"][2] >= 5


def test_ranked_contest_is_counted_and_scored_on_its_total(tmp_path):
    baseline = build_baseline(generate_counties("ranked"), tmp_path)
    (votes,) = (final_votes := generate_final_votes(baseline)).values()
    votes[:, 0], votes[[0, 3], 1] = 100_000, 2_000_000  # Party 0 wins four areas, and one contest.
    expected = dict(zip(baseline.election.parties, [1, 2], strict=False))
    assert (
        get_seats(compute_valid_forecast(baseline, build_counts(baseline, final_votes))) == expected
    )

    result = pd.DataFrame(votes, baseline.election.areas.codes, baseline.election.parties).stack()
    result.rename_axis(["area", "party"]).rename("votes").to_csv(tmp_path / "result.csv")
    config = baseline.snapshot.config
    inputs = EvaluationInputs(config.tables.get_results_source(tmp_path / "result.csv"))
    seats_won = score_forecast(config, baseline.forecast, inputs).seats_won
    assert seats_won[seats_won > 0].to_dict() == expected


def test_areas_of_a_contest_share_an_error_however_many_contests_there_are():
    table = pd.DataFrame({"state": np.repeat(np.arange(150), 2).astype(str)})
    assert Areas(table).group_indicators == []
    assert [each.shape for each in Areas(table, "state").group_indicators] == [(300, 150)]


@pytest.mark.parametrize(
    ("system", "changes", "message"),
    [
        ("mixed", {}, "system.contest_column: it needs a kind"),
        ("plurality", {"contest_column": "county"}, "there is no column 'county'"),
        ("electoral_college", {"seats": [9, 8, 9, 5, 5, 3]}, "'01' has 8 and 9 in the column"),
    ],
)
def test_invalid_contests_are_refused(tmp_path, system, changes, message):
    with pytest.raises(InputError, match=message):
        generate_counties(system, **changes).write(tmp_path).load_snapshot(DAY)
