"""Copy WORKSPACE/public to a store, in an order that leaves a complete site at every moment."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cache
from itertools import groupby

from forecast.config import ElectionConfig
from forecast.errors import PublishError, TransientPublishError
from forecast.publishing.digest_cache import DigestCache
from forecast.publishing.ledger import LEDGER_KEY, EditionMarker, Ledger, read_ledger
from forecast.publishing.night_ledger import claim_live_pages, drop_earlier_night
from forecast.publishing.stores import ObjectMetadata, Store, WriteConflictError
from forecast.rendering.manifest import MANIFEST_KEY, SiteManifest
from forecast.rendering.urls import (
    get_upload_rank,
    is_live_path,
    is_removable,
)
from forecast.runtime import MAX_CONNECTIONS, map_in_threads, show_progress
from forecast.storage import ElectionIdentity, Workspace

MAX_SYNC_ATTEMPTS = 5
FOREIGN_NIGHT_NOTE = (
    "The destination shows a later election-night update from another workspace, "
    "so its live pages were not changed."
)


@dataclass(frozen=True)
class SiteChanges:
    uploads: list[str] = field(default_factory=list)
    deletions: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)
    """The days that were released or withdrawn."""
    notes: list[str] = field(default_factory=list)
    """Why a released day had been held, and what is still held."""

    def describe(self, dry_run: bool = False) -> str:
        counts = f"{len(self.uploads):,} files uploaded, {len(self.deletions):,} removed"
        lines = [*self.decisions, *self.notes, counts]
        if dry_run:
            files = [
                *(f"upload {key}" for key in self.uploads),
                *(f"remove {key}" for key in self.deletions),
            ]
            lines = ["Dry run: nothing has changed. This is what would happen.", *files, *lines]
        return "\n".join(lines)


@dataclass(frozen=True)
class SiteDelta:
    """The files that have changed since the live update of time `made` was completely uploaded."""

    keys: list[str]
    made: datetime


def sync_site(
    config: ElectionConfig,
    workspace: Workspace,
    store: Store,
    dry_run: bool = False,
    delta: SiteDelta | None = None,
) -> SiteChanges:
    """Write the ledger, upload the changed files with the front page last, and delete obsolete ones.

    It starts again if another publisher writes meanwhile. If the destination still shows the
    update that `delta` starts from, no other file is listed, hashed or deleted.
    """
    for _ in range(MAX_SYNC_ATTEMPTS):
        with suppress(WriteConflictError):
            if not (workspace.has_complete_release() or workspace.night.find_release()):
                return _publish_holds(config, workspace, store)
            return _SyncAttempt(config, workspace, store, delta).sync_files(dry_run)
    raise TransientPublishError(
        f"{store.address} was changed by another publisher during each of {MAX_SYNC_ATTEMPTS} attempts."
    )


def read_manifest(store: Store) -> SiteManifest:
    """Read the manifest at `store`, without the parts whose files are missing or have changed."""
    etags = store.list_etags()
    if MANIFEST_KEY not in etags:
        return SiteManifest()

    @cache
    def read_digest(key: str) -> str:
        """An encrypted object's ETag is not its MD5."""
        return (metadata.digest or "") if (metadata := store.read_metadata(key)) else ""

    def is_intact(key: str, checksum: str) -> bool:
        return etags.get(key, "").startswith(checksum) or read_digest(key).startswith(checksum)

    manifest = SiteManifest.parse(store.read_object(MANIFEST_KEY))
    manifest.checksums = {
        cache_key: files
        for cache_key, files in manifest.checksums.items()
        if all(is_intact(*file) for file in files.items())
    }
    return manifest


def require_latest_release(workspace: Workspace, ledger: Ledger) -> None:
    """Raise PublishError if `ledger` has a later release than the workspace's latest."""
    latest = ledger.merge_versions(workspace.list_versions()).released[-1]
    if latest.key > workspace.get_release().key:
        raise PublishError(
            f"A newer forecast is live, of {latest.day}, so the site was not changed. "
            "Backfill this workspace up to that day first."
        )


def _publish_holds(config: ElectionConfig, workspace: Workspace, store: Store) -> SiteChanges:
    """There is no site to upload yet, but the next workspace must know what is held."""
    remote, metadata = read_ledger(store)
    ledger = remote.merge_versions(workspace.list_versions())
    if ledger.holds != remote.holds:
        ledger.election = ElectionIdentity.from_config(config)
        _write_ledger(store, ledger, EditionMarker(remote.edition + 1, date.min), remote, metadata)
    return SiteChanges()


def _write_ledger(
    store: Store,
    ledger: Ledger,
    marker: EditionMarker,
    remote: Ledger,
    metadata: ObjectMetadata | None,
    is_probed: bool = False,
) -> None:
    """Replace the ledger `remote`. Unless the store `is_probed`, test its write conditions first."""
    _require_replaceable(LEDGER_KEY, metadata)
    if not is_probed:
        remote_marker = str(replace(marker, number=remote.edition))
        metadata = store.probe_conditions(LEDGER_KEY, remote.serialize(), remote_marker, metadata)
    ledger.edition = marker.number
    store.write_object(LEDGER_KEY, ledger.serialize(), str(marker), metadata)


def _require_replaceable(key: str, metadata: ObjectMetadata | None) -> ObjectMetadata | None:
    if metadata and metadata.edition is None:
        raise PublishError(
            f"{key} is already at the destination, and forecast did not put it there. "
            "Move it, or publish under another prefix."
        )
    return metadata


class _SyncAttempt:
    """It changes only objects that forecast wrote, and only while the ledger has its marker."""

    def __init__(
        self, config: ElectionConfig, workspace: Workspace, store: Store, delta: SiteDelta | None
    ) -> None:
        self.store, self.public = store, workspace.public
        self.digests = DigestCache(self.public, workspace.cache / "digests.json")
        self.remote_ledger, self.ledger_metadata = read_ledger(store)
        if self.remote_ledger.election:
            self.remote_ledger.election.require_match(config, store.address)
        self.ledger = self.remote_ledger.merge_versions(workspace.list_versions())
        self.ledger.election = ElectionIdentity.from_config(config)
        release_keys = {version.key for version in workspace.list_releases() if not version.partial}
        if any(entry.key in release_keys for entry in self.ledger.withdrawn):
            raise PublishError(
                f"Another workspace has just withdrawn a day at {store.address}. Run again."
            )
        self.marker = EditionMarker(self.remote_ledger.edition + 1, date.min)
        if release_keys:
            require_latest_release(workspace, self.ledger)
            release = workspace.get_release()
            self.marker = replace(self.marker, day=release.day, made=release.made)
        current = drop_earlier_night(workspace, self.remote_ledger)
        night = claim_live_pages(workspace, current, config.is_rehearsal)
        self.ledger.night = night or current.night
        self.has_foreign_night = not night and self.ledger.live_update_made is not None
        """True if the destination shows another workspace's live update, which must stay."""
        is_unchanged = delta and delta.made == self.remote_ledger.live_update_made
        self.delta = delta if is_unchanged else None
        latest_keys = {entry.day: entry.key for entry in self.ledger.released}
        self.foreign_prefixes = tuple(
            f"{day}/" for day, key in latest_keys.items() if key not in release_keys
        )
        """The directories of days whose latest release this workspace cannot render."""

    def sync_files(self, dry_run: bool) -> SiteChanges:
        keys = set(self.delta.keys) if self.delta else self._list_local_keys()
        etags = {} if self.delta else self.store.list_etags()
        uploads, deletions = self._plan_uploads(keys, etags), self._plan_deletions(keys, etags)
        if not dry_run and (uploads or deletions or self.ledger != self.remote_ledger):
            if not self.delta:
                self.digests.save_entries()
            self._apply_changes(uploads, deletions)
        notes = [FOREIGN_NIGHT_NOTE] if self.has_foreign_night else []
        return SiteChanges(list(uploads), list(deletions), notes=notes)

    def _list_local_keys(self) -> set[str]:
        files = [path.relative_to(self.public) for path in self.public.rglob("*") if path.is_file()]
        return {path.as_posix() for path in files if not path.name.startswith(".")}

    def _is_foreign(self, key: str) -> bool:
        is_foreign_page = self.has_foreign_night and is_live_path(key)
        return is_foreign_page or key.startswith(self.foreign_prefixes)

    def _plan_uploads(
        self, keys: set[str], etags: dict[str, str]
    ) -> dict[str, ObjectMetadata | None]:
        """Return the metadata of each object to replace, or None for a new one, in upload order."""
        candidates = (
            key
            for key in keys
            if not self._is_foreign(key) and etags.get(key) != self.digests.get_digest(key)
        )
        uploads = [
            (key, _require_replaceable(key, metadata))
            for key, metadata in self._read_metadata(candidates)
            if not metadata or metadata.digest != self.digests.get_digest(key)
        ]
        return dict(sorted(uploads, key=lambda upload: get_upload_rank(upload[0], not upload[1])))

    def _plan_deletions(self, keys: set[str], etags: dict[str, str]) -> dict[str, ObjectMetadata]:
        """Another workspace's live pages can link to any undated file, so those are then kept."""
        withdrawn_days = {entry.day for entry in self.ledger.withdrawn}
        file = self.public / MANIFEST_KEY
        manifest = SiteManifest.parse(file.read_bytes()) if file.exists() else SiteManifest()
        candidates = (
            key
            for key in etags.keys() - keys - manifest.paths
            if not self._is_foreign(key)
            and is_removable(key, withdrawn_days)
            and (key[:4].isdigit() or not self.has_foreign_night)
        )
        return {
            key: metadata
            for key, metadata in self._read_metadata(candidates)
            if metadata and metadata.edition
        }

    def _apply_changes(
        self, uploads: dict[str, ObjectMetadata | None], deletions: dict[str, ObjectMetadata]
    ) -> None:
        store = self.store

        def upload_file(key: str) -> None:
            content = (self.public / key).read_bytes()
            store.write_object(key, content, str(self.marker), uploads[key])
            advance(1)

        _write_ledger(
            store,
            self.ledger,
            self.marker,
            self.remote_ledger,
            self.ledger_metadata,
            bool(self.delta),
        )
        with show_progress("Publishing", len(uploads)) as advance:
            for _, batch in groupby(uploads, lambda key: get_upload_rank(key, not uploads[key])):
                self._require_own_ledger()
                list(map_in_threads(upload_file, batch, MAX_CONNECTIONS))
        self._require_own_ledger()
        list(
            map_in_threads(
                lambda item: store.delete_object(*item), deletions.items(), MAX_CONNECTIONS
            )
        )

    def _require_own_ledger(self) -> None:
        metadata = self.store.read_metadata(LEDGER_KEY)
        if metadata is None or metadata.edition != str(self.marker):
            raise WriteConflictError

    def _read_metadata(self, keys: Iterable[str]) -> Iterator[tuple[str, ObjectMetadata | None]]:
        keys = sorted(keys)
        metadata = map_in_threads(self.store.read_metadata, keys, MAX_CONNECTIONS)
        return zip(keys, metadata, strict=True)
