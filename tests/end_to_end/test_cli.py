import json
import subprocess
import sys

import httpx
import pandas as pd

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.forked_process import run_forked
from tests.support.sandbox import find_free_port, wait_until
from tests.support.servers import serve_http

DAILY_STEPS = [
    "download_inputs",
    "load_snapshot",
    "fit_survey",
    "compute_forecast",
    "find_hold_reasons",
    "save_version",
]


def query_prefect(prefect, path, body=None):
    login = tuple(prefect.environment["PREFECT_API_AUTH_STRING"].split(":"))
    method = "GET" if body is None else "POST"
    return httpx.request(method, f"{prefect.url}/{path}", json=body, auth=login).json()


def test_run_creates_prefect_tasks_and_a_summary(sandbox, run_command, prefect):
    result = run_command("run", *sandbox.arguments, "--date", LAST_DAY, "--quick")
    assert (result.returncode, result.stdout.strip()) == (0, str(sandbox.public / "index.html")), (
        result.stderr
    )

    def list_task_runs():
        return {run["name"] for run in query_prefect(prefect, "task_runs/filter", {})}

    expected = {f"{step} {LAST_DAY}" for step in DAILY_STEPS} | {"render_site"}
    wait_until(lambda: expected <= list_task_runs())
    assert (
        f"| {LAST_DAY} | released |"
        in query_prefect(prefect, "artifacts/forecast-summary/latest")["data"]
    )
    assert "done" in run_command("status", *sandbox.arguments).stdout
    backtest = run_command(
        "backtest", *sandbox.arguments, "--results", sandbox.inputs / "truth/results.csv"
    )
    assert "uniform swing" in backtest.stdout
    assert len(pd.read_csv(sandbox.workspace / "backtest/scores.csv")) > 20


def test_concurrent_fits_are_tasks_of_one_flow_run(sandbox, prefect):
    code = "import joblib, sys, flows.cli; joblib.cpu_count = lambda: 4; sys.exit(flows.cli.main(sys.argv[1:]))"
    # The server is shared, and no other test fits these days.
    days = "--from", "2031-05-01", "--to", "2031-05-02"
    result = run_forked(
        code, "backfill", *sandbox.arguments, *days, "--quick", **prefect.environment
    )
    assert result.returncode == 0, result.stderr

    def list_flow_run_ids():
        query = {
            "task_runs": {"name": {"any_": ["fit_survey 2031-05-01", "fit_survey 2031-05-02"]}}
        }
        runs = query_prefect(prefect, "task_runs/filter", query)
        return [run["flow_run_id"] for run in runs]

    wait_until(lambda: len(list_flow_run_ids()) == 2)
    first, second = list_flow_run_ids()
    assert first == second is not None


def test_invalid_input_exits_2_with_one_message(sandbox, run_command):
    sandbox.edit_table(f"respondents/{LAST_DAY}.csv", lambda rows: rows.drop(columns="vote"))
    for cause, arguments in (
        ("'vote'", ["run", *sandbox.arguments, "--date", LAST_DAY]),
        ("nowhere.toml", ["run", "nowhere.toml", "--date", LAST_DAY]),
        ("Invalid value", ["run", *sandbox.arguments, "--date", "Tuesday"]),
        ("released", ["render", *sandbox.arguments]),
    ):
        failed = run_command(*arguments)
        assert failed.returncode == 2 and "Traceback" not in failed.stderr, failed.stderr
        assert failed.stderr.count(cause) == 1, failed.stderr


def test_failures_and_holds_call_the_webhook(sandbox, run_command):
    calls = []
    with serve_http(lambda _, body: calls.append(json.loads(body)) or (200, {}, b"")) as url:
        sandbox.append_settings("[publish]\nreview = true\n[sampler]\ndraws = 10\nrounds = 1")
        failed = run_command(
            "run", *sandbox.arguments, "--date", LAST_DAY, FORECAST_WEBHOOK_URL=url
        )
        held = run_command(
            "run", *sandbox.arguments, "--date", LAST_DAY, "--quick", FORECAST_WEBHOOK_URL=url
        )
    assert (failed.returncode, held.returncode) == (1, 0)
    assert "effective sample size" in failed.stderr and "Traceback" not in failed.stderr
    assert [call["event"] for call in calls] == ["failed", "held"]


def test_unreachable_prefect_server_is_reported(sandbox, run_command):
    unused_url = f"http://127.0.0.1:{find_free_port()}/api"
    failed = run_command("run", *sandbox.arguments, "--date", LAST_DAY, PREFECT_API_URL=unused_url)
    assert (failed.returncode, failed.stderr) == (
        1,
        "forecast: No Prefect server answers at PREFECT_API_URL.\n",
    )


def test_invalid_prefect_login_is_reported_without_the_secret(sandbox, run_command):
    failed = run_command("run", *sandbox.arguments, PREFECT_API_AUTH_STRING="someone:mistaken")
    [message] = failed.stderr.splitlines()
    assert failed.returncode == 1 and "PREFECT_API_AUTH_STRING" in message
    assert "mistaken" not in message


def test_help_imports_no_heavy_library():
    code = "import sys, flows.cli; print({'prefect', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
