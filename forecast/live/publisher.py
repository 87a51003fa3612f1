"""Render and upload the released live update."""

from dataclasses import dataclass

from forecast.config import ElectionConfig
from forecast.domain import LiveUpdate
from forecast.errors import PublishError
from forecast.publishing.releases import merge_remote_ledger, render_and_sync
from forecast.publishing.stores import Store, open_store
from forecast.publishing.sync import FOREIGN_NIGHT_NOTE, SiteChanges, SiteDelta, sync_site
from forecast.rendering.live.site_renderer import LiveSiteRenderer
from forecast.storage import UpdateEntry, Workspace


@dataclass(frozen=True)
class PublishedUpdate:
    entry: UpdateEntry
    update: LiveUpdate
    renderer: LiveSiteRenderer
    directory_times: dict[str, int]


class LivePublisher:
    """It uploads only the files that its renderer changes.

    It compares the whole site at first, after a failure, and after another process has rendered.
    """

    def __init__(self, config: ElectionConfig, workspace: Workspace) -> None:
        self._config, self._workspace = config, workspace
        self._store: Store | None = None
        self._published: PublishedUpdate | None = None

    def publish_release(self) -> SiteChanges:
        """The caller holds `lock_for_edit`. Without a released update, it does nothing."""
        if (entry := self._workspace.night.find_release()) is None:
            return SiteChanges()
        previous, self._published = self._published, None
        if previous and previous.directory_times != self._read_directory_times():
            previous = None
        update = (
            previous.update
            if previous and previous.entry == entry
            else self._workspace.night.read_update(entry)
        )
        # The result has its own files, and only a whole synchronisation deletes any.
        if previous and previous.update.is_complete == update.is_complete:
            renderer = previous.renderer
            changes = self._upload_delta(SiteDelta(renderer.render(update), previous.entry.made))
        else:
            merge_remote_ledger(self._config, self._workspace)
            changes = render_and_sync(self._config, self._workspace, self._config.publish.to, False)
            renderer = LiveSiteRenderer(self._config, self._workspace)
        if FOREIGN_NIGHT_NOTE in changes.notes:
            raise PublishError(f"{self._config.publish.to}: {FOREIGN_NIGHT_NOTE}")
        self._published = PublishedUpdate(entry, update, renderer, self._read_directory_times())
        return changes

    def _read_directory_times(self) -> dict[str, int]:
        """Files are written by renaming, which changes their directory's modification time."""
        public = self._workspace.public
        return {path.name: path.stat().st_mtime_ns for path in [public, *public.glob("*/")]}

    def _upload_delta(self, delta: SiteDelta) -> SiteChanges:
        if not (delta.keys and (destination := self._config.publish.to)):
            return SiteChanges()
        self._store = self._store or open_store(destination)
        return sync_site(self._config, self._workspace, self._store, delta=delta)
