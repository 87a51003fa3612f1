"""Filtering and sorting the area table."""

import re
from dataclasses import replace

from playwright.sync_api import expect

from tests.support.browser import (
    PHONE_VIEWPORT,
    assert_accessible,
    chromium_only,
    evaluate_after_back,
    get_texts,
    with_and_without_bfcache,
)
from tests.support.pages import (
    ARCHIVED_AREAS_PAGE,
    VISIBLE_ROWS,
    create_contest,
    create_view,
    write_fragment_site,
)

TABLE_STATE = """[
  [...document.querySelectorAll("#areas tbody tr:not([hidden])")].map((row) => row.dataset.code),
  Object.fromEntries(new FormData(document.forms.filters)),
  document.querySelector("[aria-sort=descending]")?.dataset.sort,
]"""


def get_visible_codes(page):
    return page.locator(VISIBLE_ROWS).evaluate_all("rows => rows.map(row => row.dataset.code)")


def get_control_values(page):
    return page.evaluate("Object.fromEntries(new FormData(document.forms.filters))")


@with_and_without_bfcache
def test_filters_and_sort_persist_after_back_and_reload(
    open_site, public_directory, completed_project, use_bfcache
):
    contests = create_view(completed_project).contests.values()
    holder = max((c.holder for c in contests), key=[c.holder for c in contests].count)
    held = [c for c in contests if c.holder == holder and c.favourite.party == holder]
    expected = [c.code for c in sorted(held, key=lambda c: -round(c.lead, 1))]
    selected = {"q": "", "region": "", "party": holder.code, "held": holder.code, "race": ""}
    with open_site(public_directory, use_bfcache=use_bfcache) as page:
        page.goto("areas.html")
        page.select_option("[name=party]", holder.code)
        page.select_option("[name=held]", holder.code)
        page.get_by_role("button", name="Lead").press("Enter")
        page.keyboard.press("Enter")
        assert page.url.endswith(f"?party={holder.code}&held={holder.code}&sort=-lead")
        assert (get_visible_codes(page), get_control_values(page)) == (expected, selected)
        assert evaluate_after_back(page, use_bfcache, TABLE_STATE) == [expected, selected, "lead"]


def test_query_string_is_applied_and_invalid_values_are_ignored(
    open_site, public_directory, completed_project
):
    view = create_view(completed_project)
    contests = sorted(view.contests.values(), key=lambda c: c.name)
    first, all_codes = contests[0], [c.code for c in contests]
    expected = {
        f"q={first.name}": [first.code],
        f"region={first.region}&race={view.wording.scale.words[first.rating].lower()}": [
            c.code for c in contests if (c.region, c.rating) == (first.region, first.rating)
        ],
        "party=0&held=%22]&region=constructor&race=&sort=-__proto__&q=%3F%3F&x=%": all_codes,
        "race=gain&sort=-name": [
            c.code for c in contests[::-1] if c.holder != c.favourite.party and c.rating
        ],
    }
    with open_site(public_directory) as page:
        for query, expected_codes in expected.items():
            page.goto(f"areas.html?{query}")
            expect(page.locator(VISIBLE_ROWS)).to_have_count(len(expected_codes))
            assert (
                get_visible_codes(page) == expected_codes
                and get_control_values(page)["party"] == ""
            )
        page.get_by_role("button", name="Show all").click()
        assert get_visible_codes(page) == all_codes[::-1] and page.url.endswith("?sort=-name")
        expect(page.locator("#no-filters")).to_have_count(0)


@chromium_only
def test_table_shows_seats_and_gains_on_a_phone(open_site, completed_project, tmp_path):
    view = create_view(completed_project)
    contest = view.contests["A007"]
    view.contests["A007"] = replace(contest, seats=10, holder=contest.challenger.party)
    contest = view.contests["A008"]
    view.contests["A008"] = replace(contest, seats=9, holder=contest.favourite.party)
    with open_site(write_fragment_site(view, tmp_path / "public"), viewport=PHONE_VIEWPORT) as page:
        assert_accessible(page, ["areas.html?sort=-seats"])
        gain, hold = page.locator(VISIBLE_ROWS).all_inner_texts()[:2]
        assert "\t10\t" in gain and f"Gain from {view.contests['A007'].holder.name}" in gain
        assert "\t9\t" in hold and "Hold" in hold
        assert page.locator("#areas").bounding_box()["width"] <= PHONE_VIEWPORT["width"]


def test_archived_table_has_shares_and_controls_but_no_links(
    open_site, completed_project, tmp_path
):
    view = create_view(completed_project, ["St Ives", "St Albans"])
    site, best = write_fragment_site(view, tmp_path / "public"), view.contests["A001"].standings[0]
    rows = re.findall(r"<tr data-code.*", (site / ARCHIVED_AREAS_PAGE).read_text())
    assert len(rows) == 24 and sum(map(len, rows)) / 24 < 380
    with open_site(site) as page:
        page.goto(f"{ARCHIVED_AREAS_PAGE}?q=saint&sort=-name")
        assert get_visible_codes(page) == ["A001", "A002"]
        expect(page.locator(VISIBLE_ROWS).first).to_contain_text(
            f"{best.party.name} {best.share:.1f}%"
        )
        expect(page.locator("#areas a")).to_have_count(0)
        page.fill("[name=q]", "Albnas")
        page.get_by_role("link", name="St Albans").click()
        expect(page.locator(VISIBLE_ROWS)).to_have_count(1)


@chromium_only
def test_opinion_table_sorts_by_answer(open_site, completed_project, tmp_path):
    view = create_view(completed_project, record={"kind": "opinion"})
    answer = view.national[0].party
    shares = [s.share for c in view.contests.values() for s in c.standings if s.party == answer]
    site = write_fragment_site(view, tmp_path / "public")
    assert not re.search("favourite|chance|gain|race", (site / "areas.html").read_text(), re.I)
    with open_site(site, viewport=PHONE_VIEWPORT) as page:
        assert_accessible(page, [f"areas.html?sort=share.{answer.code}"])
        column = page.locator(f"{VISIBLE_ROWS} td:nth-of-type(2)").all_inner_texts()
        assert column == [f"{share:.1f}%" for share in sorted(shares)]


@chromium_only
def test_toss_up_is_neither_a_gain_nor_a_hold(open_site, completed_project, tmp_path):
    view = create_view(completed_project)
    view.contests = {
        code: replace(create_contest((45, chance, True), (44, 1 - chance, True)), code=code)
        for code, chance in {"hold": 0.6, "near-hold": 0.59, "near-gain": 0.41, "gain": 0.4}.items()
    }
    with open_site(write_fragment_site(view, tmp_path / "public")) as page:
        page.goto("areas.html")
        assert get_texts(page, ".who small") == ["Hold", "Toss-up", "Toss-up", "Gain from a"]
        page.goto("areas.html?race=gain")
        assert page.locator("tbody tr:visible").get_attribute("data-code") == "gain"
    calls = [view.format_call(contest) for contest in view.contests.values()]
    assert calls == ["Lean a hold", *["Toss-up, last won by a"] * 2, "Lean b gain from a"]
