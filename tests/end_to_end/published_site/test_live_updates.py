"""An open page of election night, in a browser."""

import json
import os
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from playwright.sync_api import expect

from forecast.rendering.live.site_renderer import LiveSiteRenderer
from forecast.rendering.maps.map_data import build_hex_map
from forecast.rendering.urls import LIVE_STATUS, get_area_path
from forecast.storage import Workspace
from tests.support.browser import PHONE_VIEWPORT, assert_accessible, chromium_only, get_texts
from tests.support.live_updates import create_baseline, create_updates
from tests.support.random_elections import generate_election

POLL = "dispatchEvent(new Event('online'))"
MAP_TITLES = "[...document.querySelectorAll('.areas title')].map((title) => title.textContent)"


class PublishedNight:
    def __init__(self, config, updates, directory):
        workspace, codes = (
            Workspace(directory),
            updates[0].forecast.tables.contests["area"].tolist(),
        )
        centres = np.column_stack(np.divmod(np.arange(len(codes)), 3))
        workspace.add_geography(
            "map", json.dumps({"hexes": build_hex_map(codes, centres)}).encode()
        )
        self.public, self.updates = workspace.public, updates
        self._renderer = LiveSiteRenderer(config, workspace)
        self._modification_times = count(1_000_000_000, 10)

    def publish(self, index, **changes):
        """The test server compares modification times in whole seconds, so each gets a new one."""
        modified = next(self._modification_times)
        for key in self._renderer.render(replace(self.updates[index], geography="map", **changes)):
            os.utime(self.public / key, (modified, modified))


@pytest.fixture(scope="module")
def updates(tmp_path_factory):
    baseline = create_baseline(generate_election("plurality", 1), tmp_path_factory.mktemp("night"))
    return baseline.snapshot.config, create_updates(baseline, [0, 0.3, 0.7, 1])


@pytest.fixture
def night(updates, tmp_path):
    night = PublishedNight(*updates, tmp_path / "workspace")
    night.publish(1)
    return night


def wait_for_update(page, time):
    page.evaluate(POLL)
    expect(page.locator("#live-status time").first).to_have_attribute("datetime", time.isoformat())


def test_front_page_follows_and_keeps_the_readers_state(night, open_site):
    with open_site(night.public, viewport=PHONE_VIEWPORT) as page:
        page.goto("index.html")
        page.add_style_tag(content="* { overflow-anchor: none }")  # as in Safari
        page.fill("#q", "Old")
        page.locator(".map > svg").press("ArrowRight")
        selected_area = page.inner_text(".map-card b")
        summary = page.locator("#night summary").first
        summary.press("Enter")
        top, scroll_offset = summary.bounding_box()["y"], page.evaluate("scrollY")
        night.publish(2)
        wait_for_update(page, night.updates[2].forecast.as_of)
        expect(summary).to_be_focused()
        assert summary.bounding_box()["y"] == pytest.approx(top, abs=1)
        assert page.evaluate("scrollY") != scroll_offset
        assert page.input_value("#q") == "Old"
        assert page.inner_text(".map-card b") == selected_area
        assert page.locator("details[open]").count() == 1
        summary.press("Enter")
        patched = get_texts(page, "main"), page.evaluate(MAP_TITLES), page.title()
        page.reload()
        assert patched[1:] == (page.evaluate(MAP_TITLES), page.title())
        for region in get_texts(page, "#live-summary, #live-count, #live-remaining"):
            assert region in patched[0][0]


@chromium_only
def test_table_area_page_and_embed_match_a_fresh_load(night, open_site):
    area_path = get_area_path(next(iter(night.updates[2].calls)))
    with open_site(night.public) as page:
        for path in ("areas.html?race=declared&sort=-counted", area_path, "embed.html"):
            night.publish(1)
            page.goto(path)
            before = get_texts(page, "main")
            night.publish(2)
            wait_for_update(page, night.updates[2].forecast.as_of)
            patched = get_texts(page, "main")
            page.reload()
            assert before != patched == get_texts(page, "main"), path


@chromium_only
def test_page_survives_bad_responses_a_rollback_and_a_dead_publisher(night, open_site):
    times = [update.forecast.as_of for update in night.updates]
    with open_site(night.public) as page:
        page.goto("index.html")
        before, payload = get_texts(page, "main"), night.public / "live/front.json.gz"
        old_payload, old_status = payload.read_bytes(), (night.public / LIVE_STATUS).read_bytes()
        night.publish(2)
        for body in (old_payload, payload.read_bytes()[:-200], b"<html>"):
            page.route("**/front.json.gz?*", lambda route, _, body=body: route.fulfill(body=body))
            with page.expect_request_finished(lambda request: "front.json" in request.url):
                page.evaluate(POLL)
            page.wait_for_timeout(50)
            assert get_texts(page, "main") == before
        page.unroute_all()
        wait_for_update(page, times[2])
        page.route("**/status.json", lambda route: route.fulfill(body=old_status), times=1)
        page.evaluate(POLL)
        page.wait_for_timeout(50)
        expect(page.locator("#live-status time")).to_have_attribute(
            "datetime", times[2].isoformat()
        )
        night.publish(1)
        wait_for_update(page, times[1])
        assert get_texts(page, "main") == before
        headers = {"Date": "Fri, 01 Jan 2100 00:00:00 GMT"}
        page.route(
            "**/status.json", lambda r: r.fulfill(path=night.public / LIVE_STATUS, headers=headers)
        )
        page.evaluate(POLL)
        expect(page.locator("#live-stopped")).to_be_visible()
        page.unroute_all()
        night.publish(3)
        page.evaluate(POLL)
        expect(page.locator("h1")).to_contain_text("The result")


@chromium_only
def test_pages_are_accessible_in_dark_mode_on_a_phone(night, open_site):
    night.publish(2, is_rehearsal=True, is_stale=True)
    area_path = get_area_path(night.updates[2].forecast.tables.contests["area"][0])
    with open_site(night.public, viewport=PHONE_VIEWPORT, color_scheme="dark") as page:
        assert_accessible(page, ["index.html", "areas.html", area_path, "embed.html"])
