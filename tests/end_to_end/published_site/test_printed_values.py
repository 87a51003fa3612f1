"""The values that a browser displays agree with the downloads and with one another."""

from collections import Counter

import pandas as pd
import pytest
from pytest import approx

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.browser import chromium_only, get_texts, parse_numbers

RATINGS = {"Toss-up": (0, 59), "Lean": (60, 79), "Likely": (80, 94), "Safe": (95, 100)}


def read_party_rows(page, section):
    """Parse the numbers in each party's row of the table in `section`."""
    matches = page.locator(f"#{section} tr[data-party]").evaluate_all(
        "rows => rows.map(row => [row.dataset.party, [...row.cells].slice(1).map(c => c.innerText).join(' ')])"
    )
    return {party: parse_numbers(text) for party, text in matches}


def assert_shares_match(page, table):
    shares, attribution = read_party_rows(page, "shares"), read_party_rows(page, "why")
    assert set(shares) == set(table.index) and attribution
    assert sum(share for _, _, share, *_ in shares.values()) == approx(100)
    for party, (low, high, share, *change) in shares.items():
        assert share == approx(table.share[party], abs=0.1)
        assert (low, high) == approx((table.low[party], table.high[party]), abs=0.501)
        if party in attribution:
            before, *moves, now = attribution[party]
            assert before + sum(moves) == approx(now) == share
            assert change in ([], [approx(share - before)])


@chromium_only
@pytest.mark.parametrize("site", ["completed_project", "federation"])
def test_front_page_matches_the_downloads_and_is_consistent(open_site, request, site):
    public_directory = request.getfixturevalue(site).workspace.public
    data = public_directory / f"{LAST_DAY}/data"
    national, seats = (pd.read_csv(data / f"{n}.csv", index_col=0) for n in ("national", "seats"))
    simulations = pd.read_csv(data / "simulations.csv.gz").filter(like="seats_")
    with open_site(public_directory) as page:
        for path in (f"{LAST_DAY}/index.html", "index.html"):
            page.goto(path)
            assert_shares_match(page, national)
            printed = read_party_rows(page, "seats")
            for party, (*ends, central, _) in (
                printed.items() if site == "completed_project" else ()
            ):
                assert [ends[0], ends[-1], central] == seats.loc[
                    party, ["low", "high", "seats"]
                ].tolist()
            centrals = [int(text) for text in get_texts(page, "#seats tbody b")]
            assert centrals == seats.seats[list(printed)].tolist()
            dots = page.locator("#seats .dots path[stroke]").evaluate_all(
                "paths => paths.map(path => path.getAttribute('d').split('M').length - 1)"
            )
            assert sorted(dots) == sorted(filter(None, centrals)) and sum(dots) == seats.seats.sum()

            listed = (
                page.locator("#outcomes .chances")
                .first.locator("li")
                .evaluate_all(
                    "items => items.map(li => [li.style.getPropertyValue('--c'), li.querySelector('b').innerText])"
                )
            )
            counts = Counter({colour: parse_numbers(text)[0] for colour, text in listed})
            fills = page.locator("#outcomes circle").evaluate_all(
                "dots => dots.map(dot => dot.getAttribute('fill') ?? '')"
            )
            assert Counter(fills) == counts and len(fills) == 100
            first = simulations.eq(simulations.max(axis=1), axis=0)
            likeliest = first.div(first.sum(axis=1), axis=0).mean().max()
            if site == "completed_project":
                likeliest = max(*seats.majority_probability, 1 - seats.majority_probability.sum())
            assert max(counts.values()) == approx(100 * likeliest, abs=1.5)
            assert max(counts.values()) in parse_numbers(page.inner_text(".standfirst"))
        for central, low, high in map(parse_numbers, get_texts(page, ".key-figures li")):
            assert central in parse_numbers(page.inner_text("#blocs, #seats >> nth=0")) + centrals
            assert low <= central <= high
        assert (
            parse_numbers(get_texts(page, ".key-figures small")[0])
            == parse_numbers(page.inner_text(".standfirst"))[:2]
        )
        page.goto("embed.html")
        assert [int(text) for text in get_texts(page, "tbody b")][:2] == centrals[:2]


@chromium_only
def test_area_pages_match_the_downloads_the_table_and_the_front_page(
    open_site, public_directory, completed_project
):
    areas = pd.read_csv(
        public_directory / f"{LAST_DAY}/data/areas.csv", index_col=["area", "party"]
    )
    holders = completed_project.forecast().tables.contests.set_index("area").holder
    names = {code: party.name for code, party in completed_project.config.parties.items()}
    favoured = Counter()
    with open_site(public_directory) as page:
        page.goto("areas.html")
        listed = {
            code: get_texts(page, f"tr:has(a[href*='{code.lower()}'])")[0] for code in holders.index
        }
        for code, holder in holders.items():
            area_rows = areas.loc[code].sort_values(["win_probability", "share"], ascending=False)
            favoured[area_rows.index[0]] += 1
            page.goto(f"areas/{code.lower()}.html")
            assert_shares_match(page, area_rows)
            call, predicted = page.inner_text(".standfirst b"), page.inner_text(".standfirst")
            share, _, _, lead, chance = parse_numbers(predicted)
            assert chance == approx(100 * area_rows.win_probability.iloc[0], abs=1)
            rival = area_rows.share.iloc[1:].idxmax()
            assert lead == approx(abs(share - read_party_rows(page, "shares")[rival][2]))
            assert chance == parse_numbers(get_texts(page, "#shares .chances b")[0])[0]
            minimum, maximum = RATINGS[call.split()[0].strip(",")]
            assert minimum <= chance <= maximum and names[holder] in call
            if chance >= 60:
                assert ("gain" in call) == (area_rows.index[0] != holder) != ("hold" in call)
            assert names[area_rows.index[0]] in listed[code]
            assert lead in map(abs, parse_numbers(listed[code]))
        page.goto("index.html")
        central = completed_project.forecast().seats.set_index("party").seats.nlargest(2)
        by_favourites = [favoured[party] for party in central.index]
        explained = [*by_favourites, *central] if by_favourites != central.tolist() else []
        assert parse_numbers(" ".join(get_texts(page, "#favoured"))) == explained
