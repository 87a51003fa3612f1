"""Time `forecast live` from a change in its feed to the site on a local S3 server.

    python -m benchmarks.live --election DATA/night/gb2019/election.toml
    python -m benchmarks.live --areas 3000
    python -m benchmarks.live --areas 30 --updates 1000

The latency includes the wait for the next check of the feed.
"""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
import numpy as np
import pandas as pd
import psutil
from botocore.exceptions import ClientError

from benchmarks.timing import FORECAST_COMMAND, start_prefect_server
from forecast.rendering.urls import LIVE_STATUS
from forecast.runtime import write_atomically
from tests.support.servers import BucketClient, build_s3_environment, start_seaweed

PARTY_SHARES = {"red": 40, "blue": 38, "gold": 14, "green": 8}
STATUS_POLL_SECONDS = 0.05
PAYLOADS = {"front": "front", "table": "table", "area": "areas-0"}


def write_simulated_election(
    directory: Path, area_count: int, report_count: int
) -> tuple[str, pd.DataFrame]:
    """Write the tables of a plurality election, and return its settings and its reports in order."""
    rng, parties = np.random.default_rng(1), list(PARTY_SHARES)
    codes = [f"A{index:04}" for index in range(area_count)]
    regions = [f"Region {index % 10}" for index in range(area_count)]
    pd.DataFrame({"area": codes, "region": regions}).to_csv(directory / "areas.csv", index=False)
    votes = 400 * np.array([*PARTY_SHARES.values()]) * rng.lognormal(0, 0.3, (area_count, 4))
    previous = pd.DataFrame(votes.round(), codes, parties).stack().rename_axis(["area", "party"])
    previous.astype(int).rename("votes").to_csv(directory / "previous.csv")
    final = (previous * rng.lognormal(0, 0.08, len(previous))).rename("votes").reset_index()
    batch_count = max(3, -(-report_count // area_count))
    times = np.sort(rng.random((batch_count, area_count)), axis=0)
    batches = [
        final.assign(
            votes=(final["votes"] * number / batch_count).round().astype(int),
            counted=round(100 * number / batch_count, 2),
            time=np.repeat(times[number - 1], len(parties)),
        )
        for number in range(1, batch_count + 1)
    ]
    settings = f"""name = "Simulated"
polling_day = 2021-05-06
parties = {parties}
system.kind = "plurality"
[tables]
areas = "areas.csv"
previous = "previous.csv"
live_results = "feed.csv"
"""
    return settings, pd.concat(batches, ignore_index=True)


def split_reports(reports: pd.DataFrame, update_count: int) -> Iterator[pd.DataFrame]:
    """Yield equal numbers of whole reports in order of time, with the last of each area in a batch."""
    numbers = reports.groupby(["time", "area"]).ngroup()
    for _, rows in reports.groupby(numbers * update_count // (numbers.max() + 1)):
        yield rows[rows["time"] == rows.groupby("area")["time"].transform("max")]


def wait_for_update(bucket: BucketClient, process: psutil.Popen, number: int) -> int:
    """Return the number of the published update, once it exceeds `number`."""
    while process.poll() is None:
        with suppress(ClientError):
            if (published := json.loads(bucket.read_object(LIVE_STATUS))["number"]) > number:
                return published
        time.sleep(STATUS_POLL_SECONDS)
    raise RuntimeError(f"forecast live exited with status {process.returncode}.")


def measure_updates(
    process: psutil.Popen, bucket: BucketClient, feed: Path, batches: Iterator[pd.DataFrame]
) -> Iterator[dict[str, float]]:
    """Append each batch to the feed. A refresh is the status file and one page's payload."""
    number, content = wait_for_update(bucket, process, 0), feed.read_bytes()
    for rows in batches:
        content += rows.assign(time=datetime.now(UTC)).to_csv(index=False, header=False).encode()
        start, cpu_start = time.perf_counter(), sum(process.cpu_times()[:2])
        write_atomically(feed, content)
        number = wait_for_update(bucket, process, number)
        measures = {
            "seconds": time.perf_counter() - start,
            "CPU seconds": sum(process.cpu_times()[:2]) - cpu_start,
            "resident MB": process.memory_info().rss / 1e6,
        }
        status_size = bucket.head(LIVE_STATUS)["ContentLength"]
        for page, name in PAYLOADS.items():
            payload_size = bucket.head(f"live/{name}.json.gz")["ContentLength"]
            measures[f"{page} kB"] = (status_size + payload_size) / 1e3
        yield measures


def main(
    *, election: Path | None = None, areas: int = 3000, updates: int = 50, limit: int | None = None
) -> None:
    """Replay the feed.csv beside `election`, or else a simulated night, in `updates` steps.

    Args:
        election: An election file whose `live_results` is a CSV file with a column `time`.
        areas: The number of simulated areas.
        updates: The number of steps into which the night is divided.
        limit: Stop after this many steps.
    """
    with (
        TemporaryDirectory(prefix="forecast-benchmark-") as name,
        TemporaryDirectory(prefix="forecast-benchmark-") as store_directory,
        start_seaweed(Path(store_directory)) as (client, port),
        start_prefect_server() as prefect_environment,
    ):
        directory, bucket = Path(name), BucketClient(client, port)
        file, feed, workspace = (directory / n for n in ("election.toml", "feed.csv", "workspace"))
        if election:
            settings, reports = election.read_text(), pd.read_csv(election.with_name("feed.csv"))
        else:
            settings, reports = write_simulated_election(directory, areas, updates)
        settings = re.sub(r"live_results = .*", f'live_results = "{feed}"', settings)
        file.write_text(f'{settings}\n[publish]\nto = "{bucket.address}"\n')
        reports.head(0).to_csv(feed, index=False)
        data = election.parent if election else directory
        with psutil.Popen(
            [*FORECAST_COMMAND, "live", file, "--workspace", workspace, "--data", data],
            env=os.environ | prefect_environment | build_s3_environment(port),
            stdout=subprocess.DEVNULL,
        ) as process:
            try:
                batches = islice(split_reports(reports, updates), limit)
                table = pd.DataFrame(measure_updates(process, bucket, feed, batches))
            finally:
                process.terminate()
        size = sum(path.stat().st_size for path in (workspace / "archive").rglob("*"))
    print(table.quantile([0.5, 0.9, 1]).rename_axis("quantile").round(2).to_string())
    tenths = table["resident MB"].groupby(table.index * 10 // len(table)).median()
    print("Resident MB in each tenth of the updates:", *tenths.round().astype(int))
    print(f"The archive has {size / 1e6:.1f} MB after {len(table):,} updates.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    cyclopts.run(main)
