import os
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta

import psutil
import pytest

from forecast import Project
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.forked_process import run_forked
from tests.support.sandbox import crawl_directory, wait_until

PREVIOUS_DAY = LAST_DAY - timedelta(1)

# Runs a day, and kills itself at the given call of a function.
CRASHING_SCRIPT = """
import itertools, os, pkgutil, sys
from forecast import Project
owner, name, call_number, file, workspace = sys.argv[1:]
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
original = getattr(owner, name)
def call_or_crash(*args, **kwargs):
    if next(calls) == int(call_number):
        os.kill(os.getpid(), 9)
    return original(*args, **kwargs)
setattr(owner, name, call_or_crash)
Project(file, workspace).run("2031-05-06", quick=True)
"""
STAGES = {
    "download": ("forecast.storage.pull_store:PullStore", "save_file", 7),
    "snapshot": ("forecast.models.survey.sample", "read_responses", 1),
    "fit": ("forecast.inference.newton", "_find_mode", 2),
    "simulate": ("forecast.summaries.accumulator:SummaryAccumulator", "add_batch", 3),
    "archive tables": ("forecast.storage.forecast_files", "write_atomically", 4),
    "archive record": ("forecast.storage.workspace:Workspace", "write_record", 1),
    "render": ("forecast.rendering.site_writer", "write_atomically", 25),
    "upload": ("forecast.publishing.stores:S3Store", "write_object", 30),
}


@pytest.fixture
def published_sandbox(copy_sandbox_after_days, bucket):
    sandbox = copy_sandbox_after_days(PREVIOUS_DAY)
    sandbox.append_settings(f'[publish]\nto = "{bucket.address}"')
    sandbox.project.publish()
    return sandbox


def assert_recovery(sandbox, bucket, archived):
    assert b"5 May 2031</time>" in bucket.crawl()["index.html"]
    assert crawl_directory(sandbox.public)
    assert sandbox.project.forecast(PREVIOUS_DAY).areas.equals(archived)
    sandbox.project.run(LAST_DAY, quick=True)
    assert b"6 May 2031</time>" in bucket.crawl()["index.html"]
    assert b"Corrected" not in bucket.read_object("archive.html")
    assert not (sandbox.workspace / "scratch").exists()


@pytest.mark.parametrize("stage", STAGES)
def test_run_recovers_from_sigkill_in_each_stage(published_sandbox, bucket, stage):
    archived = published_sandbox.project.forecast(PREVIOUS_DAY).areas
    killed = run_forked(
        CRASHING_SCRIPT, *STAGES[stage], published_sandbox.file, published_sandbox.workspace
    )
    assert killed.returncode == -signal.SIGKILL
    assert_recovery(published_sandbox, bucket, archived)


def test_sigkill_during_sampling_leaves_no_process(published_sandbox, bucket):
    archived = published_sandbox.project.forecast(PREVIOUS_DAY).areas
    published_sandbox.append_settings("[sampler]\ndraws = 10000")
    command = [
        sys.executable,
        "-m",
        "flows",
        "run",
        *published_sandbox.arguments,
        "--date",
        str(LAST_DAY),
    ]
    process = psutil.Popen(
        command, env={k: v for k, v in os.environ.items() if k != "PREFECT_API_URL"}
    )

    def is_sampling():
        """The pilot run writes far less."""
        with suppress(FileNotFoundError):
            return any(
                path.stat().st_size > 2e6
                for path in published_sandbox.workspace.glob("scratch/*/*.csv")
            )

    wait_until(is_sampling)
    children = process.children(recursive=True)
    assert len(children) >= 3  # two chains and the Prefect server
    process.kill()
    process.wait()
    wait_until(
        lambda: not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children), 5
    )
    published_sandbox.replace_setting("draws = 10000", "")
    assert_recovery(published_sandbox, bucket, archived)


def test_run_recovers_from_a_full_disk(published_sandbox, bucket, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    try:
        subprocess.run(["cp", "-a", published_sandbox.workspace, disk], check=True)
        published_sandbox.workspace, published_sandbox.public = (
            disk / "workspace",
            disk / "workspace/public",
        )
        archived, project = (
            published_sandbox.project.forecast(PREVIOUS_DAY).areas,
            Project(published_sandbox.file, published_sandbox.workspace),
        )
        for free_bytes in (
            0,
            200_000,
            700_000,
        ):  # enough to reach the download, the archive, the site
            (disk / "filler").write_bytes(b"")
            (disk / "filler").write_bytes(bytes(psutil.disk_usage(str(disk)).free - free_bytes))
            with pytest.raises(OSError, match="No space left"):
                project.run(LAST_DAY, quick=True)
        (disk / "filler").unlink()
        assert_recovery(published_sandbox, bucket, archived)
    finally:
        subprocess.run(["umount", "-l", disk], check=True)
