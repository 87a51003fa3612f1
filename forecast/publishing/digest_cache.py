"""A cache of the MD5 digests of a directory's files, so that only changed files are read."""

import json
import time
from contextlib import suppress
from hashlib import md5
from pathlib import Path

from forecast.runtime import write_atomically

MIN_FILE_AGE_SECONDS = 2
"""File timestamps can be this coarse, so a newer file could change again undetected."""


def compute_md5(content: bytes) -> str:
    """Return the digest that S3 uses as the ETag of an unencrypted object."""
    return md5(content, usedforsecurity=False).hexdigest()


class DigestCache:
    """Entries are keyed by inode, size, mtime and ctime. No program can set ctime back."""

    def __init__(self, directory: Path, cache_file: Path) -> None:
        self._directory, self._cache_file = directory, cache_file
        self._stored: dict[str, str] = {}
        self._used: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._stored = dict(json.loads(cache_file.read_bytes()))

    def get_digest(self, key: str) -> str:
        path, max_ctime = self._directory / key, time.time() - MIN_FILE_AGE_SECONDS
        stat = path.stat()
        entry = f"{key} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        digest = self._used.get(entry) or self._stored.get(entry) or compute_md5(path.read_bytes())
        if stat.st_ctime < max_ctime:
            self._used[entry] = digest
        return digest

    def save_entries(self) -> None:
        """Store the entries that were used, and drop the others. A write error is ignored."""
        if self._used != self._stored:
            self._stored = dict(self._used)
            with suppress(OSError):
                write_atomically(self._cache_file, json.dumps(self._stored).encode())
