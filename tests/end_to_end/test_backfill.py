"""Backfills in threads and processes, and days that are corrected, released and withdrawn."""

import signal
import threading
from datetime import timedelta

import httpx
import pandas as pd
import pytest

from forecast import Project
from forecast.inference import cmdstan, posterior_sampling
from forecast.models.survey import fit
from forecast.runtime.processes import MIN_PROCESS_POOL_ITEMS
from forecast.scaffolding.demo.republic import write_republic
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import crawl_directory, get_states

FIRST_DAY, PREVIOUS_DAY = LAST_DAY - timedelta(2), LAST_DAY - timedelta(1)
LAST_DELIVERY = f"respondents/{LAST_DAY}.csv"


def test_concurrent_fits_give_the_same_numbers(sandbox, set_cores, monkeypatch):
    expected = sandbox.project.run(LAST_DAY).areas
    barrier, original = threading.Barrier(3, timeout=300), fit.fit_vote_model

    def fit_after_barrier(*arguments, **options):
        barrier.wait()
        return original(*arguments, **options)

    monkeypatch.setattr(fit, "fit_vote_model", fit_after_barrier)
    set_cores(4)
    assert get_states(sandbox.project.backfill(FIRST_DAY, LAST_DAY, force=True)) == ["released"] * 3
    pd.testing.assert_frame_equal(sandbox.project.forecast().areas, expected, check_exact=True)


def test_interrupted_backfill_cancels_running_fits(sandbox, set_cores, monkeypatch, request):
    inherited_handler = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # a shell may ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited_handler))
    sandbox.append_settings("[sampler]\ndraws = 10000")
    original, first, finished = cmdstan.write_values, threading.Lock(), []

    def write_and_interrupt(file, values):
        if file.name == "data.json" and first.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        original(file, values)

    monkeypatch.setattr(cmdstan, "write_values", write_and_interrupt)
    monkeypatch.setattr(
        posterior_sampling, "compute_diagnostics", lambda *draws: finished.append(draws)
    )
    set_cores(2)
    with pytest.raises(KeyboardInterrupt):
        sandbox.project.backfill(PREVIOUS_DAY, LAST_DAY)
    assert not finished and not sandbox.project.workspace.list_releases()


def test_backfill_in_processes_gives_the_same_numbers_and_site(tmp_path, set_cores):
    project = Project(write_republic(tmp_path / "inputs", 1, area_count=12), tmp_path / "workspace")

    def read_site():
        paths = project.workspace.public.rglob("*")
        return {path: path.read_bytes() for path in paths if path.is_file()}

    set_cores(2)
    project.backfill(LAST_DAY - timedelta(MIN_PROCESS_POOL_ITEMS), LAST_DAY).raise_for_failures()
    expected = read_site()
    set_cores(1)
    (project.workspace.cache / "rendered.json").unlink()
    project.render()
    assert read_site() == expected
    pd.testing.assert_frame_equal(project.reproduce().areas, project.forecast().areas)


def test_corrected_file_marks_its_days_stale_and_keeps_the_first_version(sandbox):
    sandbox.project.backfill(FIRST_DAY, PREVIOUS_DAY, quick=True)
    first = (sandbox.public / str(PREVIOUS_DAY) / "data/national.csv").read_bytes()
    sandbox.edit_table(f"respondents/{PREVIOUS_DAY}.csv", lambda rows: rows.head(450))
    assert get_states(sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)) == [
        "stale",
        "released",
    ]
    assert sandbox.project.status().state.tolist() == ["done", "stale", "done"]
    assert sandbox.project.reproduce(PREVIOUS_DAY).day == PREVIOUS_DAY

    assert get_states(sandbox.project.backfill(FIRST_DAY, LAST_DAY, quick=True)) == [
        "current",
        "released",
        "current",
    ]
    site = crawl_directory(sandbox.public)
    assert (
        site[f"{PREVIOUS_DAY}/v1/data/national.csv"]
        == first
        != site[f"{PREVIOUS_DAY}/data/national.csv"]
    )
    assert (
        b"Corrected" in site[f"{PREVIOUS_DAY}/index.html"] and b"Corrected" in site["archive.html"]
    )
    assert b"Superseded" in site[f"{PREVIOUS_DAY}/v1/index.html"]


def test_jump_is_held_previewed_released_and_rolled_back(copy_sandbox_after_days):
    sandbox = copy_sandbox_after_days(PREVIOUS_DAY)
    before = crawl_directory(sandbox.public)
    sandbox.edit_table(
        LAST_DELIVERY, lambda rows: rows.assign(vote=rows.vote.where(rows.index % 2 == 0, "meadow"))
    )
    report = sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)
    assert "meadow moved +" in report.days[LAST_DAY].detail
    assert get_states(sandbox.project.backfill(PREVIOUS_DAY, LAST_DAY, quick=True)) == [
        "current",
        "held",
    ]
    with sandbox.project.preview(0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert server.server_address[0] == "127.0.0.1"
        assert "6 May 2031" in httpx.get(f"http://127.0.0.1:{server.server_port}/").text
        server.shutdown()
    assert sandbox.project.publish(LAST_DAY, dry_run=True).decisions == [f"{LAST_DAY} released"]
    assert crawl_directory(sandbox.public) == before

    sandbox.project.publish(LAST_DAY)
    assert f"{LAST_DAY}/data/seats.csv" in crawl_directory(sandbox.public)
    sandbox.project.rollback()
    sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)
    assert (
        crawl_directory(sandbox.public) == before and not (sandbox.public / str(LAST_DAY)).exists()
    )
    sandbox.project.publish(LAST_DAY)
    assert sandbox.project.forecast().day == LAST_DAY


def test_current_days_are_skipped_and_independent_of_other_days(sandbox):
    expected = sandbox.project.run(LAST_DAY, quick=True)
    assert get_states(sandbox.project.backfill(FIRST_DAY, LAST_DAY, quick=True)) == [
        "released",
        "released",
        "current",
    ]
    assert 'Data to <time datetime="2031-05-06"' in (sandbox.public / "index.html").read_text()
    pd.testing.assert_frame_equal(
        sandbox.project.run(LAST_DAY, quick=True, force=True).areas, expected.areas
    )
    assert not sandbox.project.run(LAST_DAY).run["quick"]
    assert (
        not list(sandbox.workspace.rglob("*.partial"))
        and not (sandbox.workspace / "scratch").exists()
    )
