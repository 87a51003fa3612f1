"""Every version of every downloaded input file, readable only by the workspace's owner."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from forecast.runtime import compute_hash, write_atomically


class PullStore:
    """A content-addressed store: `NAME/HASH/NAME` is a file, and `NAME/latest` holds a hash."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def save_file(self, name: str, content: bytes) -> Path:
        """Store `content` as the latest version of `name`, and return its path."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._get_file_path(name, content)
        if not path.exists():
            write_atomically(path, content, durable=True)
        if self.find_latest(name) != path:
            write_atomically(self.directory / name / "latest", os.fsencode(path.parent.name))
        return path

    def find_latest(self, name: str) -> Path | None:
        pointer = self.directory / name / "latest"
        return pointer.parent / pointer.read_text() / name if pointer.exists() else None

    def is_latest(self, name: str, content: bytes) -> bool:
        return self.find_latest(name) == self._get_file_path(name, content)

    def list_names(self) -> list[str]:
        return [pointer.parent.name for pointer in self.directory.glob("*/latest")]

    def save_listing(self, prefix: str, keys: Iterable[str]) -> None:
        """Store the keys under a remote prefix, so that their copies are found after it is pruned."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        content = json.dumps(sorted(keys)).encode()
        write_atomically(self._get_listing_path(prefix), content, durable=True)

    def read_listing(self, prefix: str) -> list[str]:
        path = self._get_listing_path(prefix)
        return json.loads(path.read_bytes()) if path.exists() else []

    def _get_file_path(self, name: str, content: bytes) -> Path:
        return self.directory / name / compute_hash(content) / name

    def _get_listing_path(self, prefix: str) -> Path:
        return self.directory / f".listing-{compute_hash(prefix)}.json"
