"""Locators, which list and fetch the files of one kind of source and choose their stored names."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from forecast.config import DownloadableSource
from forecast.errors import PullError
from forecast.ingest.download.payloads import check_size, normalize_compression
from forecast.ingest.download.remote_client import NotFoundError, RemoteClient, redact_url
from forecast.ingest.readers.source_files import (
    DATE_PLACEHOLDER,
    find_window_files,
    flatten_key,
    may_cover_window,
    parse_filename_date,
)
from forecast.runtime import Deadline, compute_hash, list_window_days
from forecast.storage import PullStore

type StoredNames = dict[str, str]
"""Each file's name in the download store, by its source path or S3 key."""


@dataclass(frozen=True)
class SourceFile:
    """One file at a source."""

    name: str
    """Its name in the download store."""
    location: str
    """Its path or URL, which may contain a secret."""
    origin: str
    """Its path or redacted URL, for messages."""
    day: date | None
    """The date in its name, or None if it can contain rows of any date."""


class Locator(ABC):
    """Maps a window of days to the files of a source."""

    def __init__(self, source: DownloadableSource, window_days: int, store: PullStore) -> None:
        self.path, self.url = source.path, source.address or ""
        self.window_days, self.store, self.client = window_days, store, RemoteClient()

    @abstractmethod
    def list_window_files(self, day: date, deadline: Deadline) -> list[SourceFile]:
        """List the files to request for the window that ends on `day`."""

    def list_later_files(self, day: date) -> list[SourceFile]:
        """List files dated after `day`. If one is served, the source has only pruned older files."""
        return []

    def fetch_file(self, file: SourceFile, deadline: Deadline) -> bytes:
        """Return the content of `file`. `NotFoundError` means that a stored copy may replace it."""
        return normalize_compression(
            self.client.fetch_bytes(file.location, deadline), file.name, file.origin
        )


class LocalFilesLocator(Locator):
    """A local directory, glob or path with `{date}`."""

    def list_window_files(self, day: date, deadline: Deadline) -> list[SourceFile]:
        names = _disambiguate_names(
            {
                str(path): self._get_stored_name(path)
                for path in find_window_files(self.path, day, self.window_days)
            }
        )
        return [
            SourceFile(name, path, path, parse_filename_date(Path(name)))
            for path, name in names.items()
        ]

    def fetch_file(self, file: SourceFile, deadline: Deadline) -> bytes:
        path = Path(file.location)
        check_size(path.stat().st_size, file.origin)
        return path.read_bytes()

    def _get_stored_name(self, path: Path) -> str:
        """Prefix the file name with its date, if `{date}` is in the directory part of the path."""
        day = parse_filename_date(Path("_".join(path.parent.parts)))
        needs_date = DATE_PLACEHOLDER in str(self.path.parent) and not parse_filename_date(path)
        return f"{day}-{path.name}" if needs_date else path.name


class SingleFileLocator(LocalFilesLocator):
    """One local file."""

    def list_window_files(self, day: date, deadline: Deadline) -> list[SourceFile]:
        path = str(self.path)
        return [SourceFile(self.path.name, path, path, None)] if self.path.is_file() else []


class SingleUrlLocator(Locator):
    """One HTTP or S3 URL."""

    def list_window_files(self, day: date, deadline: Deadline) -> list[SourceFile]:
        name = PurePosixPath(urlsplit(self.url).path).name or "poll"
        return [SourceFile(name, self.url, redact_url(self.url), None)]


class DailyUrlLocator(Locator):
    """An HTTP or S3 URL with `{date}`."""

    def list_window_files(self, day: date, deadline: Deadline) -> list[SourceFile]:
        return [self._locate_file(each) for each in list_window_days(day, self.window_days)]

    def list_later_files(self, day: date) -> list[SourceFile]:
        """List the windows before and after the newest stored copy, and the one that ends today."""
        dates = filter(None, (parse_filename_date(Path(name)) for name in self.store.list_names()))
        stored_days = (d for d in set(dates) if self.store.find_latest(self._locate_file(d).name))
        newest = max([day, *stored_days])
        ends = newest, newest + timedelta(self.window_days), date.today()
        days = (each for end in ends for each in reversed(list_window_days(end, self.window_days)))
        return [self._locate_file(each) for each in dict.fromkeys(days) if each > day]

    def _locate_file(self, day: date) -> SourceFile:
        prefix = "" if DATE_PLACEHOLDER in self.path.name else f"{day}-"
        name = prefix + self.path.name.replace(DATE_PLACEHOLDER, str(day))
        url = self.url.replace(DATE_PLACEHOLDER, str(day))
        return SourceFile(name, url, f"{redact_url(url)} ({day})", day)


class S3PrefixLocator(Locator):
    """An S3 prefix, which is listed once in a run."""

    _is_readable: dict[str, bool]
    _files: Sequence[SourceFile] = ()

    def list_window_files(self, day: date, deadline: Deadline) -> list[SourceFile]:
        if not self._files:
            self._list_prefix(deadline)
        return [each for each in self._files if may_cover_window(each.name, day, self.window_days)]

    def list_later_files(self, day: date) -> list[SourceFile]:
        return [each for each in self._files if each.day and each.day > day]

    def fetch_file(self, file: SourceFile, deadline: Deadline) -> bytes:
        if not self._is_readable.get(file.location.removeprefix(self.url)):
            raise NotFoundError(f"{file.origin}: the object has been deleted or archived.")
        try:
            return super().fetch_file(file, deadline)
        except NotFoundError as error:  # the object is listed, so this is a denial
            raise PullError(str(error)) from None

    def _list_prefix(self, deadline: Deadline) -> None:
        self._is_readable = self.client.list_keys(self.url, deadline)
        listed = _select_poll_files(self._is_readable)
        previous = _select_poll_files(self.store.read_listing(self.url))
        names = _find_pruned_files(previous, listed) | listed
        self.store.save_listing(self.url, names)
        self._files = [
            SourceFile(name, self.url + key, self.url + key, parse_filename_date(Path(name)))
            for key, name in sorted(_disambiguate_names(names).items())
        ]


def select_locator(source: DownloadableSource, is_single_file: bool) -> type[Locator]:
    """Choose the locator for the form of `source`'s path or URL."""
    if source.address is None:
        return SingleFileLocator if is_single_file or source.path.is_file() else LocalFilesLocator
    if DATE_PLACEHOLDER in source.address and not is_single_file:
        return DailyUrlLocator
    is_prefix = source.address.startswith("s3:") and source.address.endswith("/")
    return S3PrefixLocator if is_prefix and not is_single_file else SingleUrlLocator


def _select_poll_files(keys: Iterable[str]) -> StoredNames:
    return {key: name for key in keys if (name := flatten_key(key))}


def _find_pruned_files(previous: StoredNames, current: StoredNames) -> StoredNames:
    """Select the `previous` files older than all `current` ones. Other removals were deliberate."""
    days = filter(None, (parse_filename_date(Path(name)) for name in current.values()))
    oldest = min(days, default=date.min if current else date.max)
    return {
        key: name
        for key, name in previous.items()
        if (parse_filename_date(Path(name)) or oldest) < oldest
    }


def _disambiguate_names(names: StoredNames) -> StoredNames:
    """Prefix each duplicate name with a hash of its file's location."""
    name_counts = Counter(name.casefold() for name in names.values())
    return {
        location: name
        if name_counts[name.casefold()] == 1
        else f"{compute_hash(location)[:8]}_{name}"
        for location, name in names.items()
    }
