"""The what-if sliders and the coalition builder."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx

from forecast.rendering.wording.formatting import format_frequency
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.scaffolding.demo.synthetic_electorate import PARTIES
from tests.support.browser import (
    chromium_only,
    evaluate_after_back,
    get_texts,
    parse_numbers,
    with_and_without_bfcache,
)
from tests.support.gallery import configure_election
from tests.support.pages import create_view


def get_slider_shares(page):
    return [float(text[:-1]) for text in get_texts(page, "#what-if b")]


def set_slider(page, name, share):
    page.get_by_role("slider", name=name).fill(f"{share:g}")


def get_scenario(page):
    return get_texts(page, "#what-if b, #verdict, #seats tr, .chances li:visible, #flips")


@pytest.mark.parametrize("kind", ["plurality", "referendum"])
def test_reset_restores_the_front_page_values(open_site, build_gallery_sandbox, kind):
    with open_site(build_gallery_sandbox(kind).public) as page:
        page.goto("index.html")
        chances, central = get_texts(page, ".chances li"), get_texts(page, "#seats tbody b")
        ranges, national = get_texts(page, "#seats .ranged"), get_texts(page, "#shares tbody b")
        page.goto("what-if.html")
        set_slider(page, "union", 50)
        assert set(get_texts(page, ".chances li:visible")) != set(chances)
        page.click("#reset")
        assert sorted(get_texts(page, ".chances li:visible")) == sorted(chances)
        assert get_texts(page, "#what-if b") == national
        assert get_texts(page, "#seats tbody b")[: len(central)] == central
        assert get_texts(page, "#seats tbody td:nth-of-type(1)")[:2] == ranges[:2]
        assert not page.is_visible("#flips") and "?" not in page.url


def test_selected_shares_are_fixed_and_others_stay_where_they_stand(
    open_site, build_gallery_sandbox, world
):
    with open_site(build_gallery_sandbox("referendum").public) as page:
        page.goto("what-if.html")
        set_slider(page, "harbour", 49)
        set_slider(page, "union", 49)
        assert get_slider_shares(page)[:2] == [49, 49] and sum(
            get_slider_shares(page)
        ) == pytest.approx(100, abs=0.2)
        chances = [int(text.split()[0]) for text in get_texts(page, "[data-outcome] b")[:2]]
        assert chances == pytest.approx([50, 50], abs=6)
        set_slider(page, "harbour", 55)
        assert sorted(get_slider_shares(page))[-2:] == [pytest.approx(45, abs=0.11), 55]

        page.goto(
            "what-if.html?share=harbour:1&share=union:1&share=meadow:1&share=nobody:9&share=x"
        )
        voters = world.compute_votes().sum(axis=1)
        regional = np.argmin(world.standing.sum(axis=0))
        max_share = 100 * voters[world.standing[:, regional]].sum() / voters.sum()
        reached = float(page.inner_text(f"#value-{regional}")[:-1])
        assert max_share / 3 < reached < max_share + 1 < 60
        assert float(page.get_attribute(f"#share-{regional}", "max")) < max_share + 1
        for button in page.get_by_role("button", name="Last time").all():
            button.click()
            party, before = button.get_attribute("data-party"), button.get_attribute("value")
            expect(page.locator(f"#value-{party}")).to_have_text(f"{before}%")


@chromium_only
def test_tiny_remainder_does_not_distort_the_seats(open_site, build_gallery_sandbox, world):
    """The smallest party's last point is either left over or set by hand."""
    with open_site(build_gallery_sandbox("plurality").public) as page:
        page.goto("what-if.html")
        names = [name.strip() for name in page.locator("#what-if label").all_text_contents()]
        *large, smallest = get_slider_shares(page)
        large[0] += smallest - 0.1
        query = "&".join(f"share={n}:{share:.1f}" for n, share in zip(names, large, strict=False))
        before = get_texts(page, "#seats tbody b")
        page.goto(f"what-if.html?{query}")
        for current, previous in zip(get_texts(page, "#seats tbody b"), before, strict=True):
            assert int(current) == pytest.approx(int(previous), abs=3 * smallest + 2)
        regional = np.argmin(world.standing.sum(axis=0))
        page.goto(f"what-if.html?share={PARTIES[regional]}:90")
        contested = 3 * world.standing[:, regional].sum()
        assert max(parse_numbers(page.inner_text(f"[data-seats='{regional}']"))) == contested


@chromium_only
def test_recount_matches_a_forecast_from_equivalent_polls(
    open_site, build_gallery_sandbox, sandbox, world
):
    configure_election(sandbox, world, ["toplines"], "")
    sandbox.edit_table(
        "toplines.csv",
        lambda polls: polls.assign(
            harbour=polls.harbour.astype(float) - 4, union=polls.union.astype(float) + 4
        ),
    )
    moved = sandbox.project.run(LAST_DAY)
    share, seats = moved.national.set_index("party").share, moved.seats.set_index("party")
    with open_site(build_gallery_sandbox("plurality").public) as page:
        page.goto("what-if.html")
        before = int(page.inner_text("[data-seats='1'] b"))
        page.goto(f"what-if.html?share=harbour:{share.harbour:.1f}&share=union:{share.union:.1f}")
        after = int(page.inner_text("[data-seats='1'] b"))
        assert after == pytest.approx(seats.seats.union, abs=3) and after >= before + 9
        chance = page.locator("[data-outcome]", has_text="union").locator("b").inner_text()
        assert int(re.search(r"\d+", chance)[0]) == pytest.approx(
            100 * seats.majority_probability.union, abs=8
        )


@with_and_without_bfcache
def test_scenario_persists_across_reload_back_and_area_pages(
    open_site, public_directory, use_bfcache
):
    with open_site(public_directory, use_bfcache=use_bfcache) as page:
        page.goto("what-if.html")
        baseline = get_scenario(page)
        set_slider(page, "Union", 48)
        selected = get_scenario(page)
        assert selected != baseline
        page.reload()
        assert get_scenario(page) == selected

        flipped = page.locator("#flips li").first
        name, verdict = flipped.locator("a").inner_text(), flipped.locator("span").inner_text()
        assert verdict.startswith("Union, ")
        flipped.locator("a").click()
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator("#scenario span")).to_have_text(f"{verdict.splitlines()[0]}.")
        page.get_by_text("Back to it").click()
        expect(page.locator("#value-1")).to_have_text("48.0%")
        assert get_scenario(page) == selected
        assert "share=union" in page.get_attribute("#map .areas a", "href")
        expression = "[document.getElementById('share-1').valueAsNumber, verdict.textContent]"
        verdict = page.inner_text("#verdict")
        assert evaluate_after_back(page, use_bfcache, expression) == [48, verdict]


@with_and_without_bfcache
def test_coalition_persists_across_reload_and_back(open_site, federation, use_bfcache):
    forecast = federation.forecast()
    partners = forecast.seats.party[:3].tolist()
    together = forecast.tables.simulated_seats[partners].sum(axis="columns")
    low, median, high = np.quantile(together, [0.025, 0.5, 0.975], method="inverted_cdf")
    chance = np.mean(together >= forecast.record.majority)
    verdict = f"Seats together: {median} ({low} to {high}). A majority: {format_frequency(chance)}."
    with open_site(federation.workspace.public, use_bfcache=use_bfcache) as page:
        page.goto("coalitions.html")
        for item in page.get_by_role("checkbox").all():
            item.uncheck()
        page.reload()
        expect(page.locator("#verdict")).to_have_text("Choose at least one.")
        for code in partners:
            page.check(f"[value='{code}']")
        expect(page.locator("#verdict")).to_have_text(verdict)
        expression = "[document.querySelectorAll('input:checked').length, verdict.textContent]"
        assert evaluate_after_back(page, use_bfcache, expression) == [3, verdict]


@chromium_only
def test_failed_script_shows_a_notice(open_site, public_directory):
    with open_site(public_directory) as page:
        page.goto("what-if.html")
        expect(page.locator("#waiting")).to_have_count(0)
        page.route("**/simulations.*.js", lambda route: route.fulfill(body=""))
        page.reload()
        expect(page.get_by_text("The sliders are not ready")).to_be_visible()


@chromium_only
@pytest.mark.parametrize("kind", ["plurality", "referendum"])
def test_script_reproduces_the_rendered_values(open_site, build_gallery_sandbox, kind):
    sandbox = build_gallery_sandbox(kind)
    verdicts = [contest.verdict for contest in create_view(sandbox.project).contests.values()]
    with open_site(sandbox.public) as page:
        page.add_init_script("globalThis.paintMap = (areas) => (globalThis.painted = areas)")
        page.goto("what-if.html")
        assert page.evaluate("painted.map((area) => area.verdict)") == verdicts
        for share in (21.3, 33.3, 47.1):
            page.goto(f"what-if.html?share=union:{share}")
            printed = parse_numbers(" ".join(get_texts(page, "#what-if b")))
            assert share in printed and sum(printed) == approx(100)
