"""The polls page, an area's polls, and the tables of lists."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from forecast.rendering.views.country_view import (
    aggregate_candidate_vote,
    build_area_poll_tables,
    build_country_context,
    describe_leading_lists,
)
from forecast.rendering.views.forecast_view import ForecastView
from forecast.scaffolding.demo.federation import write_federation
from forecast.scaffolding.demo.republic import write_republic
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.pages import create_view, extract_text, render_template
from tests.support.sandbox import Sandbox
from tests.support.small_elections import POLLS, create_four_party_sandbox

OPTIONAL_TABLES = {"poll_shares", "poll_trend", "leans", "constituencies", "seat_order"}


def compute_view(sandbox):
    return ForecastView(sandbox.project.config, sandbox.compute_forecast())


def render_fragment(view, template="country.html", code="", **context):
    return render_template(
        view, template, "polls.html", country=build_country_context(view, code), **context
    )


def drop_optional_tables(view):
    tables = {name: t for name, t in view.forecast.tables.items() if name not in OPTIONAL_TABLES}
    return ForecastView(view.config, replace(view.forecast, tables=tables))


@pytest.fixture(scope="module")
def polled_sandbox(build_shared_directory):
    return Sandbox(
        build_shared_directory(
            "polled", lambda directory: create_four_party_sandbox(directory).project.run(LAST_DAY)
        )
    )


@pytest.fixture(scope="module")
def two_ballot_view(tmp_path_factory):
    """Every national poll covers both ballots. One area is polled under its code and its name."""
    sandbox = Sandbox(tmp_path_factory.mktemp("republic"))
    write_republic(sandbox.inputs, seed=1, area_count=12)
    lists, area = sandbox.read_table("polls.csv"), sandbox.read_table("areas.csv").iloc[0]
    lists = lists.drop_duplicates(["pollster", "end"])[:6]
    both = pd.concat([lists.assign(ballot="list"), lists.assign(ballot="electorate")])
    local = both[-3:].assign(area=[area["area"], area["name"], area["region"]])
    pd.concat([both, local]).to_csv(sandbox.inputs / "polls.csv", index=False)
    return compute_view(sandbox)


@pytest.fixture(scope="module")
def multi_race_view(tmp_path_factory):
    """The first country has a list in two groups, and an island that is a separate race."""
    sandbox = Sandbox(tmp_path_factory.mktemp("federation"))
    write_federation(sandbox.inputs, seed=5, country_count=2)
    sandbox.replace_setting('boundaries = "boundaries.geojson"', "")

    def add_island(rows, **changes):
        return pd.concat([rows, rows[rows.country == rows.country[0]].assign(**changes)])

    seats = str(int(sandbox.read_table("constituencies.csv").seats[0]) - 1)
    sandbox.edit_table(
        "constituencies.csv",
        lambda rows: add_island(
            rows.assign(seats=[seats, rows.seats[1]], name=["Mainland", "All"]),
            **{"constituency": "isle", "name": "The Isle", "poll_file": "", "seats": "1"},
        ),
    )
    sandbox.edit_table("previous.csv", lambda rows: add_island(rows, constituency="isle"))
    sandbox.edit_table(
        "lists.csv",
        lambda rows: add_island(rows, poll_file="").assign(
            group=lambda rows: rows.group.replace("Heritage", "Heritage|Free|Heritage")
        ),
    )
    return compute_view(sandbox)


def test_each_poll_has_shares_a_reason_and_dots(polled_sandbox):
    page = (polled_sandbox.public / "polls.html").read_text()
    assert "Oak 3–5 May · 1,200 36 31.5 13.5 6.3 2.7 In the average" in extract_text(page)
    assert "Elm 29 Apr–2 May · 900 41 34 15 – 3 In the average" in extract_text(page)
    assert "Left out 80 60 30 7 3 Its shares add up to 180" in extract_text(page)
    assert page.count('r="2.5"') == 18 * 4 - 1 and page.count('r="3.5" class="unused"') == 4
    assert "<i>" not in page

    shares = polled_sandbox.project.forecast().tables.poll_shares.set_index(["poll", "list"])
    assert shares.loc[0, "Red"].tolist() == [36, 40]


def test_trend_and_house_effects_match_the_stored_tables(polled_sandbox):
    forecast, page = (
        polled_sandbox.project.forecast(),
        extract_text((polled_sandbox.public / "polls.html").read_text()),
    )
    trend = forecast.tables.poll_trend.groupby("list").last().loc["Red"]
    red = forecast.national.set_index("party").loc["Red"]
    assert trend.day.date() == LAST_DAY and red.low < trend.low < 40 < trend.high < red.high
    ends = [f"{item.share:.1f}% {item.low:.0f}–{item.high:.0f}%" for item in (trend, red)]
    assert f"Red {ends[0]} {ends[1]}" in page and f"6 May {ends[0]}" in page
    assert "previous result" in page and "Our own survey" not in page

    leans = forecast.tables.leans.set_index(["pollster", "list"]).lean
    assert leans["Oak", "Red"] < -0.5 and f"Elm 9 polls +{leans['Elm', 'Red']:.1f} −" in page


def test_single_poll_has_a_trend_and_no_house_effect(tmp_path):
    page = render_fragment(
        compute_view(create_four_party_sandbox(tmp_path, "\n".join(POLLS.splitlines()[:2])))
    )
    assert page.count("<polyline") == page.count("<circle cx") - page.count('cy="9"') == 4
    assert "leans" not in extract_text(page) and "nan" not in page


def test_europe_elects_chart_has_dots_and_no_trend(tmp_path):
    sandbox = create_four_party_sandbox(tmp_path)
    sandbox.replace_setting("fictional", 'method = "europe_elects"\nfictional')
    page = render_fragment(compute_view(sandbox))
    assert "<polyline" not in page and 'r="2.5"' in page
    assert "There is no trend line" in page and "The firm has a later poll" in page


def test_survey_is_listed_as_a_reason_for_differing_from_the_trend(build_gallery_sandbox):
    page = build_gallery_sandbox("plurality", ("respondents", "toplines")).public / "polls.html"
    assert "Our own survey counts" in page.read_text()


def test_forecast_without_poll_shares_still_lists_its_polls(polled_sandbox):
    page = render_fragment(
        drop_optional_tables(
            ForecastView(polled_sandbox.project.config, polled_sandbox.project.forecast())
        )
    )
    assert "Oak 3–5 May · 1,200 In the average" in extract_text(page) and "poll-chart" not in page


def test_two_ballot_poll_counts_once_and_each_ballot_has_a_trend(two_ballot_view):
    assert two_ballot_view.run.rows.polls == 6 + 3
    page = render_fragment(two_ballot_view)
    assert page.count('class="poll-chart"') == 2 and "Polls: the vote for candidates" in page


def test_national_candidate_vote_is_the_weighted_mean_of_the_areas(two_ballot_view):
    first = aggregate_candidate_vote(two_ballot_view)[0]
    areas = two_ballot_view.forecast.areas.query("party == @first.party.code").share.to_numpy()
    voters = two_ballot_view.forecast.tables.contests.voters
    assert first.share == pytest.approx(areas @ voters / voters.sum(), abs=0.1)
    assert first.low < first.share < first.high
    printed = extract_text(render_fragment(two_ballot_view)).split(
        "The national vote for candidates"
    )[1]
    assert f"{first.party.name} {first.share:.1f}%" in printed


def test_local_polls_are_grouped_by_area(two_ballot_view):
    contest = next(iter(two_ballot_view.contests.values()))
    page = render_fragment(two_ballot_view).split("<h3>Polls of single places")[1]
    assert f"{contest.name} 2" in extract_text(page) and f"{contest.region} 1" in extract_text(page)
    assert f'href="{contest.address}"' in page

    poll_tables = build_area_poll_tables(two_ballot_view, "")
    assert list(poll_tables) == [contest.code]
    assert (
        render_fragment(
            two_ballot_view, "area-polls.html", area_polls=poll_tables[contest.code]
        ).count('why">')
        == 2
    )
    assert render_fragment(two_ballot_view, "area-polls.html", area_polls=None).strip() == ""


def test_list_tables_have_race_names_shares_and_group_seats(multi_race_view):
    code = next(iter(multi_race_view.contests))
    lists = multi_race_view.forecast.tables.lists.query("poll_file == @code")
    split = lists[lists.group == "Heritage|Free"].iloc[0]
    page = extract_text(render_fragment(multi_race_view, code=code))
    assert f"Mainland · {lists.seats.sum()} seats" in page and "The Isle · 1 seat " in page
    assert f"Heritage: {split.seats - 1} Free: 1 {split.share:.1f}%" in page
    assert "Polls: Mainland" in page

    earlier = extract_text(render_fragment(drop_optional_tables(multi_race_view), code=code))
    assert "Part 2 · 1 seat" in earlier and f"Heritage Free {split.share:.1f}%" in earlier


def test_country_is_described_by_its_leading_lists(federation, multi_race_view):
    view = create_view(federation)
    code = next(iter(view.contests))
    lists = view.forecast.tables.lists.query("country == @code")
    first, second, _ = lists.nlargest(3, "share").itertuples()
    contest = view.contests[code]
    share = contest.favourite.share
    assert share == pytest.approx(first.share, abs=0.1)
    assert contest.verdict == f"{first.list} ({first.group}), {share:.1f}%"
    assert contest.favourite.party.code == first.group
    assert describe_leading_lists(view, code).startswith(
        f"{first.list} ({first.group}) leads our forecast, with {share:.1f}% and "
        f"{first.seats} seats. Next is {second.list} ({second.group}) with"
    )

    code = next(iter(multi_race_view.contests))
    group, standfirst = (
        multi_race_view.contests[code].favourite.party,
        describe_leading_lists(multi_race_view, code),
    )
    assert standfirst.startswith(f"{group.name} leads across the country")
    assert re.search(r"\. Mainland: .+\. The Isle: .+ 1 seat\.$", standfirst)
