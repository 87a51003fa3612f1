"""Pages agree with one another, and state what kind of forecast they show."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from pytest import approx

from forecast.rendering.charts.share_image import render_share_image
from forecast.rendering.page_contexts import build_area_pages
from forecast.rendering.rounding import round_to_percent
from forecast.rendering.views.attribution_view import AttributionView
from forecast.rendering.views.country_view import (
    build_race_views,
    describe_leading_lists,
)
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.history_view import HistoryView
from forecast.rendering.views.overview import build_overview_context
from forecast.rendering.views.release_summary import summarize_release
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.gallery import GALLERY_KINDS
from tests.support.pages import (
    create_view,
    extract_text,
    read_page_text,
    render_template,
    write_fragment_site,
)


@pytest.mark.parametrize("kind", GALLERY_KINDS)
def test_rounded_shares_and_probabilities_sum_to_100(build_gallery_sandbox, kind):
    view = create_view(build_gallery_sandbox(kind).project)
    assert sum(round(item.share, 1) for item in view.national) == approx(100)
    assert sum(round_to_percent(item.chance) for item in view.headline_outcomes) == 100 * (
        kind != "opinion"
    )
    for contest in view.contests.values():
        assert sum(round(item.share, 1) for item in contest.standings) == approx(100)
        assert sum(round_to_percent(item.chance) for item in contest.standings) == 100


def test_attribution_ends_at_the_rounded_share(build_gallery_sandbox):
    view = create_view(build_gallery_sandbox("plurality").project)
    for contest in view.contests.values():
        printed = {item.party: item.share for item in contest.standings}
        for row in AttributionView(view).build_contest_table(contest)["accounts"]:
            assert row["share"] == printed.get(row["party"], 0)


def test_rival_blocs_and_deadlock_sum_to_100(build_gallery_sandbox):
    project = build_gallery_sandbox("lists").project
    codes = list(project.config.parties)
    system = project.config.system.model_copy(
        update={"coalitions": {"x": codes[:1], "y": codes[1:3]}}
    )
    seats = pd.DataFrame(0, index=range(1_000), columns=codes)
    seats.iloc[:336, 0] = seats.iloc[336:672, 1] = project.forecast().record.majority
    view = create_view(project, config={"system": system}, tables={"simulated_seats": seats})
    assert sorted(round_to_percent(item.chance) for item in view.headline_outcomes) == [33, 33, 34]


def test_share_below_the_threshold_is_not_rounded_up_to_it(build_gallery_sandbox):
    project = build_gallery_sandbox("lists").project
    national = project.forecast().national.assign(share=[50, 40, 4, 3.04, 2.96])
    view = create_view(project, tables={"national": national})
    assert [item.share for item in view.national[-2:]] == [3.1, 2.9]


def test_list_that_is_a_party_has_the_party_share(build_gallery_sandbox):
    view = create_view(build_gallery_sandbox("lists").project)
    (race,) = build_race_views(view, "")
    national = {item.party: item.share for item in view.national}
    assert race.lists and all(national[e.standing.party] == e.standing.share for e in race.lists)


def test_country_with_several_races_is_led_by_a_group(federation):
    lists = federation.forecast().tables.lists.copy()
    country = lists["country"].iloc[0]
    lists.loc[lists.index[:2], "poll_file"] = "another college"
    view = create_view(federation, tables={"lists": lists})
    contest = view.contests[country]
    leader, second = [item for item in contest.standings if item.can_win][:2]
    assert contest.verdict == f"{leader.party.name}, {leader.share:.1f}%"
    assert contest.lead == approx(leader.share - second.share)
    assert f"across the country, with {leader.share:.1f}%" in describe_leading_lists(view, country)


@pytest.mark.parametrize("kind", ["plurality", "lists", "referendum", "opinion"])
def test_pages_show_the_nowcast_notice_without_a_polling_day(build_gallery_sandbox, kind):
    public_directory = build_gallery_sandbox(kind).public
    names = ["index", "areas", "areas/a001", "embed", "method", "polls", f"{LAST_DAY}/index"]
    for name in [*(f"{name}.html" for name in names), "feed.xml"]:
        text = read_page_text(public_directory / name)
        assert ("were held now" in text) == (kind != "opinion"), name
        assert "polling day" not in text.lower(), name


def test_polling_day_removes_the_nowcast_notice(build_gallery_sandbox):
    project = build_gallery_sandbox("plurality").project
    nowcast = create_view(project)
    dated = create_view(project, record={"polling_day": LAST_DAY, "target": "polling_day"})
    assert "held now" not in summarize_release(dated).summary
    assert render_share_image(dated) != render_share_image(nowcast)


def test_opinion_pages_describe_their_intervals_and_mention_no_election(build_gallery_sandbox):
    public_directory = build_gallery_sandbox("opinion").public
    for name in ("index", "areas", "areas/a001", "embed", "method", "polls"):
        text = read_page_text(public_directory / f"{name}.html")
        assert "typical survey bias" in text and "wording of the question" in text, name
        assert not re.search("election|turnout|polling miss", text, re.I), name


def test_ranked_holder_is_shown_only_with_a_first_preference_majority(build_gallery_sandbox):
    project = build_gallery_sandbox("ranked").project
    for contest in create_view(project).contests.values():
        (first, share), *_ = contest.before
        assert contest.holder == (first if share > 50 else None)


def test_list_area_table_has_no_ratings_or_gains(federation):
    table = (federation.workspace.public / "areas.html").read_text()
    assert 'data-sort="seats"' in table and not re.search("data-race|data-held", table)


def test_search_is_omitted_for_a_single_contest(completed_project, tmp_path):
    view = create_view(completed_project)
    view.contests = {"A001": view.contests["A001"]}
    assert (
        "<h1>Test</h1></main>" in (write_fragment_site(view, tmp_path) / "index.html").read_text()
    )


def test_outcome_that_rounds_to_zero_has_no_dot(build_gallery_sandbox):
    project = build_gallery_sandbox("plurality").project
    seats = pd.DataFrame(0, index=range(1_000), columns=project.forecast().parties)
    seats.iloc[1:, 0] = seats.iloc[0, 1] = project.forecast().record.majority
    view = create_view(project, tables={"simulated_seats": seats})
    assert {dot["winner"].number for dot in build_overview_context(view)["hundred"]["dots"]} == {0}


def test_country_without_a_lists_table_is_described_by_its_groups(federation):
    forecast = federation.forecast()
    tables = {name: table for name, table in forecast.tables.items() if name != "lists"}
    view = ForecastView(federation.config, replace(forecast, tables=tables))
    history = HistoryView(federation.workspace, [], [], view)
    path, (template, context) = next(iter(build_area_pages(view, history, {}).items()))
    page = extract_text(render_template(view, template, path, recount=None, **context))
    leader = context["contest"].favourite
    assert f"We expect {leader.share:.1f}% for {leader.party.name}" in page
