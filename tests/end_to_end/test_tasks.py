import pytest

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.forked_process import run_forked
from tests.support.servers import create_file_responder, serve_http

# Runs a command. Each call of a function is printed, and the first `fault_count` run `fault` first.
FAULT_INJECTION_SCRIPT = """
import functools, pkgutil, sys, time, flows.cli, flows.tasks
from forecast.errors import *
owner, calls = pkgutil.resolve_name("{owner}"), []
original = owner.{name}
@functools.wraps(original)
def inject_fault(*arguments):
    print("called")
    calls.append(1)
    if len(calls) <= {fault_count}:
        {fault}
    return original(*arguments)
owner.{name} = inject_fault
sys.exit(flows.cli.main(sys.argv[1:]))
"""
SLEEP_FAULT = "for _ in range(600): time.sleep(0.1)"


@pytest.fixture
def run_with_fault(prefect):
    def run_script(sandbox, owner, name, fault, fault_count=1, days=("run", "--date", LAST_DAY)):
        code = FAULT_INJECTION_SCRIPT.format(
            owner=owner, name=name, fault=fault, fault_count=fault_count
        )
        return run_forked(code, *days, *sandbox.arguments, "--quick", **prefect.environment)

    return run_script


@pytest.mark.parametrize(
    ("status", "headers", "failure_count", "returncode"),
    [(503, {}, 4, 0), (401, {}, 1, 1), (429, {"Retry-After": "0"}, 4, 1)],
    ids=["transient", "refused", "retry-after"],
)
def test_download_task_retries_only_transient_failures(
    sandbox, run_command, status, headers, failure_count, returncode
):
    requests = []

    def respond(request, body):
        requests.append(request.path)
        if len(requests) <= failure_count:
            return status, headers, b""
        return create_file_responder(sandbox.inputs / "respondents")(request, body)

    with serve_http(respond) as url:
        sandbox.replace_setting("respondents/{date}", f"{url}/{{date}}")
        result = run_command("run", *sandbox.arguments, "--date", LAST_DAY, "--quick")
    assert result.returncode == returncode, result.stderr
    assert (len(requests) > failure_count) == (returncode == 0)


def test_download_task_times_out_without_a_retry(sandbox, run_with_fault):
    sandbox.append_settings("[deadlines]\npull = 0.005")
    result = run_with_fault(
        sandbox,
        "forecast.ingest.download.downloader:InputDownloader",
        "download_inputs",
        SLEEP_FAULT,
    )
    assert (result.returncode, result.stdout.count("called")) == (1, 1)
    assert "deadlines.pull" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("error", "fault_count", "call_count", "returncode"),
    [
        ("TransientPublishError", 1, 2, 0),
        ("TransientPublishError", 9, 3, 1),
        ("PublishError", 1, 1, 1),
    ],
    ids=["transient", "persistent", "refused"],
)
def test_publish_task_retries_only_transient_failures(
    copy_sandbox_after_days, run_with_fault, tmp_path, error, fault_count, call_count, returncode
):
    sandbox = copy_sandbox_after_days(LAST_DAY)
    sandbox.append_settings(f'[publish]\nto = "{tmp_path / "site"}"')
    result = run_with_fault(
        sandbox,
        "forecast.publishing.releases",
        "sync_site",
        f"raise {error}('It failed.')",
        fault_count,
    )
    assert (result.returncode, result.stdout.count("called")) == (returncode, call_count), (
        result.stderr
    )
    assert result.stderr.count("It failed.") == returncode
    assert (tmp_path / "site/index.html").exists() == (returncode == 0)


def test_publish_task_times_out_without_a_retry(sandbox, run_with_fault, tmp_path):
    sandbox.append_settings(f'[publish]\nto = "{tmp_path / "site"}"\n[deadlines]\nrun = 0.05')
    # Few of these days have files, so the run's own timeout does not expire.
    days = "backfill", "--from", "2031-04-01", "--to", "2031-04-28"
    result = run_with_fault(
        sandbox, "forecast.publishing.releases", "sync_site", SLEEP_FAULT, days=days
    )
    assert (result.returncode, result.stdout.count("called")) == (1, 1), result.stderr
    assert "Publishing was stopped after 0.05 minutes" in result.stderr
