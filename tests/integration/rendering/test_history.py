"""Release summaries and the time series that are built from them."""

import random
from datetime import timedelta

import pytest

from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.history_view import HistoryView
from forecast.rendering.views.release_summary import SummaryValue, summarize_release
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.pages import create_view, render_template

PREVIOUS_DAY = LAST_DAY - timedelta(1)


def render_history_section(project, summaries):
    """Return the history of `summaries`, and the section that it adds to the front page.

    The last release is given new interviews, so that the section includes the latest changes.
    """
    no_evidence = summaries[-2].inputs.model_copy(update={"window_hash": "", "respondent_count": 0})
    summaries[-2] = summaries[-2].model_copy(update={"inputs": no_evidence})
    view, releases = create_view(project), [project.workspace.get_release()] * len(summaries)
    history = HistoryView(project.workspace, releases, summaries, view)
    flipped = list(view.contests.values())[:8]
    return history, render_template(view, "change.html", history=history, flipped=flipped)


@pytest.fixture(scope="module")
def latest_summary(completed_project):
    return summarize_release(create_view(completed_project))


def test_proportional_summary_tracks_coalitions_and_first_place(federation):
    config = federation.config.model_copy(deep=True)
    codes = federation.forecast().parties
    config.system.coalitions["everyone"] = codes
    view = ForecastView(config, federation.forecast())
    summary = summarize_release(view)
    assert summary.majorities["Everyone"].value == 1
    assert len(summary.outcomes) == len(view.outlook.sides) > len(view.outcomes)
    assert all(summary.outcomes[item.label].value == item.chance for item in view.outcomes)


def test_opinion_summary_has_no_probabilities(completed_project):
    summary = summarize_release(create_view(completed_project, record={"kind": "opinion"}))
    assert summary.shares and not summary.outcomes and not summary.majorities


def test_long_history_is_downsampled_and_keeps_its_extremes(completed_project, latest_summary):
    rng = random.Random(0)

    def create_values(top, has_bounds):
        values = {f"The party numbered {n}": rng.uniform(0.2, 0.8) * top for n in range(30)}
        return {
            name: SummaryValue(
                name, "#123456", value, (value - 5, value + 5) if has_bounds else None
            )
            for name, value in values.items()
        }

    year = [
        latest_summary.model_copy(
            update={"day": LAST_DAY - timedelta(n)}
            | {"seats": create_values(600, True), "shares": create_values(50, True)}
            | {"outcomes": create_values(1, False), "majorities": create_values(1, False)}
        )
        for n in reversed(range(365))
    ]
    name, outlier = next(iter(year[100].outcomes.items()))
    year[100].outcomes[name] = outlier._replace(value=0)
    history, page = render_history_section(completed_project, year)
    assert 'id="since"' in page and len(page.encode()) < 35_000
    assert ",1000 " in history.leading[0].chart["lines"][0]["points"]


def test_history_handles_renamed_added_and_dropped_parties(completed_project, latest_summary):
    shares = dict(latest_summary.shares)
    del shares["meadow"]
    shares["union"] = shares["union"]._replace(name="Old Union")
    shares["gone"] = SummaryValue("Gone", "#123456", 2, (1, 3))
    before = latest_summary.model_copy(update={"day": PREVIOUS_DAY, "shares": shares})
    history, page = render_history_section(completed_project, [before, latest_summary])
    trend = history.standings[-1]
    changes = {row["name"]: row["change"] for row in history.moves(trend)}
    assert (changes["Union"], changes["Meadow"], changes["Gone"]) == ("0.0", "new", "dropped")
    assert "Old Union" not in page and trend.rows[0][1][-1] == "–"
    assert history.apart(trend)[-1].chart["lines"][0]["x"] == 0
