"""The embedded summary, in an iframe on another origin."""

import html
import re
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from forecast.rendering.page_contexts import build_common_context
from forecast.rendering.preview_server import create_preview_server
from forecast.rendering.theme import Theme
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.wording.formatting import format_frequency
from tests.support.browser import PHONE_VIEWPORT, chromium_only
from tests.support.gallery import GALLERY_KINDS
from tests.support.pages import create_view

LIGHT, DARK = "rgb(251, 250, 247)", "rgb(22, 23, 26)"
CREDIT = "Polls gathered by the Bugle’s data desk; results from the Electoral Commission."
OVERFLOW = """() => [document.documentElement, ...document.querySelectorAll("main, .scroll")]
    .map((box) => Math.max(box.scrollHeight - box.clientHeight, box.scrollWidth - box.clientWidth))"""


@contextmanager
def serve_directory(directory):
    with create_preview_server(directory, 0) as running:
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{running.server_port}/"
        finally:
            running.shutdown()


@pytest.fixture
def open_host_page(launch_browser, browser_engine, tmp_path):
    """Return a function that opens a page on another origin with the given HTML in it."""
    context = launch_browser(browser_engine).new_context(viewport=PHONE_VIEWPORT)
    (directory := tmp_path / "host").mkdir()
    with serve_directory(directory) as path:
        page = context.new_page()

        def open_page(snippet):
            head = '<!doctype html><meta charset="utf-8"><body style="margin:0 16px">'
            (directory / "story.html").write_text(
                f"{head}<style>* {{ scrollbar-width: none }}</style>{snippet}"
            )
            page.goto(f"{path}story.html")
            return page

        yield open_page
        context.close()


def write_largest_embed(project, directory, path):
    """Write the embed with long names, a credit and every notice, and return the iframe snippet."""
    election, forecast = project.config, project.forecast()
    parties = {
        code: party.model_copy(
            update={"name": f"{party.name.title()} Movement of Democrats and Workers"}
        )
        for code, party in election.parties.items()
    }
    site = election.site.model_copy(
        update={"address": path, "credit": CREDIT, "publisher": "The Averland Evening Bugle"}
    )
    election = election.model_copy(
        update={
            "parties": parties,
            "site": site,
            "fictional": False,
            "name": 'A "long" name & ' * 4,
        }
    )
    record = forecast.record.model_copy(update={"quick": True, "polling_day": forecast.day})
    theme, view = Theme(election), ForecastView(election, replace(forecast, record=record))
    context = build_common_context(view) | {"folder": "", "previewing": False}
    (directory / "assets").mkdir(parents=True)
    for name, content in theme.files.items():
        (directory / name).write_bytes(content)
    embed = theme.render_page("embed.html", "embed.html", **context).decode()
    (directory / "embed.html").write_text(re.sub('day="2031', 'day="2001', embed))
    page = theme.render_page("downloads.html", "downloads.html", **context).decode()
    return html.unescape(re.sub("<[^>]*>", "", re.search("<pre.*</pre>", page)[0]))


def test_snippet_works_on_another_origin(
    open_site, open_host_page, public_directory, completed_project
):
    with open_site(public_directory) as page:
        page.goto("downloads.html?from=a#main")
        expect(page.locator("#snippet-help, #snippet-waiting")).to_have_count(0)
        host_page = open_host_page(page.locator("#snippet").inner_text())
        frame = host_page.frame_locator("iframe")
        likeliest = create_view(completed_project).outcomes[0]
        expect(frame.locator(".chances li").first).to_contain_text(
            format_frequency(likeliest.chance)
        )
        assert host_page.frames[1].evaluate(OVERFLOW) == [0, 0, 0]
        frame.get_by_role("link", name="Full forecast").click()
        expect(host_page).to_have_url(page.url.replace("downloads.html?from=a#main", "index.html"))


@chromium_only
def test_snippet_has_instructions_without_an_address_or_javascript(open_site, public_directory):
    with open_site(public_directory, java_script_enabled=False) as page:
        page.goto("downloads.html")
        expect(page.locator("#snippet")).to_contain_text('src="ADDRESS/embed.html"')
        expect(page.locator("#snippet-help")).to_be_visible()


@chromium_only
def test_theme_is_light_unless_the_query_overrides_it(open_site, public_directory):
    cases = {"": (LIGHT, LIGHT), "?theme=dark": (DARK, DARK), "?theme=auto": (LIGHT, DARK)}
    with open_site(public_directory) as page:
        for query, colours in cases.items():
            page.goto(f"embed.html{query}")
            for scheme, colour in zip(("light", "dark"), colours, strict=True):
                page.emulate_media(color_scheme=scheme)
                expect(page.locator("body")).to_have_css("background-color", colour)


def test_snippet_height_avoids_overflow_under_every_system(
    open_host_page, build_gallery_sandbox, federation, tmp_path
):
    projects = {kind: build_gallery_sandbox(kind).project for kind in GALLERY_KINDS} | {
        "federation": federation
    }
    with serve_directory(tmp_path) as path:
        snippets = [write_largest_embed(p, tmp_path / k, path + k) for k, p in projects.items()]
        host_page = open_host_page("".join(snippets))
        frames = {frame.url.split("/")[-2]: frame for frame in host_page.frames[1:]}
        assert set(frames) == set(projects)
        for width in (320, 512, 1000):
            host_page.set_viewport_size({"width": width, "height": 9000})
            for kind, frame in frames.items():
                frame.wait_for_function(f"innerWidth == {width - 32}")
                assert frame.evaluate(OVERFLOW) == [0, 0, 0], (kind, width)
        for kind, frame in frames.items():
            text = frame.evaluate("document.body.innerText")
            assert all(part in text for part in (CREDIT, "Evening Bugle"))
            assert ("not the results" in text) == (kind != "opinion")
            assert bool(re.search(r"\d in 100(?! simulations)", text)) == (kind != "opinion")
