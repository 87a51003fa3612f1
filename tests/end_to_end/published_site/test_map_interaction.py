"""The map under mouse, keyboard and touch input."""

import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
from playwright.sync_api import expect

from tests.support.browser import PHONE_VIEWPORT, assert_accessible, chromium_only

MAP, CARD = "#map > svg", ".map-card"


def locate_area_link(page, code):
    return page.locator(f"{MAP} a[href^='areas/{code}.html']")


def get_centre(locator):
    element = locator.bounding_box()
    return np.array([element["x"] + element["width"] / 2, element["y"] + element["height"] / 2])


def get_query_parameter(page, name):
    return parse_qs(urlsplit(page.url).query).get(name, [None])[0]


def test_mouse_hovers_in_both_layers_and_drags_when_zoomed(open_site, public_directory, world):
    with open_site(public_directory) as page:
        page.goto("index.html")
        expect(page.locator("#map-waiting")).to_have_count(0)
        for drawing, label in (("hexes", "Equal size"), ("outlines", "Geographic")):
            page.get_by_role("button", name=label).click()
            page.locator(f".{drawing} a[href='areas/a002.html']").hover()
            expect(page.locator(f"{CARD} b")).to_have_text(world.geography.name[1])
        page.get_by_role("button", name="Equal size").click()
        page.reload()
        expect(page.locator(".hexes")).to_be_visible()
        expect(page.get_by_role("button", name="Equal size", pressed=True)).to_be_visible()

        page.get_by_label("Zoom in").click()
        page.locator(MAP).scroll_into_view_if_needed()
        start, before = get_centre(page.locator(MAP)), get_centre(locate_area_link(page, "a002"))
        zoom = get_query_parameter(page, "map-zoom")
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*(start + 30), steps=3)
        page.mouse.up()
        assert np.allclose(get_centre(locate_area_link(page, "a002")) - before, 30, atol=2)
        page.wait_for_url(lambda url: "index.html" in url and zoom not in url)
        page.get_by_label("All of the map").click()
        locate_area_link(page, "a002").click()
        expect(page.locator("h1")).to_have_text(world.geography.name[1])


def test_arrow_keys_move_the_selection_and_enter_opens_it(open_site, public_directory):
    with open_site(public_directory) as page:
        page.goto("index.html?map=nonsense&map-area=nowhere&map-zoom=x_y")
        page.get_by_label("All of the map").focus()
        page.keyboard.press("Tab")
        expect(page.locator(MAP)).to_be_focused()
        page.keyboard.press("ArrowUp")
        for key, direction in (
            ("Right", (1, 0)),
            ("Down", (0, 1)),
            ("Left", (-1, 0)),
            ("Up", (0, -1)),
        ):
            before = get_centre(page.locator(".ring"))
            page.keyboard.press(f"Arrow{key}")
            assert (get_centre(page.locator(".ring")) - before) @ direction > 0
        name = page.locator(f"{CARD} b").inner_text()
        expect(page.locator("#map-spoken")).to_contain_text(f"{name}: ")
        page.keyboard.press("Tab")
        expect(page.locator(f"{CARD} a")).to_be_focused()
        page.reload()
        page.locator(MAP).press("Enter")
        expect(page.locator("h1")).to_have_text(name)


@chromium_only
def test_tap_selects_or_zooms_without_navigating(open_site, public_directory, world):
    with open_site(public_directory, viewport=PHONE_VIEWPORT, has_touch=True) as page:
        page.goto("index.html")
        expect(page.locator(MAP)).to_have_css("touch-action", "manipulation")
        page.add_style_tag(content=f"{MAP} {{ width: 70px }}")
        page.locator(MAP).scroll_into_view_if_needed()
        page.touchscreen.tap(*get_centre(locate_area_link(page, "a002")))
        page.wait_for_url(re.compile("map-zoom"))
        assert get_query_parameter(page, "map-area") is None
        page.touchscreen.tap(*get_centre(locate_area_link(page, "a002")))
        expect(page.locator(CARD)).to_contain_text(re.compile(f"{world.geography.name[1]}.*in 100"))
        assert get_query_parameter(page, "map-area") == "a002"
        assert_accessible(page, [page.url])
        page.locator(f"{CARD} a").tap()
        expect(page.locator("h1")).to_have_text(world.geography.name[1])


@chromium_only
def test_repaint_applies_to_the_card_and_to_a_retried_layer(open_site, public_directory):
    party = {"name": "<i>", "colour": "#123456", "ink": "#fff", "letter": "Z"}
    painted = [{"party": party, "rating": 3, "verdict": f"<i> {i}"} for i in range(24)]
    with open_site(public_directory) as page:
        page.goto("index.html?map-area=a002")
        page.evaluate("areas => paintMap(areas, '?share=z:40')", painted)
        expect(page.locator(f"{CARD} .verdict")).to_have_text("<i> 1")
        expect(page.locator(f"{CARD} a")).to_have_attribute("href", "areas/a002.html?share=z:40")
        page.route("**/map-hexes.*", lambda route: route.fulfill(body=""), times=1)
        page.get_by_role("button", name="Equal size").click()
        expect(page.locator("#map-failed")).to_be_visible()
        page.get_by_role("button", name="Equal size").click()
        expect(locate_area_link(page, "a002").locator("text").last).to_have_text("Z")
        expect(locate_area_link(page, "a002")).to_have_css("--c", "#123456")
        expect(locate_area_link(page, "a002")).to_have_attribute(
            "href", "areas/a002.html?share=z:40"
        )
        expect(page.locator("#map-failed")).to_be_hidden()


@chromium_only
def test_area_links_work_without_javascript(open_site, public_directory, world):
    with open_site(public_directory, java_script_enabled=False) as page:
        page.goto("index.html")
        expect(page.locator(".map-tools")).to_be_hidden()
        locate_area_link(page, "a002").click()
        expect(page.locator("h1")).to_have_text(world.geography.name[1])
