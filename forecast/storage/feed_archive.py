"""Every download of the live feed, and the log of its reports. Files never change once written."""

from collections.abc import Iterator
from compression import zstd
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from forecast.runtime import write_atomically
from forecast.storage.forecast_files import serialize_table

KEYFRAME_INTERVAL = 50
"""One download in this many is compressed alone, and each other one against its predecessor."""
MIN_PREFIX_BYTES = 8
"""Zstandard refuses a shorter dictionary."""
COMPRESSION_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.enable_long_distance_matching: True,
    zstd.CompressionParameter.window_log: 27,
}
TIME_FORMAT = "%Y%m%dT%H%M%S.%f%z"


class FeedArchive:
    """Writers hold `lock_for_night`."""

    def __init__(self, directory: Path) -> None:
        self._downloads, self._reports = directory / "downloads", directory / "reports"

    def list_download_times(self) -> list[datetime]:
        """Return the time of receipt of each download, in order."""
        return [datetime.strptime(path.stem[8:], TIME_FORMAT) for path in self._list_downloads()]

    def read_download(self, index: int) -> bytes:
        """Return the content of the download at `index` in `list_download_times`."""
        content = b""
        for path in self._list_downloads()[index - index % KEYFRAME_INTERVAL : index + 1]:
            content = zstd.decompress(path.read_bytes(), _create_prefix(content))
        return content

    def add_download(self, content: bytes, received_at: datetime) -> None:
        """Store `content`, unless it equals the previous download."""
        index = len(self._list_downloads())
        previous = self.read_download(index - 1) if index else None
        if content != previous:
            prefix = _create_prefix(previous) if previous and index % KEYFRAME_INTERVAL else None
            path = self._downloads / f"{index:07}-{received_at.astimezone(UTC):{TIME_FORMAT}}.zst"
            compressed = zstd.compress(content, options=COMPRESSION_OPTIONS, zstd_dict=prefix)
            write_atomically(path, compressed, durable=True)

    def read_log(self) -> Iterator[pd.DataFrame]:
        """Yield the log entries of each download that had any, in order."""
        return map(pd.read_parquet, sorted(self._reports.glob("[0-9]*.parquet")))

    def extend_log(self, entries: pd.DataFrame) -> None:
        index = len(list(self._reports.glob("[0-9]*.parquet")))
        path = self._reports / f"{index:07}.parquet"
        write_atomically(path, serialize_table(entries), durable=True)

    def _list_downloads(self) -> list[Path]:
        return sorted(self._downloads.glob("[0-9]*.zst"), key=str)


def _create_prefix(content: bytes) -> tuple[zstd.ZstdDict, int] | None:
    is_usable = len(content) >= MIN_PREFIX_BYTES
    return zstd.ZstdDict(content, is_raw=True).as_prefix if is_usable else None
