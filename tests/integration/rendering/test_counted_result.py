"""A complete count as the result, against the simulated night that produced the count."""

import io
import re
from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import pandas as pd
import pytest

from forecast.domain import ActualResult, AreaResult, ContestCall
from forecast.live.baseline import load_live_baseline
from forecast.rendering.downloads.result_file import ResultFile
from forecast.rendering.live.site_renderer import render_live_site
from forecast.rendering.urls import get_area_path
from forecast.rendering.views.result_view import load_result_view
from forecast.storage import Workspace
from tests.support.live_updates import START, create_counts, create_updates
from tests.support.pages import read_page_text
from tests.support.random_elections import generate_election
from tests.support.result_pages import read_search_notes
from tests.support.sandbox import crawl_directory


@pytest.fixture(scope="module")
def build_night(tmp_path_factory):
    """Return a function that gives the baseline and the complete update of a `system`."""

    @cache
    def build(system):
        project = generate_election(system, 1).write(tmp_path_factory.mktemp(system)).project
        settings = project.config.system.model_copy(update={"simulations": 200})
        config = project.config.model_copy(update={"system": settings})
        baseline = load_live_baseline(config, project.workspace, START)
        return baseline, *create_updates(baseline, [1], simulation_count=20)

    return build


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def get_votes(baseline):
    """The counted votes on the ballot that decides each area, by area and party."""
    *_, count = create_counts(baseline, 1).ballots.values()
    return pd.DataFrame(count.votes, baseline.election.areas.table.index, baseline.election.parties)


@pytest.mark.parametrize("system", ["plurality", "ranked", "mixed", "referendum", "grouped"])
def test_complete_count_becomes_the_result(build_night, workspace, system):
    baseline, update = build_night(system)
    render_live_site(baseline.snapshot.config, workspace, update)
    assert "result.csv" in crawl_directory(workspace.public)
    front = read_page_text(workspace.public / "index.html")
    assert "not published in advance" in front and "last forecast" not in front.split("Download")[0]
    rows = pd.read_csv(workspace.public / "result.csv")
    assert set(rows.source) == {"count"}
    if system != "referendum":
        assert (
            rows.seats[rows.area.isna() & rows.list.isna()].sum() == update.forecast.record.chamber
        )
    if system != "grouped":
        votes = get_votes(baseline)
        downloaded = rows.dropna(subset="area").pivot(index="area", columns="party", values="votes")
        assert np.array_equal(downloaded.reindex_like(votes).fillna(0), votes)
        assert rows.votes[rows.area.isna()].sum() == (0 if system == "mixed" else votes.sum().sum())


def test_certified_result_replaces_the_count_on_every_page(build_night, workspace):
    baseline, update = build_night("plurality")
    config, chances = baseline.snapshot.config, baseline.forecast.areas
    favourites = (
        chances.loc[chances.groupby("area").win_probability.idxmax()].set_index("area").party
    )
    first, second = list(config.parties)[:2]
    winners = {code: second if party == first else first for code, party in favourites.items()}
    areas = {code: AreaResult(shares={party: 100}, winner=party) for code, party in winners.items()}
    seats = pd.Series(winners).value_counts().to_dict()
    workspace.write_result(ActualResult(areas=areas, seats=seats))
    render_live_site(config, workspace, replace(update, is_complete=False))
    notes, table = (
        read_search_notes(workspace.public),
        (workspace.public / "areas.html").read_text(),
    )
    for code, party in winners.items():
        verdict = f"{config.parties[party].name} won"
        assert notes[code] == verdict
        assert verdict in read_page_text(workspace.public / get_area_path(code))
        assert f'data-code="{code}" data-party="{party}"' in table
    front = read_page_text(workspace.public / "index.html")
    assert front.count("That had a chance of") == len(winners)


def test_partial_file_corrects_one_contest_and_the_seats(build_night, workspace):
    baseline, update = build_night("plurality")
    config = baseline.snapshot.config
    counted = load_result_view(config, workspace, update).actual
    code, area = next(iter(counted.areas.items()))
    rival = next(party for party in area.shares if party != area.winner)
    recount = {code: area.model_copy(update={"winner": rival})}
    workspace.write_result(ActualResult(areas=recount, partial=True))
    seats = load_result_view(config, workspace, update).actual.seats
    changes = {party: seats[party] - count for party, count in counted.seats.items()}
    assert {p: n for p, n in changes.items() if n} == {area.winner: -1, rival: 1}
    assert load_result_view(config, workspace, replace(update, is_complete=False)) is None


def test_majority_of_one_party_is_the_headline_under_lists(build_night, workspace):
    baseline, update = build_night("mixed")
    config, party = baseline.snapshot.config, baseline.election.parties[1]
    workspace.write_result(ActualResult(seats={party: update.forecast.record.chamber}))
    assert load_result_view(config, workspace, update).headline == f"The result: {party} majority"


@pytest.mark.parametrize(
    ("rival_indices", "expected"),
    [([1, 2], "More than one coalition has a majority"), ([1], "Majority for first")],
)
def test_headline_names_a_bloc_only_if_no_rival_has_a_majority(
    build_night, workspace, rival_indices, expected
):
    baseline, update = build_night("mixed")
    config, parties = baseline.snapshot.config, baseline.election.parties
    coalitions = {"first": parties[0:3:2], "rival": [parties[index] for index in rival_indices]}
    system = config.system.model_copy(update={"coalitions": coalitions})
    seat_count = update.forecast.record.chamber * 2 // 5
    seats = [seat_count, seat_count, update.forecast.record.chamber - 2 * seat_count]
    workspace.write_result(ActualResult(seats=dict(zip(parties, seats, strict=False))))
    result = load_result_view(config.model_copy(update={"system": system}), workspace, update)
    assert result.headline == f"The result: {expected}"


def test_retracted_projection_is_listed_as_wrong(build_night, workspace):
    baseline, update = build_night("plurality")
    code, call = next(iter(update.calls.items()))
    loser = next(party for party in baseline.election.parties if party != call.party)
    projections = [
        (code, ContestCall(status="projected", party=party, time=START + timedelta(hours=hour)))
        for hour, party in enumerate([loser, loser, call.party])
    ]
    render_live_site(baseline.snapshot.config, workspace, replace(update, projections=projections))
    front = read_page_text(workspace.public / "index.html")
    assert re.findall(r"wrongly projected .*? at (\S+)", front) == ["22:00"]
    assert "1 of 2 were right" in front


def test_rehearsal_is_labelled_and_ignores_the_stored_result(build_night, workspace):
    baseline, update = build_night("plurality")
    workspace.write_result(ActualResult(seats={}))
    render_live_site(baseline.snapshot.config, workspace, replace(update, is_rehearsal=True))
    pages = list(workspace.public.rglob("*.html"))
    assert pages and all("not real results" in read_page_text(page) for page in pages)
    assert set(pd.read_csv(workspace.public / "result.csv").source) == {"rehearsal"}


def test_declared_contest_that_is_still_counting_does_not_test_the_ranges(build_night, workspace):
    baseline, update = build_night("plurality")
    progress = update.forecast.tables["count_progress"].assign(complete=False, counted=90.0)
    forecast = update.forecast.replace_table("count_progress", lambda: progress)
    config = baseline.snapshot.config
    result = load_result_view(config, workspace, replace(update, forecast=forecast))
    assert len(result.counting) == len(progress) and not result.is_estimate
    assert "areas" not in result.ranges and not result.actual.votes


def test_download_escapes_formulas(build_night, workspace):
    baseline, update = build_night("plurality")
    result = load_result_view(baseline.snapshot.config, workspace, update)
    code, contest = next(iter(result.view.contests.items()))
    result.view.contests[code] = replace(contest, name="=1+1")
    rows = pd.read_csv(io.BytesIO(ResultFile(result).render()))
    assert set(rows.area_name[rows.area == code]) == {"'=1+1"}
