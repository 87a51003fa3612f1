"""Referendums, opinion questions, smoothing and separate fits, from respondents to a site."""

import numpy as np
import pytest

from forecast import InputError
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import convert_to_question, crawl_directory


def test_referendum_includes_unmodelled_areas(sandbox):
    convert_to_question(sandbox, "referendum")
    modelled = sandbox.project.run(LAST_DAY, quick=True)
    (sandbox.inputs / "far.csv").write_text(
        "area,name,electorate,no_pct,no_sd,turnout_pct\nF,Far,500000,90,2,50\n"
    )
    sandbox.replace_setting("[tables]", '[tables]\nunmodelled = "far.csv"')
    combined = sandbox.project.run(LAST_DAY, quick=True)
    voters = modelled.tables.contests.voters.sum()
    expected = (modelled.national.share[0] * voters + 10 * 250_000) / (voters + 250_000)
    assert combined.national.share[0] == pytest.approx(expected, abs=0.01)
    far = combined.areas.query("area == 'F' and party == 'no'").iloc[0]
    assert (far.low, far.high) == pytest.approx((90 - 1.96 * 2, 90 + 1.96 * 2), abs=0.2)
    assert "seats" not in combined.tables
    assert "fixed assumption" in crawl_directory(sandbox.public)["areas/f.html"].decode()


def test_opinion_question_counts_the_whole_population(sandbox, world):
    convert_to_question(sandbox, "opinion")
    forecast = sandbox.project.run(LAST_DAY, quick=True)
    assert forecast.tables.contests.voters.sum() == pytest.approx(world.electors.sum(), rel=1e-5)
    assert forecast.run["turnout_fit"] is None
    assert b"seats" not in crawl_directory(sandbox.public)["index.html"]


def test_local_smoothing_and_separate_fits_stay_accurate(sandbox, world):
    sandbox.edit_table(
        "areas.csv", lambda rows: rows.assign(nation=np.where(rows.index % 2, "Odd", "Even"))
    )
    sandbox.replace_setting("[model]", '[model]\nseparate = "nation"\nextra_terms = ["spatial"]')
    forecast = sandbox.project.run(LAST_DAY)
    assert list(forecast.run["diagnostics"]) == ["Even", "Odd"]
    assert "spatial" in forecast.run["diagnostics"]["Odd"]["scales"]
    truth = 100 * world.compute_votes() / world.compute_votes().sum(axis=1, keepdims=True)
    assert np.abs(forecast.areas.share - truth[world.standing]).mean() < 2.5


def test_minimal_election_file_runs(sandbox):
    parties = 'parties = ["harbour", "union", "meadow", "isles", "other"]'
    sandbox.file.write_text(
        f'name = "T"\n{parties}\n[tables]\nrespondents = "respondents"\nframe = "frame.parquet"'
    )
    assert sandbox.project.run(LAST_DAY).seats.seats.sum() == 24
    assert len(crawl_directory(sandbox.public)) > 24


def test_spatial_smoothing_requires_boundaries(sandbox):
    sandbox.replace_setting('boundaries = "boundaries.geojson"', "")
    sandbox.replace_setting("[model]", '[model]\nextra_terms = ["spatial"]')
    with pytest.raises(InputError, match=r"tables\.boundaries"):
        sandbox.project.run(LAST_DAY, quick=True)
