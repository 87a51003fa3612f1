"""Decide whether an archived version still matches its inputs."""

import json
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from forecast.domain import ReviewDecisions
from forecast.errors import InputError
from forecast.ingest.download.downloader import InputDownloader
from forecast.ingest.download.input_files import InputFiles
from forecast.models.snapshot import InputSnapshot, load_snapshot
from forecast.models.static_inputs import StaticInputs
from forecast.review.quarantine import read_decisions
from forecast.runtime import compute_hash, write_atomically
from forecast.storage import DayRecord, Version, Workspace


def find_reusable_version(
    workspace: Workspace, snapshot: InputSnapshot, quick: bool
) -> Version | None:
    """Return the day's latest version, unless a forecast from `snapshot` could differ from it.

    A full fit satisfies a `quick` request, but not the reverse. A held version is not reusable once
    the anomalies in its deliveries have changed.
    """
    versions = workspace.read_record(snapshot.day).versions
    if not versions or (version := versions[-1]).partial or not version.is_readable:
        return None
    if version.state == "held" and version.doubted != list(snapshot.screening.anomalies):
        return None
    record = workspace.read(version).record
    return version if record.hashes == snapshot.hashes and (quick or not record.quick) else None


def mark_stale_days(
    static: StaticInputs,
    workspace: Workspace,
    downloader: InputDownloader,
    records: Iterable[DayRecord],
) -> list[date]:
    """Update the `stale` flag of each record, and return the stale days that are released.

    Versions that were restored from a destination are skipped, as their inputs are unknown.
    """
    decisions, stale_days = read_decisions(static.config, workspace), []
    for record in records:
        if record.versions and not (version := record.versions[-1]).origin:
            is_stale = not is_version_current(static, workspace, downloader, version, decisions)
            workspace.update_record(record.day, stale=is_stale)
            if is_stale and version.state == "released":
                stale_days.append(record.day)
    return stale_days


def is_version_current(
    static: StaticInputs,
    workspace: Workspace,
    downloader: InputDownloader,
    version: Version,
    decisions: ReviewDecisions,
) -> bool:
    """Return whether the day's inputs are valid and have the hashes that `version` recorded.

    The files are downloaded, but are parsed only if their hashes are not cached.
    """
    try:
        files = downloader.download_inputs(version.day)
        path = _get_cache_path(workspace, static, version.day, files, decisions)
        if not path.exists():
            cache_hashes(workspace, load_snapshot(static, version.as_of, files, decisions))
    except InputError:
        return False
    return workspace.read(version).record.hashes == json.loads(path.read_bytes())


def cache_hashes(workspace: Workspace, snapshot: InputSnapshot) -> None:
    """Store the hashes of `snapshot` for `is_version_current`."""
    path = _get_cache_path(
        workspace, snapshot.static, snapshot.day, snapshot.files, snapshot.decisions
    )
    write_atomically(path, json.dumps(snapshot.hashes).encode())


def _get_cache_path(
    workspace: Workspace,
    static: StaticInputs,
    day: date,
    files: InputFiles,
    decisions: ReviewDecisions,
) -> Path:
    """The key covers every input of a snapshot, since a stored file's path includes its hash."""
    key = repr((static.config, day, files, static.compute_hashes(day), decisions.fingerprint))
    return workspace.cache / "hashes" / compute_hash(key)
