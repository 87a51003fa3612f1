"""The static pages, payloads and downloads of election night."""

import gzip
import json
import re
from dataclasses import replace

import pandas as pd
import pytest

from forecast.domain import ContestCall, FeedAnomaly
from forecast.live_pipeline import build_live_baseline
from forecast.rendering.live import site_renderer
from forecast.rendering.live.count_comparison import compare_count
from forecast.rendering.live.live_view import LiveView
from forecast.rendering.live.site_renderer import LiveSiteRenderer, render_live_site
from forecast.rendering.urls import LIVE_STATUS, get_area_path, is_area_page
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.storage import Workspace
from tests.support.live_updates import START, create_baseline, create_updates
from tests.support.pages import extract_text, read_page_text
from tests.support.random_elections import generate_election
from tests.support.sandbox import ROOT, crawl_directory
from tests.support.small_elections import create_single_area_sandbox


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """The configuration and four updates, in which areas are counted whole."""
    baseline = create_baseline(generate_election("plurality", 1), tmp_path_factory.mktemp("night"))
    return baseline.snapshot.config, create_updates(baseline, [0, 0.4, 0.7, 1], duration=1e-6)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


def shift_estimates(update, points):
    """Return the next update, with every upper bound of an area's share raised by `points`."""
    areas = update.forecast.areas
    forecast = update.forecast.replace_table(
        "areas", lambda: areas.assign(high=areas.high + points)
    )
    return replace(update, number=update.number + 1, forecast=forecast)


def list_area_pages(keys):
    return [key for key in keys if is_area_page(key)]


@pytest.mark.parametrize("system", ["mixed", "districts", "grouped", "referendum"])
def test_partial_count_has_whole_pages_that_match_the_forecast(system, tmp_path, workspace):
    baseline = create_baseline(generate_election(system, 1), tmp_path)
    config, updates = baseline.snapshot.config, create_updates(baseline, [0.5])
    render_live_site(config, workspace, update := updates[-1])
    assert "areas.html" in crawl_directory(workspace.public)
    front = read_page_text(workspace.public / "index.html")
    assert not re.search(r"\b(0|100) in 100|\bnan\b", front)
    counted = update.forecast.tables.counted_votes
    for votes in counted.groupby("party")["votes"].sum():
        assert f"{votes:,.0f}" in front
    for row in counted.itertuples():
        assert f"{row.votes:,.0f}" in read_page_text(workspace.public / get_area_path(row.area))


def test_seats_declared_projected_and_open_are_kept_apart(night, workspace):
    config, update = night[0], night[1][1]
    codes = update.forecast.tables.contests["area"].tolist()
    open_code = next(code for code in codes if code not in update.calls)
    loser = update.forecast.national["party"].iloc[-2]
    call = ContestCall(status="projected", party=loser, time=START, by_editor=True)
    render_live_site(config, workspace, replace(update, calls=update.calls | {open_code: call}))
    declared_count = int(update.forecast.tables.count_progress["complete"].sum())
    open_count = len(codes) - declared_count - 1
    front = read_page_text(workspace.public / "index.html")
    assert f"{declared_count} declared 1 projected {open_count} open" in front
    assert "reaches 99.9 in 100" in front
    assert f"Projected: {loser}" in read_page_text(workspace.public / get_area_path(open_code))
    seats = pd.read_csv(workspace.public / "live/seats.csv").set_index("party")
    assert (seats["declared"].sum(), seats["projected"][loser]) == (declared_count, 1)


def test_headline_is_certain_only_once_a_majority_is_declared(night):
    config, update = night[0], night[1][2]
    party, record = update.forecast.parties[0], update.forecast.record

    def get_headline(status, seat_count):
        codes = update.forecast.tables.contests["area"][:seat_count]
        calls = dict.fromkeys(codes, ContestCall(status=status, party=party, time=START))
        return LiveView(config, replace(update, calls=calls)).headline

    assert get_headline("declared", record.majority) == f"{party} majority"
    assert get_headline("declared", record.majority - 1) != f"{party} majority"
    assert get_headline("projected", record.chamber) != f"{party} majority"


def test_gap_between_count_and_estimate_is_attributed_to_its_cause(night):
    """Whole areas leave no partial term, and equal progress everywhere leaves no area term."""
    config, updates = night
    rows = compare_count(LiveView(config, updates[1]))
    assert any(row.area_term for row in rows)
    assert not any(row.partial_term for row in rows)
    forecast = updates[0].forecast
    progress = forecast.tables.count_progress.assign(expected_votes=1000.0)
    equal_votes = forecast.areas.query("share > 0")[["area", "party"]].assign(votes=10.0)
    equal_votes["votes"] /= equal_votes.groupby("area")["votes"].transform("count")
    national = forecast.national.assign(
        share=forecast.national["party"].map(forecast.areas.groupby("party")["share"].mean())
    )
    tables = {"count_progress": progress, "counted_votes": equal_votes, "national": national}
    for name, table in tables.items():
        forecast = forecast.replace_table(name, table.copy)
    rows = compare_count(LiveView(config, replace(updates[0], forecast=forecast)))
    assert max(abs(row.partial_term) for row in rows) > 5
    assert max(abs(row.area_term) for row in rows) <= 0.2


def test_area_pages_are_rewritten_only_after_a_material_change(night, workspace, monkeypatch):
    config, update = night[0], night[1][1]
    renderer = LiveSiteRenderer(config, workspace)
    keys = renderer.render(update)
    assert keys[-1] == LIVE_STATUS
    assert render_live_site(config, workspace, update) == []
    keys = renderer.render(shift_estimates(update, 1.5))
    assert "live/areas-0.json.gz" in keys
    assert list_area_pages(keys) == []
    monkeypatch.setattr(site_renderer, "MAX_DRIFTED_PAGES", 4)
    renderer = LiveSiteRenderer(config, workspace)  # A restart defers pages too.
    drifted, area_count = shift_estimates(update, 3), len(update.forecast.tables.contests)
    page_counts = [len(list_area_pages(renderer.render(drifted))) for _ in range(area_count)]
    assert (page_counts[0], sum(page_counts)) == (4, area_count)
    # The pages of a withdrawn update are all replaced at once, even by similar figures.
    rolled_back = replace(shift_estimates(update, 2.9), number=update.number)
    assert len(list_area_pages(renderer.render(rolled_back))) == area_count


def test_heartbeat_rewrites_only_the_status(night, workspace, monkeypatch):
    renderer, update = LiveSiteRenderer(night[0], workspace), night[1][1]
    renderer.render(update)
    assert renderer.render(update) == []
    monkeypatch.setattr(site_renderer, "HEARTBEAT_SECONDS", 0)
    assert renderer.render(update) == [LIVE_STATUS]


def test_notices_reach_every_page_without_a_quarantined_figure(night, workspace):
    config, update = night[0], night[1][1]
    code = update.forecast.tables.contests["area"][0]
    anomaly = FeedAnomaly(
        id="a", time=START, area=code, kind="k", action="quarantined", message="votes=987654321"
    )
    update = replace(update, anomalies=[anomaly], is_stale=True, is_rehearsal=True)
    for key in render_live_site(config, workspace, update):
        content = (workspace.public / key).read_bytes()
        text = (gzip.decompress(content) if key.endswith(".gz") else content).decode()
        assert "987654321" not in text
        if key.endswith(".html"):
            assert '<meta name="robots" content="noindex">' in text
            assert "These are not real results" in text
    notices = extract_text(json.loads((workspace.public / LIVE_STATUS).read_bytes())["notices"])
    for text in (notices, read_page_text(workspace.public / "index.html")):
        assert "Results are delayed" in text
        assert "being checked" in text
    assert "from here is being checked" in read_page_text(workspace.public / get_area_path(code))


def test_result_replaces_the_live_pages_until_it_is_rolled_back(night, workspace):
    renderer, updates = LiveSiteRenderer(night[0], workspace), night[1]
    renderer.render(updates[-1])
    assert "The result" in read_page_text(workspace.public / "index.html")
    renderer.render(updates[-2])
    assert "Still to come" in read_page_text(workspace.public / "index.html")
    assert not list(workspace.public.glob("result.*"))
    crawl_directory(workspace.public)


def test_live_pages_render_with_a_publishers_copy_of_the_released_templates(night, workspace):
    config, update = night[0], replace(night[1][1], is_rehearsal=True)
    site = config.site.model_copy(update={"templates": ROOT / "tests/data/released_templates"})
    render_live_site(config.model_copy(update={"site": site}), workspace, update)
    page = (workspace.public / "index.html").read_text()
    assert all(text in page for text in ("noindex", "assets/live.", "Still to come"))


def test_counties_have_no_chance_and_their_races_lead_the_front_page(tmp_path, workspace):
    election = generate_election("plurality", 1)
    areas = election.tables["areas"]
    election = election.replace_table("areas", areas.assign(race=areas["region"]))
    election = replace(election, system={"contest_column": "race"})
    baseline = create_baseline(election, tmp_path)
    render_live_site(baseline.snapshot.config, workspace, create_updates(baseline, [0.3])[0])
    assert re.match(
        r"\w+ favoured in [12] of 2 contests", read_page_text(workspace.public / "index.html")
    )
    for county, race in zip(areas["area"], areas["region"], strict=True):
        assert "Chance of winning" not in read_page_text(workspace.public / get_area_path(county))
        assert county in read_page_text(workspace.public / get_area_path(race))
    table = pd.read_csv(workspace.public / "live/areas.csv")
    assert (table["win_probability"].isna() == table["area"].isin(areas["area"])).all()


def test_daily_render_keeps_the_night_until_it_is_withdrawn(tmp_path):
    sandbox = create_single_area_sandbox(tmp_path, 'kind = "plurality"', "40,35,15,10")
    project = sandbox.project
    project.run(LAST_DAY)
    snapshot, public = sandbox.load_snapshot(), project.workspace.public
    baseline = build_live_baseline(snapshot, None, replace(snapshot.settings, simulation_count=200))
    daily_page = (public / "index.html").read_bytes()
    project.workspace.night.add_update(create_updates(baseline, [0.5], duration=0.9)[0])
    for _ in range(2):
        project.render()
        assert "The count and our estimate" in read_page_text(public / "index.html")
        assert {"archive.html", "polls.html", "live/areas.csv"} <= crawl_directory(public).keys()
    project.workspace.night.set_state([1], "withdrawn")
    project.render()
    assert (public / "index.html").read_bytes() == daily_page
    assert not (public / "live").exists()
