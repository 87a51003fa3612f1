"""The pages' seats by area and tier, thresholds, bonuses and bloc members."""

import re
from dataclasses import replace

import pytest

from forecast.domain import Forecast
from forecast.rendering.live.site_renderer import render_live_site
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.overview import build_overview_context
from forecast.storage import Workspace
from tests.support.live_updates import create_baseline, create_updates
from tests.support.pages import extract_text, read_page_text, render_template
from tests.support.random_elections import generate_election
from tests.support.small_elections import create_single_area_sandbox


@pytest.fixture(scope="module")
def levelling_view(tmp_path_factory):
    election = generate_election("levelling", 1)
    election = replace(
        election,
        system=election.system | {"coalitions": {"partners": election.parties[:2]}},
        rule={"upper_tier": {"added": 9, "threshold": 4.5, "lifted_by_wins": 2}},
    )
    baseline = create_baseline(election, tmp_path_factory.mktemp("levelling"))
    return ForecastView(baseline.snapshot.config, baseline.forecast)


@pytest.fixture(scope="module")
def unseated_baseline(tmp_path_factory):
    """With one list seat, the largest party has more winners than seats."""
    rule = {"upper_tier": {"added": 1, "excess": "unseated"}}
    election = replace(generate_election("mixed", 1), rule=rule)
    return create_baseline(election, tmp_path_factory.mktemp("unseated"))


def render_overview_section(view, section):
    page = render_template(view, "overview.html", **build_overview_context(view))
    return re.search(f'<section[^>]* id="{section}">.*?</section>', page, re.DOTALL)[0]


def read_cells(markup):
    """The text of each data cell, by party code."""
    rows = re.findall('<tr data-party="(.*?)">(.*?)</tr>', markup, re.DOTALL)
    return {code: list(map(extract_text, re.findall("<td.*?</td>", row))) for code, row in rows}


@pytest.mark.parametrize("has_area_seats", [True, False])
def test_district_seats_fill_the_district_on_its_page_and_in_the_table(
    levelling_view, has_area_seats
):
    forecast = levelling_view.forecast
    tables = {name: forecast.tables[name] for name in forecast.tables}
    if not has_area_seats:  # As stored by an earlier release.
        del tables["area_seats"]
    view = ForecastView(levelling_view.config, Forecast(forecast.record, tables))
    table = extract_text(render_template(view, "area-table.html", archived=True))
    means = forecast.areas.set_index(["area", "party"])["mean_seats"]
    for code, contest in view.contests.items():
        page = render_template(view, "area-seats.html", contest=contest)
        seats = {party: int(cells[0].split()[0]) for party, cells in read_cells(page).items()}
        assert sum(seats.values()) == contest.seats
        assert all(abs(count - means[code, party]) < 1 for party, count in seats.items())
        assert ("At least one" in page) == has_area_seats
        split = (f"{view.parties[party].name} {count}" for party, count in seats.items() if count)
        assert " ".join(split) in table


def test_front_page_has_tiers_thresholds_and_bloc_members(levelling_view):
    view = levelling_view
    tiers = read_cells(render_overview_section(view, "tiers"))
    local, upper, total = (sum(map(float, column)) for column in zip(*tiers.values(), strict=True))
    district_seats = view.tables.contests["seats"].sum()
    assert (local, upper, total) == pytest.approx((district_seats, 9, district_seats + 9), abs=0.3)
    threshold = extract_text(render_overview_section(view, "threshold"))
    assert "needs 4.5% nationally, or 2 district seats" in threshold
    first, second, *_ = (party.name for party in view.parties.values())
    assert f"Partners {first} {second} " in extract_text(render_overview_section(view, "blocs"))


def test_front_page_states_the_bonus_and_who_receives_it(tmp_path):
    sandbox = create_single_area_sandbox(tmp_path, 'law = "law.toml"', "70,14,10,6")
    (sandbox.inputs / "law.toml").write_text('name = "L"\n[default]\nseats = 99\nbonus.seats = 20')
    view = ForecastView(sandbox.project.config, sandbox.compute_forecast())
    text = extract_text(render_overview_section(view, "threshold"))
    assert "a bonus of 20 seats" in text and "include it. a over 99 in 100" in text
    assert view.forecast.seats["mean_bonus"].sum() == pytest.approx(20)


def test_unseated_winners_match_the_constituency_seats_that_are_not_filled(unseated_baseline):
    view = ForecastView(unseated_baseline.snapshot.config, unseated_baseline.forecast)
    expected = len(view.contests) - view.forecast.seats["mean_local"].sum()
    unseated = re.findall(r"([\d.]+) unseated", render_overview_section(view, "tiers"))
    assert expected > 1 and sum(map(float, unseated)) == pytest.approx(expected, abs=0.2)
    contest = max(view.contests.values(), key=lambda contest: contest.vacancy_chance)
    cells = read_cells(render_template(view, "area-seats.html", contest=contest))
    seated = view.tables.area_seats.set_index(["area", "party"])["seat_probability"]
    party = contest.favourite.party.code
    shown = int(re.search(r"\d+", cells[party][1])[0])
    assert shown == pytest.approx(100 * seated.get((contest.code, party), 0), abs=1.5)
    assert "Seated in" in render_template(view, "area-table.html", archived=True)


def test_complete_count_says_which_winners_are_not_seated(unseated_baseline, tmp_path):
    config, workspace = unseated_baseline.snapshot.config, Workspace(tmp_path)
    (update,) = create_updates(unseated_baseline, [1])
    render_live_site(config, workspace, update)
    pages = map(read_page_text, (workspace.public / "areas").glob("*.html"))
    expected = len(update.forecast.tables.contests) - update.forecast.seats["mean_local"].sum()
    assert sum("The winner here is not seated" in page for page in pages) == expected > 0
