"""Download one table's files, and decide when a stored copy may replace a missing file."""

from datetime import date
from pathlib import Path

from forecast.config import DownloadableSource, ElectionConfig
from forecast.errors import InputError, PullError
from forecast.ingest.download.locators import SourceFile, select_locator
from forecast.ingest.download.payloads import check_table
from forecast.ingest.download.remote_client import AccessDeniedError, NotFoundError, redact_url
from forecast.runtime import Deadline
from forecast.storage import PullStore

POLL_HEADERS = [("pollster", "end"), ("polling_firm", "fieldwork_end")]
HEADERS_BY_TABLE = {
    "respondents": [("area", "vote")],
    "polls": POLL_HEADERS,
    "toplines": POLL_HEADERS,
}


class MissingFileError(InputError):
    """A single-file table has no file, and no stored copy."""


class SourceDownloader:
    """Fetches each file of the table `key` at most once, however many windows contain it."""

    def __init__(
        self, config: ElectionConfig, store: PullStore, key: str, source: DownloadableSource
    ) -> None:
        self._key, self._source, self._store = key, source, store
        self._window_days, self._timeout_minutes = config.window_days, config.deadlines.pull
        self._name_prefix = "" if key in ("respondents", "polls") else f"_{key}-"
        """Marks the stored name of a single-file table. Listings skip names that start with `_`."""
        locator_type = select_locator(source, is_single_file=bool(self._name_prefix))
        self._locator = locator_type(source, config.window_days, store)
        self._stored_paths: dict[SourceFile, Path | None] = {}
        self._not_found_errors: dict[SourceFile, NotFoundError] = {}
        self._changed_days: set[date | None] = set()
        self._has_served_file = False

    def download_window(self, day: date) -> dict[Path, str]:
        """Store the files of the window that ends on `day`, and return their origins by stored path."""
        deadline = Deadline(self._timeout_minutes)
        files = self._locator.list_window_files(day, deadline)
        for file in files:
            if file not in self._stored_paths:
                self._stored_paths[file] = self._store_file(file, deadline)
        self._require_live_source(files, day, deadline)
        if origins := {path: file.origin for file in files if (path := self._stored_paths[file])}:
            return origins
        origin = redact_url(self._source.address) if self._source.address else self._source.path
        if self._name_prefix:
            raise MissingFileError(f"{origin}: there is no {self._key} file.")
        raise InputError(
            f"{origin}: there is no poll file for the {self._window_days} days to {day}."
        )

    def may_affect_day(self, day: date) -> bool:
        """Return whether a new or changed file can contain rows in the window that ends on `day`."""
        return any(
            changed_day is None or 0 <= (day - changed_day).days < self._window_days
            for changed_day in self._changed_days
        )

    def _store_file(self, file: SourceFile, deadline: Deadline) -> Path | None:
        """Store the current content of `file`. If it is not found, return the latest stored copy."""
        name = self._name_prefix + file.name
        previous_path, content = self._store.find_latest(name), self._fetch_file(file, deadline)
        path = previous_path if content is None else self._store.save_file(name, content)
        if path != previous_path:
            self._changed_days.add(file.day)
        return path

    def _fetch_file(self, file: SourceFile, deadline: Deadline) -> bytes | None:
        """Return None if `file` is not found. Only remote files are validated before storage."""
        try:
            content = self._locator.fetch_file(file, deadline)
        except NotFoundError as error:
            self._not_found_errors[file] = error
            return None
        headers, name = HEADERS_BY_TABLE.get(self._key), self._name_prefix + file.name
        if headers and self._source.address and not self._store.is_latest(name, content):
            check_table(content, file.name, file.origin, self._source, headers)
        self._has_served_file = True
        return content

    def _require_live_source(self, files: list[SourceFile], day: date, deadline: Deadline) -> None:
        """Raise if files have vanished or are denied, and the source serves no other file."""
        lost_files = [
            file
            for file in files
            if self._stored_paths[file]
            or isinstance(self._not_found_errors.get(file), AccessDeniedError)
        ]
        if (
            lost_files
            and not self._has_served_file
            and not any(
                self._fetch_file(file, deadline) for file in self._locator.list_later_files(day)
            )
        ):
            raise PullError(
                f"{self._not_found_errors[lost_files[-1]]} The source serves no file, so no stored "
                "copy is used. Check the URL, and whether the credentials have expired."
            )
