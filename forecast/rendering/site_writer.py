"""Write the site's files incrementally, in an order that never breaks a link."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date
from hashlib import md5
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from forecast.rendering.manifest import CHECKSUM_LENGTH, MANIFEST_KEY, SiteManifest
from forecast.rendering.urls import get_upload_rank, is_asset, is_live_path, is_page, is_removable
from forecast.rendering.views.release_summary import ReleaseSummary
from forecast.runtime import write_atomically

Files = Iterable[tuple[str, bytes]]
FileSignature = tuple[int, int]
"""A file's size and modification time, which detect a change by an interrupted render."""


class BuildManifest(SiteManifest):
    """The disposable local cache of what the previous render wrote."""

    parts: dict[str, dict[str, FileSignature | None]] = {}

    @classmethod
    def read(cls, file: Path) -> Self:
        """Return an empty manifest if `file` is missing or invalid."""
        with suppress(FileNotFoundError, ValidationError):
            return cls.model_validate_json(file.read_bytes())
        return cls()


def write_changed_files(directory: Path, files: Mapping[str, bytes]) -> list[str]:
    """Write the `files` whose content differs, and return their paths, both in upload order."""
    ranks = {
        path: get_upload_rank(path, is_new=not (directory / path).exists())
        for path, content in files.items()
        if not _has_content(directory / path, content)
    }
    paths = sorted(ranks, key=ranks.__getitem__)
    for path in paths:
        write_atomically(directory / path, files[path])
    return paths


def _has_content(file: Path, content: bytes) -> bool:
    with suppress(FileNotFoundError):
        return file.stat().st_size == len(content) and file.read_bytes() == content
    return False


class SiteWriter:
    """Writes other files at once, and holds pages back until `commit_files`."""

    def __init__(self, directory: Path, previous: BuildManifest, published: SiteManifest) -> None:
        """`published` lists the parts that the destination has, which need not be in `directory`."""
        self._directory, self._previous, self._published = directory, previous, published
        self._manifest, self._rendered_paths = BuildManifest(), dict[str, list[str]]()
        self._pending_pages: dict[str, bytes] = {}
        self._current_paths: set[str] = set()

    def add_files(self, files: Files) -> list[str]:
        """Write or queue the files whose content has changed, and return all their paths."""
        paths = []
        for path, content in files:
            paths.append(path)
            if _has_content(self._directory / path, content):
                continue
            if is_page(path):
                self._pending_pages[path] = content
            else:
                write_atomically(self._directory / path, content)
        self._current_paths.update(paths)
        return paths

    def keep_live_files(self) -> None:
        """Exempt the files of election night, and the assets that they may use, from removal."""
        paths = (
            file.relative_to(self._directory).as_posix() for file in self._directory.rglob("*")
        )
        self._current_paths.update(path for path in paths if is_live_path(path) or is_asset(path))

    def reuse_local_part(self, cache_key: str) -> bool:
        """Keep a part and return True if its files are unchanged since they were written."""
        signatures = self._previous.parts.get(cache_key)
        if not signatures or not all(
            signature and self._get_signature(path) == signature
            for path, signature in signatures.items()
        ):
            return False
        self._manifest.parts[cache_key] = signatures
        self._manifest.checksums[cache_key] = self._previous.checksums[cache_key]
        self._current_paths.update(signatures)
        return True

    def reuse_published_part(self, cache_key: str) -> bool:
        """Keep a part and return True if the destination has it and no local file would replace it."""
        checksums = self._published.checksums.get(cache_key)
        if not checksums or any(map(self._get_signature, checksums)):
            return False
        self._manifest.checksums[cache_key] = checksums
        return True

    def add_part(self, cache_key: str, files: Files) -> None:
        contents = dict(files)
        self._rendered_paths[cache_key] = self.add_files(contents.items())
        self._manifest.checksums[cache_key] = {
            path: md5(content, usedforsecurity=False).hexdigest()[:CHECKSUM_LENGTH]
            for path, content in contents.items()
        }

    def get_cached_summary(self, cache_key: str) -> ReleaseSummary | None:
        return self._previous.recaps.get(cache_key) or self._published.recaps.get(cache_key)

    def add_summary(self, cache_key: str, summary: ReleaseSummary) -> None:
        self._manifest.recaps[cache_key] = summary

    def commit_files(self, withdrawn_days: Collection[date]) -> BuildManifest:
        """Write the manifest and the queued pages, then remove obsolete files."""
        self.add_files([(MANIFEST_KEY, self._manifest.serialize())])
        write_changed_files(self._directory, self._pending_pages)
        self._remove_stale_files(withdrawn_days)
        for cache_key, paths in self._rendered_paths.items():
            self._manifest.parts[cache_key] = {path: self._get_signature(path) for path in paths}
        return self._manifest

    def _remove_stale_files(self, withdrawn_days: Collection[date]) -> None:
        """Every page is up to date by now, so none refers to an old asset."""
        for parent, _, names in os.walk(self._directory, topdown=False):
            prefix = f"{parent}/".removeprefix(f"{self._directory}/")
            for path in {prefix + name for name in names} - self._current_paths:
                if is_asset(path) or is_removable(path, withdrawn_days):
                    (self._directory / path).unlink()
            if not any(Path(parent).iterdir()):
                Path(parent).rmdir()

    def _get_signature(self, path: str) -> FileSignature | None:
        try:
            status = (self._directory / path).stat()
        except FileNotFoundError:
            return None
        return status.st_size, status.st_mtime_ns
