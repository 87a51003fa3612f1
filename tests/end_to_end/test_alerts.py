"""A blocked or killed run, and a schedule that stops, end with an alert."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from flows.server import PrefectServer
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.forked_process import run_forked
from tests.support.sandbox import wait_until
from tests.support.servers import serve_http

# Blocks while loading the static inputs: in the main thread, or in a thread that must be joined.
BLOCKING_SCRIPT = """
import os, sys, flows.cli, flows.daily, flows.run_timeout, forecast.project, forecast.workflow
from forecast.runtime.threads import map_in_threads
flows.run_timeout.GRACE_PERIOD_SECONDS = {grace_seconds}
def block_caller(*_):
    os.read(os.pipe()[0], 1)
def block_thread(*_):
    list(map_in_threads(block_caller, [1]))
forecast.workflow.load_static_inputs = forecast.project.load_static_inputs = {blocker}
sys.exit(flows.cli.main(sys.argv[1:]))
"""


@pytest.fixture
def alerts(monkeypatch):
    calls = []
    with serve_http(lambda _, body: calls.append(json.loads(body)) or (200, {}, b"")) as url:
        monkeypatch.setenv("FORECAST_WEBHOOK_URL", url)
        yield calls


def run_blocked_command(arguments, environment, blocker="block_caller", grace_seconds=60):
    return run_forked(
        BLOCKING_SCRIPT.format(blocker=blocker, grace_seconds=grace_seconds),
        *arguments,
        timeout=50,
        **environment,
    )


@contextmanager
def start_schedule(sandbox, server):
    command = [sys.executable, "-m", "flows", "schedule", *sandbox.arguments, "--quick"]
    fast_polling = {"PREFECT_RUNNER_POLL_FREQUENCY": "1", "PREFECT_CLIENT_MAX_RETRIES": "0"}
    environment = os.environ | server.environment | fast_polling
    with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in [process, *process.children(recursive=True)]:
                    member.kill()


@pytest.mark.parametrize(("blocker", "grace_seconds"), [("block_caller", 60), ("block_thread", 1)])
def test_blocked_run_times_out_alerts_and_releases_the_lock(
    sandbox, prefect, alerts, blocker, grace_seconds
):
    sandbox.append_settings("[deadlines]\nrun = 0.01")
    days = "--from", "2031-05-05", "--to", LAST_DAY
    result = run_blocked_command(
        ["backfill", *sandbox.arguments, *days], prefect.environment, blocker, grace_seconds
    )
    [message], [call] = result.stderr.splitlines(), alerts
    assert result.returncode == 1 and "after 0.02 minutes" in message
    assert call["event"] == "failed" and "deadlines.run" in call["text"]
    with sandbox.project.workspace.lock_for_run():
        pass


def test_run_blocked_during_server_startup_times_out(sandbox, alerts):
    sandbox.append_settings("[deadlines]\nrun = 0.01")
    result = run_blocked_command(
        ["run", *sandbox.arguments, "--date", LAST_DAY], {"PREFECT_API_URL": ""}
    )
    [call] = alerts
    assert result.returncode == 1 and "deadlines.run" in call["text"]


def test_schedule_alerts_on_killed_run_timeout_and_server_loss(sandbox, alerts, request, tmp_path):
    server, requests = PrefectServer(home=tmp_path), []
    request.addfinalizer(server.stop)
    server.wait_until_ready()
    login = tuple(server.environment["PREFECT_API_AUTH_STRING"].split(":"))
    with serve_http(lambda *_: requests.append(1) or time.sleep(300)) as url:
        sandbox.replace_setting("respondents/{date}", f"{url}/{{date}}")
        with start_schedule(sandbox, server) as process:
            wait_until(lambda: requests)
            for run in process.children():
                run.kill()
            assert "memory" in wait_until(lambda: alerts)[0]["text"]

            sandbox.append_settings("[deadlines]\nrun = 0.02")
            [deployment] = httpx.post(f"{server.url}/deployments/filter", auth=login).json()
            httpx.post(
                f"{server.url}/deployments/{deployment['id']}/create_flow_run", json={}, auth=login
            )
            assert "deadlines.run" in wait_until(lambda: alerts[1:])[0]["text"]

            wait_until(lambda: not process.children())
            server.stop()
            last_line = process.communicate(timeout=120)[1].splitlines()[-1]
    assert process.returncode == 1 and last_line.startswith("forecast: The schedule has stopped")
    assert len(alerts) == 3 and "The schedule has stopped" in alerts[2]["text"]
    assert {(call["event"], call["election"]) for call in alerts} == {
        ("failed", sandbox.project.config.name)
    }


def test_schedule_startup_failure_alerts(sandbox, run_command, alerts):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        run_command(
            "schedule", *sandbox.arguments, "--port", listener.getsockname()[1], PREFECT_API_URL=""
        )
    sandbox.append_settings("[schedule]\ncron = 'daily'")
    run_command("schedule", *sandbox.arguments)
    port, cron = alerts
    assert "--port" in port["text"] and "schedule.cron" in cron["text"]
