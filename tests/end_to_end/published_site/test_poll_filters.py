"""The filters of the polls page."""

import pytest
from playwright.sync_api import expect

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.browser import PHONE_VIEWPORT, assert_accessible, chromium_only
from tests.support.sandbox import Sandbox
from tests.support.small_elections import create_four_party_sandbox


@pytest.fixture(scope="module")
def polled_sandbox(build_shared_directory):
    return Sandbox(
        build_shared_directory(
            "polled", lambda directory: create_four_party_sandbox(directory).project.run(LAST_DAY)
        )
    )


def test_filters_persist_in_the_query_string(polled_sandbox, open_site):
    with open_site(polled_sandbox.public, viewport=PHONE_VIEWPORT) as page:
        rows, faded = page.locator("tr:has(.why):visible"), page.locator("g[data-party].faded")
        page.goto("polls.html?firm=Nobody")
        expect(rows).to_have_count(10)
        page.locator("[name=firm]").select_option("Oak")
        page.locator("[name=party]").select_option("Red")
        assert page.url.endswith("?firm=Oak&party=Red")
        page.reload()
        expect(rows).to_have_count(9)
        expect(faded).to_have_count(3)
        expect(page.locator(".picked .picked circle")).to_have_count(9)
        expect(page.locator("[name=firm]")).to_have_value("Oak")
        expect(page.locator("#polls-waiting")).to_have_count(0)
        page.locator("[name=firm]").select_option(index=1)
        expect(rows).to_have_count(1)
        expect(page.locator(".leans")).to_be_hidden()


@chromium_only
def test_polls_page_is_accessible_on_a_phone(polled_sandbox, open_site):
    with open_site(polled_sandbox.public, viewport=PHONE_VIEWPORT, color_scheme="dark") as page:
        assert_accessible(page, ["polls.html"])
