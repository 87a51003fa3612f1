"""Accessibility, page weight and narrow screens, for every kind of election."""

from itertools import cycle

import pytest
from playwright.sync_api import expect

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.browser import PHONE_VIEWPORT, assert_accessible, chromium_only, get_texts
from tests.support.gallery import EVIDENCE, GALLERY_KINDS

FRONT_PAGE_BYTES = 300_000
CONTENT = "h1, .standfirst, :not(details *, #flips *):is(.chances li, tbody tr)"
PAIRINGS = list(zip(GALLERY_KINDS, cycle(map("+".join, EVIDENCE)), strict=False))
"""Each system once, with the kinds of evidence in turn. test_every_pairing.py crawls all pairs."""


def list_sample_pages(public_directory):
    matches = [path.name for path in sorted(public_directory.glob("*.html"))]
    return [*matches, "areas/a001.html", f"{LAST_DAY}/index.html", f"{LAST_DAY}/areas.html"]


def assert_mobile_friendly(open_site, public_directory):
    read = {}
    with open_site(public_directory, viewport=PHONE_VIEWPORT) as page:
        responses = []
        page.on("response", lambda response: responses.append(response))
        page.goto("index.html")
        assert 20_000 < sum(len(item.body()) for item in responses) < FRONT_PAGE_BYTES
        page.evaluate("document.querySelectorAll('.notice').forEach(notice => notice.remove())")
        for part in (".key-figures b", "[type=search]"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)
        for path in list_sample_pages(public_directory):
            assert_accessible(page, [path])
            read[path] = get_texts(page, CONTENT)
    with open_site(public_directory, viewport=PHONE_VIEWPORT, java_script_enabled=False) as page:
        for path, content in read.items():
            page.goto(path)
            assert content and set(get_texts(page, CONTENT)) >= set(content), path


@chromium_only
@pytest.mark.parametrize(("kind", "evidence"), PAIRINGS)
def test_site_is_mobile_friendly_for_each_system(open_site, build_gallery_sandbox, kind, evidence):
    assert_mobile_friendly(open_site, build_gallery_sandbox(kind, evidence.split("+")).public)


@chromium_only
def test_site_is_mobile_friendly_for_several_countries(open_site, federation):
    assert_mobile_friendly(open_site, federation.workspace.public)


@pytest.mark.parametrize(
    ("browser_engine", "options"),
    [
        ("chromium", {"color_scheme": "dark", "viewport": PHONE_VIEWPORT}),
        ("chromium", {"color_scheme": "dark"}),
        ("chromium", {}),
        ("firefox", {"viewport": PHONE_VIEWPORT}),
    ],
    ids=["dark phone", "dark", "light", "firefox phone"],
)
def test_pages_are_accessible_in_each_colour_scheme_and_browser(
    open_site, public_directory, options
):
    with open_site(public_directory, **options) as page:
        assert_accessible(page, list_sample_pages(public_directory))


def test_skip_link_moves_focus_to_the_content(open_site, public_directory):
    with open_site(public_directory) as page:
        page.goto("index.html")
        page.keyboard.press("Tab")
        expect(page.locator(":focus")).to_have_text("Skip to the content")
        page.keyboard.press("Enter")
        page.keyboard.press("Tab")
        expect(page.locator("main :focus")).to_have_count(1)


@chromium_only
def test_estimates_are_visible_without_javascript(open_site, public_directory):
    with open_site(public_directory, java_script_enabled=False) as page:
        page.goto("index.html")
        expect(page.locator(".standfirst")).to_contain_text("We expect between")
        expect(page.locator("#map > svg")).to_be_visible()
        page.goto("areas.html")
        expect(page.locator("#areas tbody tr:visible")).to_have_count(24)
        page.goto("what-if.html")
        expect(page.locator("[data-seats='0']")).to_be_visible()


def test_masthead_is_compact_on_a_phone_and_expands_to_all_sections(open_site, public_directory):
    with open_site(public_directory, viewport=PHONE_VIEWPORT) as page:
        page.goto("method.html")
        page.locator(".brand span").evaluate("name => name.append(' and a long name'.repeat(9))")
        assert page.locator(".masthead").evaluate("e => e.getBoundingClientRect().bottom") <= 90
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_role("link", name="More sections").click()
        for link in page.locator("#sections a").all():
            expect(link).to_be_in_viewport(ratio=0.99)
