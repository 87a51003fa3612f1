import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pandas as pd
import psutil

from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import Sandbox, find_free_port, wait_until

FIRST_DAY = LAST_DAY - timedelta(3)


def test_dask_backfill_survives_a_killed_worker_and_matches_a_local_one(
    sandbox, run_command, tmp_path
):
    shutil.copytree(sandbox.workspace.parent, tmp_path / "local")
    port = find_free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack, ThreadPoolExecutor(1) as pool:

        def start_dask(name, *arguments):
            (tmp_path / name).mkdir()
            process = psutil.Popen(
                [
                    sys.executable,
                    "-m",
                    "dask",
                    *arguments,
                    "--host",
                    "127.0.0.1",
                    "--no-dashboard",
                    "--dashboard-address",
                    "127.0.0.1:0",
                ],
                cwd=tmp_path / name,
                env=os.environ | {"TMPDIR": str(tmp_path / name)},
                stderr=subprocess.DEVNULL,
            )
            stack.callback(lambda: process.poll() is None and process.kill())
            return process

        start_dask("scheduler", "scheduler", "--port", str(port))
        workers = [
            start_dask(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in "ab"
        ]
        running = pool.submit(
            run_command,
            "backfill",
            *sandbox.arguments,
            "--from",
            FIRST_DAY,
            "--to",
            LAST_DAY,
            "--dask",
            address,
        )
        busy = wait_until(lambda: running.done() or [w for w in workers if w.children()], 600)
        assert not running.done(), running.result().stderr
        busy[0].kill()
        assert running.result().returncode == 0, running.result().stderr

    local = Sandbox(tmp_path / "local").project
    local.backfill(FIRST_DAY, LAST_DAY).raise_for_failures()
    for offset in range(4):
        expected, actual = (
            project.forecast(FIRST_DAY + timedelta(offset)) for project in (local, sandbox.project)
        )
        pd.testing.assert_frame_equal(expected.areas, actual.areas, check_exact=True)
