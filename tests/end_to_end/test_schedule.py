import os
import subprocess
import sys
from datetime import timedelta

import httpx
import psutil

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import find_free_port, wait_until
from tests.support.servers import SECRET_KEY, create_file_responder, serve_http


def test_schedule_downloads_over_http_and_publishes_to_s3(sandbox, bucket, tmp_path):
    yesterday, port, heartbeats = sandbox.project.config.get_yesterday(), find_free_port(), []
    polls = tmp_path / "polls"
    polls.mkdir()
    for module in ("forecast", "flows", "prefect", "pandas"):
        (tmp_path / f"{module}.py").write_text(
            "raise SystemExit('imported from the working directory')"
        )

    def write_delivery(offset):
        day = yesterday - timedelta(offset)
        sandbox.read_table(f"respondents/{LAST_DAY - timedelta(offset)}.csv").assign(
            date=day
        ).to_csv(polls / f"{day}.csv", index=False)

    def respond(request, body):
        return (
            heartbeats.append(1) or (200, {}, b"")
            if request.path == "/heartbeat"
            else create_file_responder(polls)(request, body)
        )

    for offset in range(1, 10):
        write_delivery(offset)
    with serve_http(respond) as url, (tmp_path / "log").open("w") as log:
        sandbox.replace_setting("respondents/{date}", f"{url}/{{date}}")
        sandbox.append_settings(
            f'[publish]\nto = "{bucket.address}"\n[schedule]\ncron = "* * * * *"\nfirst_day = {yesterday - timedelta(1)}'
        )
        command = [
            sys.executable,
            "-P",  # as for the installed command, the working directory is not on sys.path
            "-m",
            "flows",
            "schedule",
            *sandbox.arguments,
            "--quick",
            "--port",
            str(port),
        ]
        environment = {
            k: v for k, v in os.environ.items() if k not in ("PREFECT_API_URL", "PYTHONSAFEPATH")
        }
        environment |= {
            "FORECAST_HEARTBEAT_URL": f"{url}/heartbeat",
            "PREFECT_RUNNER_POLL_FREQUENCY": "2",
        }
        process = psutil.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log)
        try:
            # The catch-up run releases the missed day, and holds yesterday, whose file is late.
            wait_until(lambda: heartbeats or process.poll(), 180)
            assert f"{yesterday - timedelta(1)}/index.html" in bucket.crawl(), (
                tmp_path / "log"
            ).read_text()
            assert f"{yesterday}/index.html" not in bucket.list()
            second = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert second.returncode == 1 and "already running" in second.stderr

            # The server dies and is restarted; then the cron line fires and finds the file.
            next(c for c in process.children() if "flows.server_process" in c.cmdline()).kill()
            write_delivery(0)
            wait_until(
                lambda: (
                    f"{yesterday}/index.html".encode() in bucket.read_object("archive.html")
                    and f'datetime="{yesterday}"'.encode() in bucket.read_object("index.html")
                ),
                240,
            )
            assert f"{yesterday}/data/seats.csv" in bucket.crawl()
            secret, runs_url = (
                sandbox.workspace / "prefect/secret",
                f"http://127.0.0.1:{port}/api/flow_runs/filter",
            )
            assert httpx.post(runs_url, json={}).status_code == 401
            runs = httpx.post(runs_url, json={}, auth=tuple(secret.read_text().split(":"))).json()
            assert any(run["auto_scheduled"] and run["start_time"] for run in runs)
        finally:
            children = process.children(recursive=True)
            process.terminate()
            psutil.wait_procs([process], 30)
            for survivor in psutil.wait_procs([process, *children], 5)[1]:
                survivor.kill()
    assert SECRET_KEY not in (tmp_path / "log").read_text()
    assert secret.read_text().partition(":")[2] not in (tmp_path / "log").read_text()
