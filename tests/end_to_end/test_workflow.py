"""Runs whose days are current, stale, corrected, held or failed."""

import json
import os
from datetime import timedelta

import pytest

from forecast import ForecastError, InputError, PublishError
from forecast.runtime import Executor
from forecast.scaffolding.demo.survey_election import LAST_DAY
from forecast.workflow import RunReport, run_forecast
from tests.support.sandbox import get_states

FIRST_DAY, PREVIOUS_DAY = LAST_DAY - timedelta(2), LAST_DAY - timedelta(1)
LAST_DELIVERY = f"respondents/{LAST_DAY}.csv"


def read_front_page(sandbox):
    return (sandbox.public / "index.html").read_text()


def test_status_rereads_only_windows_that_may_have_changed(sandbox, monkeypatch):
    monkeypatch.setattr("forecast.workflow.render_site", lambda *_: None)
    sandbox.project.backfill(PREVIOUS_DAY, LAST_DAY, quick=True)
    with monkeypatch.context() as patch:
        patch.delattr("forecast.models.survey.sample.read_responses")
        assert sandbox.project.status().state.tolist() == ["done", "done"]
    plain = 'respondents = "respondents/{date}.csv"'
    recoded = 'respondents = { path = "respondents/{date}.csv", recode.vote.meadow = "dont_know" }'
    sandbox.replace_setting(plain, recoded)
    assert sandbox.project.status().state.tolist() == ["stale", "stale"]
    sandbox.replace_setting(recoded, plain)
    sandbox.edit_table(LAST_DELIVERY, lambda rows: rows.head(450))
    assert sandbox.project.status().state.tolist() == ["done", "stale"]


def test_failed_day_does_not_stop_other_days(sandbox):
    sandbox.edit_table(
        f"respondents/{LAST_DAY - timedelta(8)}.csv", lambda rows: rows.assign(vote="?")
    )
    report = sandbox.project.backfill(FIRST_DAY, LAST_DAY, quick=True)
    assert get_states(report) == ["failed", "released", "released"]
    assert str(sandbox.inputs / "respondents") in report.days[FIRST_DAY].detail
    assert not (sandbox.public / str(FIRST_DAY)).exists()


@pytest.mark.parametrize("row_count", [None, 0, 100], ids=["missing", "empty", "short"])
def test_incomplete_delivery_is_held_until_it_is_complete(copy_sandbox_after_days, row_count):
    sandbox = copy_sandbox_after_days(PREVIOUS_DAY)
    complete_content = (sandbox.inputs / LAST_DELIVERY).read_bytes()
    if row_count is None:
        (sandbox.inputs / LAST_DELIVERY).unlink()
    else:
        sandbox.edit_table(LAST_DELIVERY, lambda table: table.head(row_count))
    assert get_states(sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)) == ["held"]
    assert not (sandbox.public / str(LAST_DAY)).exists()
    (sandbox.inputs / LAST_DELIVERY).write_bytes(complete_content)
    assert get_states(sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)) == ["released"]
    assert "Corrected" not in read_front_page(sandbox)


def test_truncated_file_fails_the_day(sandbox):
    (sandbox.inputs / LAST_DELIVERY).write_bytes(
        (sandbox.inputs / LAST_DELIVERY).read_bytes()[:-25]
    )
    with pytest.raises(InputError, match="row 501"):
        sandbox.project.run(LAST_DAY, quick=True)


def test_day_without_interviews_is_omitted_from_the_feed(copy_sandbox_after_days):
    sandbox = copy_sandbox_after_days(PREVIOUS_DAY)
    (sandbox.inputs / LAST_DELIVERY).unlink()
    sandbox.project.run(LAST_DAY, quick=True)
    sandbox.project.publish(LAST_DAY)
    assert "No new interviews" in read_front_page(sandbox) and "Since 5 May" not in read_front_page(
        sandbox
    )
    assert str(LAST_DAY) not in (sandbox.public / "feed.xml").read_text()


@pytest.mark.parametrize("setting", ["review = true", "cutoff = 2020-01-01T00:00:00"])
def test_review_and_cutoff_hold_every_forecast(sandbox, setting):
    sandbox.append_settings(f"[publish]\n{setting}")
    assert get_states(sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)) == ["held"]
    if "cutoff" in setting:
        with pytest.raises(PublishError, match="cutoff"):
            sandbox.project.publish()
    assert not sandbox.public.exists()


def test_second_writer_and_newer_format_are_rejected(sandbox):
    with (
        sandbox.project.workspace.lock_for_run(),
        pytest.raises(ForecastError, match=rf"another forecast process.*process {os.getpid()} on"),
    ):
        sandbox.project.run(LAST_DAY)
    (sandbox.workspace / "workspace.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        sandbox.project.status()


def test_days_after_polling_day_fail_without_a_record(copy_case):
    sandbox = copy_case("dask-law")
    day = sandbox.project.config.polling_day + timedelta(1)
    report = sandbox.project.backfill(day, day + timedelta(1))
    with pytest.raises(InputError, match=f"(?s){day} is after polling_day.* is after polling_day"):
        report.raise_for_failures()
    assert not sandbox.project.workspace.list_records()


def test_steps_run_in_order_and_the_site_is_published_once(copy_case, set_cores, tmp_path):
    class RecordingExecutor(Executor):
        def execute_call(self, name, call):
            calls.append((name, self.day))
            return call()

    set_cores(1)
    sandbox, calls, days = copy_case("dask-law"), [], [PREVIOUS_DAY, LAST_DAY]
    sandbox.append_settings(f'[publish]\nto = "{tmp_path / "site"}"')
    project, report = sandbox.project, RunReport()
    with project.workspace.lock_for_run():
        run_forecast(project.config, project.workspace, days, RecordingExecutor(), report)
    daily_steps = [
        "download_inputs",
        "load_snapshot",
        "compute_forecast",
        "find_hold_reasons",
        "save_version",
    ]
    assert calls == [
        ("load_static_inputs", None),
        ("store_maps", None),
        *((name, day) for day in days for name in daily_steps),
        ("render_site", None),
        ("publish_site", None),
    ]
    assert {"prepare", "pull", "window", "simulate"} <= set(project.forecast().run["seconds"])
