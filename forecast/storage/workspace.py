"""The workspace: every version of an election's forecast, and the state of each."""

import json
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from forecast.config import ElectionConfig
from forecast.domain import STORAGE_FORMAT, ActualResult, Forecast, get_end_of_day
from forecast.errors import InputError, WorkspaceBusyError
from forecast.runtime import scratch_directory, write_atomically
from forecast.storage.election_identity import ElectionIdentity
from forecast.storage.forecast_files import RUN_FILE, read_forecast, write_forecast
from forecast.storage.invariants import validate_forecast
from forecast.storage.migrations import complete_forecast, parse_day_record, reconstruct_forecast
from forecast.storage.night_archive import NightArchive
from forecast.storage.origin import Origin
from forecast.storage.party_codes import match_original_codes
from forecast.storage.pull_store import PullStore
from forecast.storage.version_snapshot import (
    ROWS_FILE,
    attach_area_simulations,
    get_geography_key,
    get_snapshot_key,
    unpack_snapshot,
)
from forecast.storage.versions import DayRecord, Version, VersionState

EDIT_LOCK_TIMEOUT_SECONDS = 600
BUSY_MESSAGE = "another forecast process is using this workspace"


class Workspace:
    """A directory that stores one election's forecasts. docs/architecture.md gives its layout."""

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory)
        self.archive, self.public = self.directory / "archive", self.directory / "public"
        self.cache, self.scratch = self.directory / "cache", self.directory / "scratch"
        self.frame = self.directory / "frame"
        self.pulls = PullStore(self.directory / "pulls")
        self.nights = {
            1: NightArchive(self.archive / "night"),
            2: NightArchive(self.archive / "night-2"),
        }
        """By round."""
        self._second_round_marker = self.archive / "second-round"
        self._result_file = self.archive / "result.json"
        self._format_file = self.directory / "workspace.json"
        self._open_origin = cache(Origin)
        if self.directory.is_file():
            raise InputError(f"{self.directory}: the workspace must be a directory.")
        if (stored_format := self._read_format()) > STORAGE_FORMAT:
            raise InputError(
                f"{self.directory}: this workspace has format {stored_format}, and this version of "
                f"forecast reads up to {STORAGE_FORMAT}. Upgrade forecast."
            )
        self._run_lock = FileLock(self.directory / "workspace.lock", timeout=0)
        self._edit_lock = FileLock(self.directory / "site.lock", timeout=EDIT_LOCK_TIMEOUT_SECONDS)

    def __reduce__(self) -> tuple[type[Workspace], tuple[Path]]:
        """Another process reopens the directory, and inherits no locks."""
        return Workspace, (self.directory,)

    @property
    def round_number(self) -> int:
        """The round whose night the site shows and editors decide on, as `update_round` last set it."""
        return 2 if self._second_round_marker.exists() else 1

    @property
    def night(self) -> NightArchive:
        return self.nights[self.round_number]

    def update_round(self, config: ElectionConfig) -> None:
        """Select the second round while it has a daily release or a live update, and else the first."""
        if not config.system.second_round:
            return
        rounds = {config.get_round(version.day) for version in self.list_releases()}
        if 2 in rounds or self.nights[2].list_entries():
            write_atomically(self._second_round_marker, b"")
        else:
            self._second_round_marker.unlink(missing_ok=True)

    @contextmanager
    def lock_for_run(self) -> Iterator[None]:
        """Hold the exclusive right to download and fit, with an empty scratch directory."""
        with self._acquire_lock(self._run_lock):
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(mode=0o700)
            try:
                with scratch_directory.set(self.scratch.resolve()):
                    yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def lock_for_edit(self) -> AbstractContextManager[None]:
        """Hold the exclusive right to change the records and the site.

        A run does not hold it while it downloads or fits, so an editor never waits for those.
        """
        return self._acquire_lock(self._edit_lock)

    def lock_for_schedule(self) -> AbstractContextManager[None]:
        return self._acquire_lock(
            FileLock(self.directory / "schedule.lock", timeout=0),
            "a schedule is already running for this workspace",
        )

    def lock_for_night(self) -> AbstractContextManager[None]:
        """Hold the exclusive right to download the live feed and to forecast from it."""
        return self._acquire_lock(
            FileLock(self.directory / "night.lock", timeout=0),
            "`forecast live` is already running for this workspace",
        )

    def is_night_running(self) -> bool:
        try:
            with self.lock_for_night():
                return False
        except WorkspaceBusyError:
            return True

    def require_owner(self, config: ElectionConfig) -> None:
        """Raise InputError unless `config` describes the election that was last forecast here."""
        if versions := [version for version in self.list_versions() if self._is_on_disk(version)]:
            record = self.read(max(versions, key=lambda version: version.made)).record
        elif entry := self.night.find_latest_forecast():
            record = self.night.read_forecast(entry).record
        else:
            return
        ElectionIdentity.from_run(record).require_match(config, f"The workspace {self.directory}")

    def list_records(self) -> list[DayRecord]:
        return [parse_day_record(p.read_bytes()) for p in sorted(self.archive.glob("*/day.json"))]

    def read_record(self, day: date) -> DayRecord:
        """Return an empty record if `day` has never been run."""
        path = self.archive / str(day) / "day.json"
        return parse_day_record(path.read_bytes()) if path.exists() else DayRecord(day=day)

    def write_record(self, record: DayRecord) -> None:
        content = record.model_dump_json(indent=2).encode()
        write_atomically(self.archive / str(record.day) / "day.json", content, durable=True)

    def update_record(self, day: date, **changes: Any) -> None:
        with self.lock_for_edit():
            record = self.read_record(day)
            if (updated := record.model_copy(update=changes)) != record:
                self.write_record(updated)

    def list_versions(self) -> list[Version]:
        """Return every version, in order of `as_of` and then of creation."""
        return [version for record in self.list_records() for version in record.versions]

    def list_releases(self) -> list[Version]:
        """Return the last released version of each `as_of`, in order of `as_of`."""
        return list({v.as_of: v for r in self.list_records() for v in r.released}.values())

    def has_complete_release(self) -> bool:
        return any(not version.partial for version in self.list_releases())

    def find_release(self, as_of: datetime) -> Version | None:
        """Return the latest release that uses no evidence from after `as_of`."""
        return next((v for v in reversed(self.list_releases()) if v.as_of <= as_of), None)

    def get_release(self, day: date | None = None) -> Version:
        """Return the latest release of `day`, or of any day. Raise InputError if there is none."""
        version = self.find_release(get_end_of_day(day or date.max))
        if version is None or day not in (None, version.day):
            when = f"for {day}" if day else "yet"
            raise InputError(
                f"{self.directory}: no forecast is released {when}. See `forecast status`."
            )
        return version

    def add_version(
        self, forecast: Forecast, rows: pd.DataFrame, reasons: list[str], **metadata: Any
    ) -> Version:
        """Store a forecast and its evidence `rows`. It is held if there are `reasons`, or released.

        The caller holds `lock_for_run`. `metadata` are further fields of `Version`.
        """
        validate_forecast(forecast)
        record, now = self.read_record(forecast.day), datetime.now(UTC)
        day_directory = self.archive / str(forecast.day)
        day_directory.mkdir(parents=True, exist_ok=True)
        # An interrupted run can leave a directory that the record does not list.
        numbers = [int(path.name) for path in day_directory.glob("[0-9]*")]
        version = Version(
            as_of=forecast.as_of,
            number=max([0, *numbers, *(each.number for each in record.versions)]) + 1,
            state="held" if reasons else "released",
            reasons=reasons,
            made=now,
            changed=now,
            released=None if reasons else now,
            **metadata,
        )
        staging_directory = self.scratch / f"{version.day}-{version.number}"
        staging_directory.mkdir()
        write_forecast(forecast, staging_directory)
        self._write_rows(version, rows.to_parquet(index=False))
        staging_directory.rename(self.get_version_directory(version))
        versions = sorted([*record.versions, version], key=lambda each: each.as_of)
        self.update_record(record.day, versions=versions, failure=None, stale=False)
        return version

    def update_version(self, version: Version, **changes: Any) -> None:
        versions = [
            each.model_copy(update=changes) if each.number == version.number else each
            for each in self.read_record(version.day).versions
        ]
        self.update_record(version.day, versions=versions)

    def set_state(self, version: Version, state: VersionState, **changes: Any) -> None:
        """Record a decision and its time. A version keeps the time of its first release."""
        now = datetime.now(UTC)
        released = version.released or (now if state == "released" else None)
        self.update_version(
            version, state=state, **{"changed": now, "released": released} | changes
        )

    def get_version_directory(self, version: Version) -> Path:
        return self.archive / str(version.day) / str(version.number)

    def read(self, version: Version) -> Forecast:
        """Read a version's forecast. A restored version is downloaded on first use."""
        directory = self.get_version_directory(version)
        if version.origin is None:
            return read_forecast(directory)
        origin = self._open_origin(version.origin)
        if not self._is_on_disk(version):
            self._download_version(version, origin)
        return attach_area_simulations(read_forecast(directory), version, origin)

    def read_complete(self, version: Version) -> Forecast:
        """Like `read`, but a partial version takes the tables that it lacks from the latest release."""
        forecast = self.read(version)
        if version.partial:
            return complete_forecast(forecast, self.read(self.get_release()))
        return forecast

    def read_rows(self, version: Version) -> pd.DataFrame | None:
        """Return the evidence rows that a version used, their summary if it was restored, or None."""
        if version.origin and version.is_readable:
            self.read(version)
        path = self._get_rows_path(version)
        return pd.read_parquet(path) if path.exists() else None

    def find_original_codes(self, config: ElectionConfig) -> dict[str, str]:
        """Map each party code that has changed to the code that was first released."""
        latest = max(self.list_releases(), key=lambda version: version.made, default=None)
        if latest is None:
            return {}
        return match_original_codes(
            config.parties, self.read(latest).record.parties, latest.original_codes
        )

    def read_result(self) -> ActualResult | None:
        path = self._result_file
        return ActualResult.model_validate_json(path.read_bytes()) if path.exists() else None

    def write_result(self, result: ActualResult | None) -> None:
        """Store the election's result, or delete it if `result` is None."""
        if result is None:
            self._result_file.unlink(missing_ok=True)
        else:
            write_atomically(self._result_file, result.model_dump_json().encode(), durable=True)

    def add_geography(self, key: str, content: bytes) -> None:
        write_atomically(self.get_geography_path(key), content, durable=True)

    def get_geography_path(self, key: str) -> Path:
        return self.archive / "geography" / f"{key}.json"

    def _read_format(self) -> int:
        return (
            json.loads(self._format_file.read_bytes())["format"]
            if self._format_file.exists()
            else 0
        )

    @contextmanager
    def _acquire_lock(self, lock: FileLock, busy_message: str = BUSY_MESSAGE) -> Iterator[None]:
        """Hold `lock`, which is reentrant, or raise WorkspaceBusyError and name its holder.

        First mark the directory with the current format, which older releases refuse to open.
        """
        existing = [path for path in (self.scratch, self.public) if path.exists()]
        if existing and not self._format_file.exists():
            raise InputError(
                f"{self.directory} is not a workspace, and {existing[0]} would be overwritten."
            )
        if self._read_format() < STORAGE_FORMAT:
            write_atomically(
                self._format_file, json.dumps({"format": STORAGE_FORMAT}).encode(), durable=True
            )
        holder_file = Path(lock.lock_file).with_suffix(".holder")
        try:
            acquired = lock.acquire()
        except Timeout:
            holder = holder_file.read_text() if holder_file.exists() else "just started"
            raise WorkspaceBusyError(f"{self.directory}: {busy_message} ({holder}).") from None
        with acquired:
            if lock.lock_counter == 1:
                since = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
                holder = f"process {os.getpid()} on {socket.gethostname()}, since {since}"
                with suppress(OSError):  # a full disk must not prevent locking
                    write_atomically(holder_file, holder.encode())
            yield

    def _is_on_disk(self, version: Version) -> bool:
        return (self.get_version_directory(version) / RUN_FILE).exists()

    def _download_version(self, version: Version, origin: Origin) -> None:
        """RUN_FILE is written last, so an interrupted download is repeated."""
        if not version.is_readable:
            raise InputError(
                f"The {version.state} forecast of {version.day} is in another workspace. "
                f"To make it in this one, use `forecast run --date {version.day}`."
            )
        directory = self.get_version_directory(version)
        if version.partial:
            return write_forecast(reconstruct_forecast(origin, version), directory)
        files = unpack_snapshot(origin.download(get_snapshot_key(version)))
        if rows := files.pop(ROWS_FILE, None):
            self._write_rows(version, rows)
        if (key := version.geography) and not self.get_geography_path(key).exists():
            self.add_geography(key, origin.download(get_geography_key(key)))
        for name in sorted(files, key=lambda name: name == RUN_FILE):
            write_atomically(directory / name, files[name], durable=True)

    def _write_rows(self, version: Version, content: bytes) -> None:
        self.pulls.directory.mkdir(mode=0o700, exist_ok=True)
        write_atomically(self._get_rows_path(version), content, durable=True)

    def _get_rows_path(self, version: Version) -> Path:
        """Digests are as private as the input files, because a row can be guessed from its digest."""
        return self.pulls.directory / ".used" / f"{version.day}-{version.number}.parquet"
