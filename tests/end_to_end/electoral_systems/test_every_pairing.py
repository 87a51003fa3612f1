"""Any evidence under any electoral system, on small fictional elections."""

import numpy as np
import pytest

from forecast.config import TableSource
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.evaluation.scoring.forecast_scoring import score_forecast
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.gallery import (
    EVIDENCE,
    GALLERY_KINDS,
    compute_true_shares,
    configure_election,
    format_system_keys,
)
from tests.support.sandbox import crawl_directory

KINDS_WITHOUT_SEATS = {"referendum", "opinion"}
WINNER_TAKES_ALL_KINDS = {"plurality", "electoral_college", "ranked"}


@pytest.mark.parametrize("evidence", EVIDENCE, ids="+".join)
@pytest.mark.parametrize("kind", GALLERY_KINDS)
def test_every_source_of_evidence_works_under_every_system(
    build_gallery_sandbox, world, evidence, kind
):
    sandbox, truth = build_gallery_sandbox(kind, evidence), compute_true_shares(world)
    assert sandbox.project.check(LAST_DAY).problems == []
    forecast = sandbox.project.forecast()
    national = forecast.national.set_index("party").share
    assert np.abs(national - truth).max() < (1 if "toplines" in evidence else 5)
    assert len(forecast.areas) == world.standing.sum()
    site = crawl_directory(sandbox.public)
    assert (f"{LAST_DAY}/data/seats.csv" in site) == (kind not in KINDS_WITHOUT_SEATS)
    assert ("groups.html" in site) == ("respondents" in evidence)

    results = EvaluationInputs(TableSource(path=sandbox.inputs / "truth/results.csv"))
    backtest = score_forecast(sandbox.project.config, forecast, results)
    scores = backtest.scores.query("method == 'forecast'").set_index("measure")
    assert scores.mae["harbour"] < 5 and scores.called["winners"] >= 18
    if kind not in KINDS_WITHOUT_SEATS:
        assert forecast.seats.seats.sum() == 72 and scores.seat_error.sum() <= 24
        is_winner_takes_all = (forecast.tables.simulated_seats % 3 == 0).all(axis=None)
        assert is_winner_takes_all == (kind in WINNER_TAKES_ALL_KINDS)


@pytest.mark.parametrize("kind", GALLERY_KINDS)
def test_backtest_scores_baselines_under_every_system(build_gallery_sandbox, kind):
    sandbox = build_gallery_sandbox(kind)
    methods = set(sandbox.project.backtest(sandbox.inputs / "truth/results.csv").scores.method)
    assert {"forecast", "previous result", "uniform swing (polls)"} <= methods


@pytest.mark.parametrize("kind", GALLERY_KINDS)
def test_grouped_lists_work_under_every_system(sandbox, world, kind):
    configure_election(sandbox, world, [], "")
    sandbox.edit_table("areas.csv", lambda rows: rows[["area", "name", "seats"]])
    (sandbox.inputs / "lists.csv").write_text(
        "list,group\nharbour,right\nisles,right\nunion,left\nmeadow,left"
    )
    tables = 'polls = "toplines.csv"\nlists = "lists.csv"\nconstituencies = "areas.csv"\nprevious = "previous.csv"'
    (sandbox.inputs / "transfers.csv").write_text("from,to,share\nleft,right,1\nright,left,1")
    tables += '\ntransfers = "transfers.csv"'
    system = format_system_keys(kind)
    sandbox.file.write_text(
        f'name = "T"\nparties = ["left", "right"]\n[tables]\n{tables}\n[system]\n{system}'
    )
    left = sandbox.project.run(LAST_DAY).national.share[0]
    assert left == pytest.approx(
        100 * world.compute_votes()[:, 1:3].sum() / world.compute_votes().sum(), abs=1
    )
    assert len(crawl_directory(sandbox.public)) > 24


def test_changing_the_system_or_errors_reuses_the_fit(sandbox, world, monkeypatch):
    configure_election(sandbox, world, ["respondents"], "")
    plurality = sandbox.project.run(LAST_DAY)
    monkeypatch.delattr("forecast.inference.pilot_runs.fit_laplace_approximation")
    sandbox.append_settings('law = "law.toml"\n[error]\nnational = 6')
    lists = sandbox.project.run(LAST_DAY)
    assert lists.run["kind"] == "lists" and lists.run["diagnostics"] == plurality.run["diagnostics"]
    assert lists.national.share.tolist() == plurality.national.share.tolist()
    assert lists.national.high[0] > plurality.national.high[0] + 3
    with pytest.raises(NameError, match="fit_laplace_approximation"):
        sandbox.project.run(LAST_DAY, force=True)
