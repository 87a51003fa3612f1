"""Measure the time and disk space that one more day takes when the archive is long.

python -m benchmarks.archive ELECTION WORKSPACE [--data DIRECTORY] [--days 365]

WORKSPACE needs at least one release, and is not modified. Its releases are copied cyclically.
"""

import argparse
import gc
import json
import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import pandas as pd

from forecast import Project
from forecast.domain import get_end_of_day
from forecast.rendering.downloads.data_files import DataFiles
from forecast.rendering.site_builder import SiteBuilder, render_site
from forecast.rendering.site_writer import Files
from forecast.rendering.views.forecast_view import ForecastView
from forecast.storage import Version, Workspace

REPEAT_COUNT, SHORT_ARCHIVE_DAYS = 3, 14
DATE_COLUMNS = {"polls": ["start", "end"], "poll_trend": ["day"]}


def copy_day(
    source: Workspace, version: Version, target: Workspace, day: date, **record_changes: Any
) -> Version:
    """Release `version` in `target` as the next version of `day`, with its dates shifted to match.

    `record_changes` overrides keys of its run.json.
    """
    earlier, as_of = target.read_record(day).versions, get_end_of_day(day)
    timestamps = dict.fromkeys(("made", "released", "changed"), datetime.now(UTC))
    copy = version.model_copy(update={"as_of": as_of, "number": len(earlier) + 1} | timestamps)
    source_directory = source.get_version_directory(version)
    target_directory = target.get_version_directory(copy)
    with target.lock_for_edit():
        target_directory.mkdir(parents=True)
        for path in source_directory.glob("*.parquet"):
            if columns := DATE_COLUMNS.get(path.stem):
                rows = pd.read_parquet(path)
                shifted = {name: rows[name] + (day - version.day) for name in columns}
                rows.assign(**shifted).to_parquet(target_directory / path.name)
            else:
                (target_directory / path.name).symlink_to(path.resolve())
        record = json.loads((source_directory / "run.json").read_bytes())
        fieldwork = record.get("fieldwork") and [day - timedelta(7), day]
        record |= {"day": day, "as_of": as_of, "fieldwork": fieldwork, "hashes": {"settings": day}}
        (target_directory / "run.json").write_text(json.dumps(record | record_changes, default=str))
        if (geography := source.get_geography_path(key := version.geography or "none")).exists():
            target.add_geography(key, geography.read_bytes())
        target.update_record(day, versions=[*earlier, copy])
    return copy


@contextmanager
def stub_dated_files(project: Project) -> Iterator[None]:
    """Make `render_site` write each day's files empty, so that a long archive is set up quickly."""
    data_files = DataFiles(ForecastView(project.config, project.forecast())).descriptions
    names = ["share.png", *(f"data/{name}" for name in data_files)]

    def render_empty_data_files(_: SiteBuilder, directory: str) -> Files:
        return [(directory + name, b"") for name in names]

    def render_empty_page(_: SiteBuilder, directory: str, name: str, **context: object) -> Files:
        return [(directory + name, b"")]

    with (
        patch("forecast.rendering.site_builder.map_in_processes", map),
        patch.multiple(
            SiteBuilder,
            _render_data_files=render_empty_data_files,
            _render_dated_page=render_empty_page,
        ),
    ):
        yield


def measure_megabytes(directory: Path) -> float:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file()) / 1e6


def compare_archive_lengths(project: Project, day_count: int, directory: Path) -> Iterator[str]:
    """Yield a report on adding one day to an empty archive, a short one and one of `day_count` days."""
    source, releases = project.workspace, project.workspace.list_releases()
    empty, short, long = (Workspace(directory / name) for name in ("empty", "short", "long"))
    lengths = {short: SHORT_ARCHIVE_DAYS, long: day_count}
    seconds = dict.fromkeys((empty, short, long), math.inf)

    def add_day(workspace: Workspace, index: int) -> None:
        """Index 0 is the first day that is timed."""
        day = releases[-1].day + timedelta(index - REPEAT_COUNT + 1)
        copy_day(source, releases[index % len(releases)], workspace, day)

    for workspace, length in lengths.items():
        for index in range(-length, 0):
            add_day(workspace, index)
        with stub_dated_files(project):
            render_site(project.config, workspace)
    for index in range(REPEAT_COUNT):
        shutil.rmtree(empty.directory, ignore_errors=True)
        sizes_before = {path: measure_megabytes(path) for path in (long.directory, long.public)}
        for workspace, min_seconds in seconds.items():
            add_day(workspace, index)
            start = time.process_time()
            render_site(project.config, workspace)
            seconds[workspace] = min(min_seconds, time.process_time() - start)
    total, site = (measure_megabytes(path) - size for path, size in sizes_before.items())
    yield f"The first day, which has no history: {seconds[empty]:.2f} s of CPU"
    for workspace, length in lengths.items():
        ratio = seconds[workspace] / seconds[empty]
        yield f"One more after {length}: {seconds[workspace]:.2f} s, {ratio:.2f} times as long"
    yield f"It adds {total:.1f} MB, of which {site:.1f} MB is the site. Cached draws are excluded"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("election", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--days", type=int, default=365)
    arguments = parser.parse_args()
    gc.freeze()  # as the command line does
    project = Project(arguments.election, arguments.workspace, data=arguments.data)
    with TemporaryDirectory(prefix="forecast-benchmark-") as directory:
        print(*compare_archive_lengths(project, arguments.days, Path(directory)), sep="\n")


if __name__ == "__main__":
    main()
