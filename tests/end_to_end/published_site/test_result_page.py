"""The result beside the last forecast. Expected values are computed directly from the files."""

import re
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest

from forecast.config import ElectionConfig, SystemSettings
from forecast.domain import get_end_of_day
from forecast.errors import InputError
from forecast.rendering.urls import get_area_path
from forecast.rendering.wording.formatting import format_frequency
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.storage import DayRecord, FinalForecast, Version
from tests.support.gallery import GALLERY_KINDS
from tests.support.pages import (
    create_view,
    extract_text,
)
from tests.support.result_pages import (
    POLLING_DAY,
    RESULTS,
    copy_with_results,
    read_actual_votes,
    read_element,
    read_search_notes,
    set_today,
)
from tests.support.sandbox import crawl_directory
from tests.support.small_elections import create_single_area_sandbox

pytestmark = pytest.mark.usefixtures("day_after_vote")


def extract_rows(html):
    html = re.sub(r"<small>[\d,]+ votes?</small>", "", html)
    return {extract_text(row) for row in re.findall('<tr><th scope="row">.*?</tr>', html)}


def format_expected_rows(forecast, actual, unit=""):
    """`forecast` has a central value, a lower bound and an upper bound for each name."""
    style = ".1f" if unit else ".0f"
    both = forecast.join(actual.rename("real"), how="outer").fillna(0)
    return {
        f"{name} {mid:{style}}{unit} ({low:{style}}–{high:{style}}) {won:{style}}{unit} "
        + ("inside" if low <= won <= high else "outside")
        for name, mid, low, high, won in both.itertuples()
        if won or high
    }


def allocate_dhondt(votes, national):
    won = []
    for _, area_rows in (
        votes.loc[:, national >= 3].drop(columns="other", errors="ignore").iterrows()
    ):
        won += list(pd.concat([area_rows, area_rows / 2, area_rows / 3]).nlargest(3).index)
    return pd.Series(won).value_counts()


@pytest.mark.parametrize("kind", GALLERY_KINDS)
def test_result_page_matches_the_results_file(tmp_path, build_gallery_sandbox, kind):
    sandbox = copy_with_results(build_gallery_sandbox(kind).workspace, tmp_path)
    sandbox.project.render()
    forecast, votes, page = (
        sandbox.project.forecast(),
        read_actual_votes(sandbox),
        extract_text(read_element(sandbox)),
    )
    view = create_view(sandbox.project)
    national = forecast.national.set_index("party")[["share", "low", "high"]]
    national["share"] = view.rounded.round_shares(national.share)
    total = 100 * votes.sum() / votes.sum().sum()
    assert extract_rows(read_element(sandbox, id="shares")) == format_expected_rows(
        national, total, "%"
    )

    shares = 100 * votes.div(votes.sum(axis="columns"), axis="index")
    areas = forecast.areas.assign(share=view.rounded.round_area_shares(forecast.areas))
    areas = areas.set_index(["area", "party"])
    actual = shares.stack().reindex(areas.index).fillna(0)
    assert f" {actual.between(areas.low, areas.high).sum()} of {len(areas)} " in page
    code = votes.index[0]
    assert extract_rows(
        read_element(sandbox, get_area_path(code), "result")
    ) == format_expected_rows(areas.loc[code, ["share", "low", "high"]], shares.loc[code], "%")

    chances, winners = areas.win_probability.unstack(), votes.idxmax(axis="columns")
    assert f"expected to get about {round(chances.max(axis='columns').sum())} right" in page
    if kind != "ranked":
        assert f" in {(chances.idxmax(axis='columns') == winners).sum()} of 24 ," in page
    if kind in ("plurality", "electoral_college", "lists"):
        won = allocate_dhondt(votes, total) if kind == "lists" else 3 * winners.value_counts()
        seats = forecast.seats.set_index("party")[["seats", "low", "high"]]
        assert extract_rows(read_element(sandbox, id="seats")) == format_expected_rows(seats, won)
    assert ("Estimated result" in page) == (kind in ("ranked", "mixed"))
    assert "after the event" not in page and "quick" not in page


def test_upset_is_reported_with_its_forecast_probability(plurality_sandbox):
    sandbox = plurality_sandbox
    sandbox.edit_table(
        RESULTS, lambda r: r.assign(votes=r.votes.mask(r.party == "meadow", "9000000"))
    )
    sandbox.project.publish(result=True)
    seats, front = (
        sandbox.project.forecast().tables.simulated_seats,
        extract_text(read_element(sandbox, "index.html")),
    )
    chance = format_frequency((seats["meadow"] >= 37).mean())
    assert re.search(f"The result: meadow majority .* a chance of {chance}. It favoured", front)
    assert "these are not the results" not in front
    chances = sandbox.project.forecast().areas.pivot(
        index="area", columns="party", values="win_probability"
    )
    wrong_calls = extract_text(read_element(sandbox))
    assert (
        wrong_calls.count("meadow won.") == (chances.idxmax(axis="columns") != "meadow").sum() > 8
    )
    assert "result.csv" in crawl_directory(sandbox.public)
    assert set(read_search_notes(sandbox.public).values()) == {"meadow won"}
    assert set(re.findall('data-party="(.*?)"', read_element(sandbox, "areas.html"))) == {"meadow"}
    for path in ("index.html", "embed.html"):
        assert "<title>The result: meadow majority" in read_element(sandbox, path)
    assert "meadow won" not in read_element(sandbox, f"{LAST_DAY}/areas.html")
    rows = pd.read_csv(sandbox.public / "result.csv").dropna(subset="area")
    assert rows.votes.sum() == read_actual_votes(sandbox).sum().sum()


def test_sisters_are_merged_and_a_coalition_shows_its_shortfall(plurality_sandbox):
    sandbox, areas = plurality_sandbox, read_actual_votes(plurality_sandbox).index
    first, second, third = list(sandbox.project.config.parties)[:3]
    winners = dict(zip(areas, [first] * 10 + [second] * 8 + [third] * 6, strict=True))
    sandbox.edit_table(
        RESULTS, lambda r: r.assign(votes=r.votes.mask(r.party == r.area.map(winners), "9000000"))
    )
    sisters = f'sisters = {{ Alliance = ["{second}", "{third}"] }}'
    sandbox.replace_setting(
        "[system]\n", f'[system]\n{sisters}\ncoalitions = {{ Solo = ["{first}"] }}\n'
    )
    sandbox.project.publish(result=True)
    for path in ("result.html", "index.html"):
        assert f"Alliance took 42 seats, and {first} 30." in extract_text(
            read_element(sandbox, path)
        )
    assert "30 seats 7 short" in extract_text(read_element(sandbox, id="coalitions"))


def test_one_office_is_reported_in_shares(tmp_path):
    sandbox = create_single_area_sandbox(tmp_path, 'kind = "plurality"', "45,35,15,5")
    sandbox.project.run(LAST_DAY)
    sandbox = copy_with_results(sandbox.workspace, tmp_path.with_name(f"{tmp_path.name}-result"))
    (area,) = sandbox.project.forecast().tables.contests.area
    (sandbox.inputs / RESULTS).parent.mkdir()
    votes = {"a": 3_912, "b": 4_121, "c": 1_451, "d": 509, "other": 7}
    pd.DataFrame([{"area": area} | votes]).to_csv(sandbox.inputs / RESULTS, index=False)
    sandbox.project.publish(result=True)
    page = extract_text(read_element(sandbox))
    assert "b took 41.2%, and a 39.1%." in page and "b won. We gave that a chance" in page


def test_declared_winners_decide_ranked_seats(tmp_path, build_gallery_sandbox):
    sandbox = copy_with_results(build_gallery_sandbox("ranked").workspace, tmp_path)
    winners = pd.DataFrame({"area": read_actual_votes(sandbox).index, "party": "union"})
    winners.to_csv(sandbox.inputs / "truth/winners.csv", index=False)
    sandbox.project.render()
    assert "The result: union majority union took 72 seats" in extract_text(read_element(sandbox))
    assert "our estimate" not in read_element(sandbox)


def test_grouped_lists_are_compared_by_group_and_by_list(tmp_path, federation):
    sandbox = copy_with_results(federation.workspace.directory, tmp_path)
    lists = federation.forecast().tables.lists
    actual = lists.assign(
        seats=lists.groupby("country").seats.transform(lambda s: s.to_numpy()[::-1])
    )
    actual[["country", "list", "seats"]].to_csv(sandbox.inputs / RESULTS, index=False)
    sandbox.project.publish(result=True)
    groups = federation.forecast().seats.set_index("party")[["seats", "low", "high"]]
    assert extract_rows(read_element(sandbox, id="seats")) == format_expected_rows(
        groups, actual.groupby("group").seats.sum()
    )
    country = lists.country[0]
    predicted, won = (
        table[table.country == country].set_index("list") for table in (lists, actual)
    )
    assert extract_rows(
        read_element(sandbox, get_area_path(country), "result")
    ) == format_expected_rows(predicted[["seats", "low", "high"]], won.seats)
    for invalid, cause in (
        (actual[actual.country != country], "column 'list'"),
        (actual.assign(seats=actual.seats + 1), "column 'seats'"),
    ):
        invalid[["country", "list", "seats"]].to_csv(sandbox.inputs / RESULTS, index=False)
        with pytest.raises(InputError, match=f"results.csv, {cause}"):
            sandbox.project.render()


def test_partial_result_has_no_national_totals(plurality_sandbox):
    sandbox, undeclared_area = plurality_sandbox, read_actual_votes(plurality_sandbox).index[0]
    sandbox.edit_table(RESULTS, lambda rows: rows[rows.area != undeclared_area])
    assert not (sandbox.project.render() / "result.html").exists()
    sandbox.project.publish(result=True)
    for path in ("result.html", "index.html"):
        page = read_element(sandbox, path)
        assert "Results so far We have results for 23 of 24" in extract_text(page)
        assert "The result:" not in page
    assert 'id="seats"' not in read_element(sandbox) and 'id="shares"' not in read_element(sandbox)
    assert read_search_notes(sandbox.public)[undeclared_area] == "No result"
    assert "no result here yet" in read_element(sandbox, get_area_path(undeclared_area))


def test_incomplete_list_ballot_has_no_national_shares(tmp_path, build_gallery_sandbox):
    sandbox = copy_with_results(build_gallery_sandbox("mixed").workspace, tmp_path)
    sandbox.edit_table(
        RESULTS,
        lambda r: pd.concat(
            [r.assign(ballot="constituency"), r[r.area != r.area[0]].assign(ballot="list")]
        ),
    )
    sandbox.project.publish(result=True)
    assert "Results so far" in read_element(sandbox) and 'id="shares"' not in read_element(sandbox)


def test_result_needs_polling_day_and_a_recent_forecast(plurality_sandbox, monkeypatch):
    sandbox = plurality_sandbox
    set_today(monkeypatch, POLLING_DAY - timedelta(1))
    assert not (sandbox.project.render() / "result.html").exists()
    sandbox.replace_setting(str(POLLING_DAY), str(LAST_DAY + timedelta(8)))
    set_today(monkeypatch, LAST_DAY + timedelta(8))
    assert not (sandbox.project.render() / "result.html").exists()
    sandbox.replace_setting(str(LAST_DAY + timedelta(8)), str(LAST_DAY + timedelta(7)))
    assert (sandbox.project.render() / "result.html").exists()


def test_final_forecast_is_the_last_one_released_by_polling_day():
    def create_version(day, released, number=1, state="released", changed=None):
        released, changed = (
            datetime(2031, 5, n, 6, tzinfo=UTC) for n in (released, changed or released)
        )
        timestamps = {"made": released, "released": released, "changed": changed}
        return Version(
            as_of=get_end_of_day(date(2031, 5, day)), number=number, state=state, **timestamps
        )

    def find_final(*versions):
        config = ElectionConfig.model_construct(
            polling_day=POLLING_DAY, system=SystemSettings.model_construct()
        )
        return FinalForecast.from_records(
            [DayRecord(day=v.day, versions=[v]) for v in versions], config
        )

    eve, corrected, on_the_day = (
        create_version(7, 8),
        create_version(7, 9, number=2),
        create_version(8, 9),
    )
    final_forecast = find_final(create_version(6, 7), eve, corrected, on_the_day)
    assert (final_forecast.version, final_forecast.in_hindsight, final_forecast.withdrawn) == (
        eve,
        False,
        False,
    )
    assert find_final(corrected, on_the_day).in_hindsight
    assert find_final(
        create_version(6, 7), create_version(7, 8, state="withdrawn", changed=9)
    ).withdrawn
