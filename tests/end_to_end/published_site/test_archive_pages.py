"""Navigation between archived days and corrected versions."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from benchmarks.archive import copy_day
from forecast.rendering.site_builder import render_site
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.wording.formatting import format_frequency
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.storage import Workspace
from tests.support.browser import PHONE_VIEWPORT, assert_accessible, chromium_only

PREVIOUS_DAY = LAST_DAY - timedelta(1)


def test_archive_links_to_a_day_and_its_data(open_site, public_directory):
    with open_site(public_directory) as page:
        page.goto("archive.html")
        page.get_by_text("4 May 2031").click()
        expect(page.locator("main")).to_contain_text("From the archive: 4 May 2031")
        expect(page.locator("main")).to_contain_text("Quick approximation")
        with page.expect_download() as download:
            page.get_by_text("national.csv").click()
        assert download.value.path().read_text().startswith("party,share,low,high")


def test_day_pages_link_to_adjacent_days_and_area_tables(
    open_site, public_directory, completed_project
):
    old = completed_project.forecast(PREVIOUS_DAY)
    seats = old.seats.set_index("party").loc["harbour"]
    with open_site(public_directory, viewport=PHONE_VIEWPORT) as page:
        page.goto("archive.html")
        line = page.locator("dd").nth(1)
        expect(line).to_contain_text(re.compile(rf"Harbour\s{seats.seats:.0f}\b"))
        expect(line).to_contain_text(" in 100")
        page.goto(f"{LAST_DAY}/index.html")
        expect(page.locator("[rel=next]")).to_have_count(0)
        page.locator("[rel=prev]").click()
        expect(page.locator("[rel=next]")).to_contain_text("6 May 2031")
        page.get_by_text("All constituencies on this day").click()
        expect(page.locator("h1")).to_contain_text("5 May 2031")
        expect(page.locator("#areas tbody tr")).to_have_count(24)
        expect(page.locator("#areas tbody a")).to_have_count(0)


@chromium_only
def test_history_shows_probabilities_and_every_party(
    open_site, public_directory, completed_project
):
    previous, current = (
        format_frequency(outcome.chance)
        for day in (PREVIOUS_DAY, LAST_DAY)
        for outcome in ForecastView(
            completed_project.config, completed_project.forecast(day)
        ).outcomes
        if outcome.label == "Harbour majority"
    )
    with open_site(public_directory, viewport=PHONE_VIEWPORT) as page:
        page.goto("index.html")
        expect(page.locator("#history .lines").first).to_contain_text("Harbour majority")
        row = page.locator("#since tr", has_text="Harbour majority")
        assert [f"{n} in 100" for n in row.locator("td").all_inner_texts()[:2]] == [
            previous,
            current,
        ]
        assert_accessible(page, [f"{PREVIOUS_DAY}/areas.html", "history.html"])
        shares = page.locator("section", has_text="Share of the vote")
        expect(shares.get_by_role("img")).to_have_count(len(completed_project.forecast().national))


@pytest.fixture(scope="module")
def corrected_site(completed_project, build_shared_directory):
    """The last day has no interviews of its own, and has been corrected."""

    def write_files(directory):
        source, workspace = completed_project.workspace, Workspace(directory)
        first, second, third = source.list_releases()
        copy_day(source, first, workspace, PREVIOUS_DAY)
        for version in (second, third):
            copy_day(source, version, workspace, LAST_DAY, fieldwork=[first.day, PREVIOUS_DAY])
        render_site(completed_project.config, workspace)

    return build_shared_directory("corrected", write_files) / "public"


def test_correction_and_superseded_version_link_to_each_other(open_site, corrected_site):
    with open_site(corrected_site) as page:
        page.goto("index.html")
        page.locator(".notice", has_text="Corrected.").get_by_role("link").click()
        expect(page).to_have_url(f"{LAST_DAY}/v1/index.html")
        page.get_by_text("All constituencies on this day").click()
        page.locator(".notice", has_text="Superseded.").get_by_role("link").click()
        expect(page).to_have_url(f"{LAST_DAY}/index.html")
        expect(page.locator(".notice", has_text="Corrected on")).to_contain_text("version 1")


def test_release_without_new_interviews_shows_a_notice_and_no_changes(open_site, corrected_site):
    with open_site(corrected_site) as page:
        page.goto("index.html")
        notice = page.locator(".notice", has_text="No new interviews.")
        expect(notice).to_be_visible()
        expect(notice).to_contain_text("since 5 May 2031")
        expect(page.locator("#since")).to_have_count(0)
        page.goto("archive.html")
        expect(page.locator("dd", has_text="No new data")).to_contain_text(["Corrected"])
    assert (corrected_site / "feed.xml").read_text().count("<entry>") == 1
