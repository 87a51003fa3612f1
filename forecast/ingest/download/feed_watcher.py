"""Poll the election-night feed, which is a file, a web address or an S3 object."""

from forecast.config import DownloadableSource
from forecast.errors import InputError, PullError
from forecast.ingest.download.payloads import check_size, normalize_compression
from forecast.ingest.download.remote_client import RemoteClient, redact_url
from forecast.ingest.formats.table_file import TABLE_SUFFIXES
from forecast.runtime import compute_hash


class FeedWatcher:
    """Returns each new version of `source` once. `timeout_seconds` bounds a whole request."""

    def __init__(self, source: DownloadableSource, timeout_seconds: float = 20) -> None:
        self._source, self._timeout_seconds = source, timeout_seconds
        self._client = RemoteClient()
        self._conditions: dict[str, str] = {}
        self._content_hash = ""
        self.origin = redact_url(source.address) if source.address else str(source.path)
        """The path or redacted URL, for messages."""
        suffix = source.path.suffix.lower()
        self.file_name = "feed" + (suffix if suffix in TABLE_SUFFIXES else ".csv")
        """A name under which `read_reports` recognises the content's format."""

    def download_if_changed(self) -> bytes | None:
        """Return the feed's content, or None if it is what the previous call returned.

        A failure raises `PullError`. The next success then returns the content, changed or not.
        """
        conditions, previous_hash = self._conditions, self._content_hash
        self._conditions, self._content_hash = {}, ""
        try:
            content = self._fetch_content(conditions)
        except InputError as error:
            raise PullError(str(error)) from None
        self._content_hash = previous_hash if content is None else compute_hash(content)
        return None if self._content_hash == previous_hash else content

    def _fetch_content(self, conditions: dict[str, str]) -> bytes | None:
        if self._source.address is None:
            return self._read_file()
        file = self._client.fetch_if_modified(
            self._source.address, conditions, self._timeout_seconds
        )
        content = file and normalize_compression(file.content, self.file_name, self.origin)
        self._conditions = file.conditions if file else conditions
        return content

    def _read_file(self) -> bytes:
        """The content is always read, because a rewrite can keep the size and modification time."""
        try:
            check_size(self._source.path.stat().st_size, self.origin)
            return self._source.path.read_bytes()
        except OSError as error:
            raise PullError(f"{self.origin}: cannot be read ({error.strerror}).") from None
