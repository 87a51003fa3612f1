"""The search box and the search of the area table."""

from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from forecast.rendering.view_models import EstimateRow, PartyView
from tests.support.browser import PHONE_VIEWPORT, chromium_only
from tests.support.pages import (
    VISIBLE_ROWS,
    create_view,
    write_fragment_site,
)

NAMES = [
    *("Newcastle upon Tyne North", "Newcastle upon Tyne East", "Chelsea and Fulham", "St Ives"),
    *("Stoke", "Saint-Denis", "Maine district 1", "Maine district 2", "Delyn", "Elystan"),
    *("South Ely", "Ely", "Møre og Romsdal", "Ynys Môn", "King's Lynn", "東京都第1区"),
]
EXPECTED_MATCHES = {
    "Newcastle North": ["Newcastle upon Tyne North"],
    "Chelsea & Fulham": ["Chelsea and Fulham"],
    "Saint Ives": ["St Ives"],
    "St. Denis": ["Saint-Denis"],
    "Maine 2": ["Maine district 2"],
    "Ely": ["Ely", "South Ely", "Elystan"],
    "more og": ["Møre og Romsdal"],
    "YNYS MON": ["Ynys Môn"],
    "kings lynn": ["King's Lynn"],
    "京都": ["東京都第1区"],
    "a005": ["Stoke"],
}
OPTIONS = "[role=option]"
GET_LINK_NAMES = "links => links.map(link => link.firstChild.textContent)"


@pytest.fixture(scope="module")
def search_site(completed_project, tmp_path_factory):
    view = create_view(completed_project, NAMES)
    contest = view.contests["A004"]
    first, *others = contest.standings
    standings = [replace(first, candidate="Zoë Quill"), *others]
    view.contests["A004"] = replace(contest, standings=standings)
    view.seat_estimates.append(EstimateRow(PartyView("x", "Outer Rocks", "#888888", -1), 1, 1, 1))
    places = [["ZZ1 5AV", "A005"], ["Ørsta", "A013"], ["St Kew", "A004"]]
    directory = tmp_path_factory.mktemp("search") / "public"
    return write_fragment_site(view, directory, places=places, unmodelled_names=["Gullhaven West"])


def submit_query(page, text):
    page.fill("[name=q]", text)
    expect(page.get_by_role("status")).not_to_contain_text("Searching")


def get_route_path(search_site, route):
    """Fulfilling a request from this path bypasses the browser's cache."""
    return search_site / "assets" / route.request.url.rpartition("/")[2]


def test_search_box_and_table_rank_the_same_matches(open_site, search_site):
    with open_site(search_site) as page:
        for path, links in (("index.html", OPTIONS), ("areas.html", f"{VISIBLE_ROWS} a")):
            page.goto(path)
            for text, names in EXPECTED_MATCHES.items():
                submit_query(page, text)
                assert page.locator(links).evaluate_all(GET_LINK_NAMES) == names, text


def test_each_kind_of_match_links_to_its_page(open_site, search_site, completed_project):
    contests = create_view(completed_project).contests
    leader, region = contests["A001"].favourite.party, contests["A001"].region
    expected_urls = {
        "zz15": "areas/a005.html",
        "orsta": "areas/a013.html",
        "Saint Kew": "areas/a004.html",
        "zoe quill": "areas/a004.html",
        region: f"areas.html?region={region.replace(' ', '+')}",
        f"the {leader.name} party": f"areas.html?party={leader.code}",
        "other": "index.html#shares",
        "Chlesea": "areas/a003.html",
    }
    with open_site(search_site) as page:
        page.goto("index.html")
        for text, path in expected_urls.items():
            submit_query(page, text)
            expect(page.locator(OPTIONS).first).to_have_attribute("href", path)
        expect(page.get_by_role("status")).to_contain_text("Did you mean")
        submit_query(page, "saint")
        assert page.locator(OPTIONS).evaluate_all(GET_LINK_NAMES) == [
            "Saint-Denis",
            "St Ives",
            "St Kew",
        ]
        submit_query(page, "elyn qq")
        expect(page.get_by_role("status")).to_have_text(
            "Nothing matches. Not modelled: Outer Rocks."
        )
        submit_query(page, "Gullhaven")
        expect(page.locator(OPTIONS)).to_have_text(["Gullhaven West Not modelled"])
        page.keyboard.press("Enter")
        expect(page.locator("#leads a")).to_have_text(["Gullhaven West Not modelled"])
        submit_query(page, "zz1 5av")
        expect(page.locator(f"{VISIBLE_ROWS} a")).to_have_text(["Stoke"])


def test_suggestions_load_lazily_and_support_the_keyboard(open_site, public_directory, world):
    code, name = world.geography.loc[4, ["area", "name"]]
    with open_site(public_directory, viewport=PHONE_VIEWPORT) as page:
        loaded = []
        page.on("request", lambda request: loaded.append(request.url))
        page.goto("index.html")
        assert not [url for url in loaded if "search-index" in url or "places" in url]
        search_box = page.get_by_role("combobox", name="Find your constituency")
        search_box.fill(name.upper())
        expect(page.locator(OPTIONS).first).to_be_in_viewport()
        assert len([url for url in loaded if "places" in url]) == 1
        search_box.press("Escape")
        expect(search_box).to_have_attribute("aria-expanded", "false")
        search_box.press("ArrowDown")
        selected = page.locator(f"#{search_box.get_attribute('aria-activedescendant')}")
        expect(selected).to_have_attribute("aria-selected", "true")
        assert Axe().run(page, "form.find").response["violations"] == []
        search_box.press("Enter")
        expect(page.locator("h1")).to_have_text(name)
        assert page.url.endswith(f"areas/{code.lower()}.html")


@chromium_only
def test_list_links_to_its_country(open_site, federation):
    row = federation.forecast().tables.lists.iloc[7]
    with open_site(federation.workspace.public) as page:
        page.goto("index.html")
        page.fill("#q", row["list"])
        page.locator(OPTIONS).first.click()
        page.wait_for_url(f"**/areas/{row['country'].lower()}.html")


def test_failed_index_load_is_reported_and_retried(open_site, completed_project, tmp_path):
    search_site = write_fragment_site(
        create_view(completed_project, NAMES), tmp_path / "public", places=[["ZZ1 5AV", "A005"]]
    )
    files = {path: path.read_bytes() for path in search_site.glob("assets/*.js")}
    index, shard = (
        next(search_site.glob(f"assets/{name}.*")) for name in ("search-index", "places")
    )
    index.write_bytes(b"")
    shard.write_bytes(b"")
    with open_site(search_site) as page:
        page.route(
            "**/assets/*.js", lambda route: route.fulfill(path=get_route_path(search_site, route))
        )
        page.goto("areas.html?q=Stoke")
        expect(page.locator("#found")).to_contain_text("The search could not be loaded")
        expect(page.locator(f"{VISIBLE_ROWS} a")).to_have_text(["Stoke"])
        index.write_bytes(files[index])
        page.fill("[name=q]", "zz1")
        expect(page.locator("#found")).to_contain_text("The list of places could not be loaded")
        shard.write_bytes(files[shard])
        page.fill("[name=q]", "zz15")
        expect(page.locator(f"{VISIBLE_ROWS} a")).to_have_text(["Stoke"])
