"""Time a function or a command, and measure the peak memory of a command's process tree."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from flows.server import PrefectServer

FORECAST_COMMAND = sys.executable, "-m", "flows"
MEMORY_SAMPLE_SECONDS = 0.1


def time_call[T](function: Callable[[], T]) -> tuple[float, T]:
    """Return the elapsed seconds and the result of `function()`."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


@contextmanager
def start_prefect_server() -> Iterator[dict[str, str]]:
    """Run a temporary server, and yield the environment variables that make a command use it."""
    with TemporaryDirectory(prefix="forecast-benchmark-") as home:
        server = PrefectServer(home=Path(home))
        try:
            server.wait_until_ready()
            yield server.environment
        finally:
            server.stop()


def measure_command(
    command: Sequence[object], environment: dict[str, str], directory: Path
) -> tuple[float, float]:
    """Run `command` in `directory`, and return its elapsed seconds and peak memory in gigabytes."""
    seconds, peaks = measure_command_by_day(command, environment, directory)
    return seconds, max(peaks)


def measure_command_by_day(
    command: Sequence[object], environment: dict[str, str], directory: Path
) -> tuple[float, list[float]]:
    """Return the elapsed seconds, and the peak gigabytes before each day's log line and after the last.

    Memory is the total resident set size of the process and its descendants. Raises `RuntimeError`
    with the command's stderr if it fails.
    """
    start, peaks, finished = time.perf_counter(), [0.0], threading.Event()
    process = psutil.Popen(
        [str(argument) for argument in command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        cwd=directory,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,  # users cache bytecode
    )

    def sample_memory() -> None:
        while not finished.wait(MEMORY_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                peaks[-1] = max(peaks[-1], sum(each.memory_info().rss for each in tree) / 1e9)

    threading.Thread(target=sample_memory, daemon=True).start()
    stderr = ""
    for line in process.stderr:
        stderr += line
        if re.match(r"\d{4}-\d\d-\d\d: ", line):
            peaks.append(0.0)
    process.communicate()
    finished.set()
    if process.returncode:
        raise RuntimeError(f"{command} exited with status {process.returncode}:\n{stderr}")
    return time.perf_counter() - start, peaks
