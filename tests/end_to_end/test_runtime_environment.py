"""Unsupported platforms, missing system files and write failures."""

import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from forecast.config import TableSource
from forecast.inference.cmdstan import write_values
from forecast.ingest.download.payloads import check_table
from forecast.runtime import connect_database, scratch_directory, write_atomically, write_database
from forecast.scaffolding.demo.demos import write_mixed_demo
from tests.support.sandbox import ROOT

MAX_FILE_BYTES = 1_000


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@contextmanager
def limit_file_size(byte_count):
    """A write past `byte_count` fails with EFBIG, in the same calls as ENOSPC does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("statement", "has_traceback"),
    [("from forecast import Project", True), ("from flows.cli import main", False)],
)
def test_windows_is_rejected_before_any_dependency_is_imported(statement, has_traceback):
    result = run_python(f"import sys; sys.platform = 'win32'; {statement}")
    assert result.returncode == 1
    assert "forecast does not run on Windows" in result.stderr.splitlines()[-1]
    assert ("Traceback" in result.stderr) == has_traceback


def test_time_zones_load_without_system_data():
    code = (
        "import zoneinfo; from forecast import Project; "
        f"Project({str(ROOT / 'examples/from-polls/election.toml')!r}).config.get_yesterday(); "
        "print(zoneinfo.TZPATH, zoneinfo.ZoneInfo('Pacific/Auckland'))"
    )
    result = run_python(code, PYTHONTZPATH="")
    assert result.stdout == "() Pacific/Auckland\n", result.stderr


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_atomically(path, bytes(2 * MAX_FILE_BYTES)),
        lambda path: write_values(path, {"x": np.zeros(MAX_FILE_BYTES)}),
        lambda path: check_table(
            bytes(2 * MAX_FILE_BYTES), "a.csv", "", TableSource(path=path), [["a"]]
        ),
        write_mixed_demo,
    ],
    ids=["atomic write", "Stan's input", "downloaded file", "demo"],
)
def test_write_failure_names_the_path_and_the_cause(tmp_path, write):
    with (
        scratch_directory.set(tmp_path),
        pytest.raises(OSError, match=f"File too large: '{tmp_path}/"),
        limit_file_size(MAX_FILE_BYTES),
    ):
        write(tmp_path / "output")


@pytest.mark.parametrize("byte_count", [1_000, 20_000, 200_000])
def test_failed_database_write_is_reported_and_keeps_the_previous_file(tmp_path, byte_count):
    """The limits fail the header, the write-ahead log and the checkpoint, in that order."""
    path = tmp_path / "frame.duckdb"
    write_database(path, {"cells": pd.DataFrame({"weight": [1.0]})})
    with pytest.raises(OSError, match=f"(?s){path}.*File too large"), limit_file_size(byte_count):
        write_database(path, {"cells": pd.DataFrame({"weight": np.arange(5_000.0)})})
    assert list(tmp_path.iterdir()) == [path]
    with connect_database(path, read_only=True) as connection:
        assert connection.sql("FROM cells").fetchall() == [(1.0,)]
