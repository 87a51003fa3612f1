"""Render the whole site from a workspace's archive."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

from forecast.config import ElectionConfig
from forecast.errors import InputError
from forecast.rendering.charts.share_image import render_share_image
from forecast.rendering.downloads.data_files import DataFiles
from forecast.rendering.live.site_renderer import render_live_site
from forecast.rendering.manifest import SiteManifest
from forecast.rendering.page_contexts import (
    TemplateContext,
    build_area_pages,
    build_common_context,
    build_geography_context,
    build_section_pages,
)
from forecast.rendering.result_pages import build_result_site
from forecast.rendering.site_writer import BuildManifest, Files, SiteWriter
from forecast.rendering.theme import Theme
from forecast.rendering.urls import (
    AREAS_PAGE,
    EMBED_PAGE,
    FEED,
    FRONT_PAGE,
    RESULT_PAGE,
    RESULT_STATE,
    SITEMAP,
    get_version_directory,
    is_live_path,
)
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.history_view import HistoryView
from forecast.rendering.views.input_changes import compare_inputs
from forecast.rendering.views.overview import build_battleground, build_overview_context
from forecast.rendering.views.release_summary import ReleaseSummary, summarize_release
from forecast.rendering.views.result_view import load_result_view
from forecast.runtime import compute_hash, map_in_processes, show_progress, write_atomically
from forecast.storage import (
    DayRecord,
    Version,
    Workspace,
    get_geography_key,
    get_snapshot_key,
    pack_snapshot,
    summarize_rows,
)

MAX_FEED_ENTRIES = 30


def render_site(
    config: ElectionConfig,
    workspace: Workspace,
    preview: Path | None = None,
    published: SiteManifest | None = None,
) -> Path:
    """Update WORKSPACE/public and return its path.

    If `preview` is given, write to that directory instead, and include held forecasts. The parts
    of restored versions that `published` lists are not rendered. Once election night has a release,
    its pages replace the daily ones, except in a preview. Raises InputError if there is no release.
    """
    workspace.update_round(config)
    records = workspace.list_records()
    if preview:
        records = [_release_for_preview(record) for record in records]
    update = None if preview else workspace.night.read_release()
    if any(record.released for record in records):
        _render_daily_site(config, workspace, records, preview, published, has_night=bool(update))
    elif not update:
        raise InputError(
            f"{workspace.directory}: no forecast is released yet. See `forecast status`."
        )
    if update:
        render_live_site(config, workspace, update)
    return preview or workspace.public


def _render_daily_site(
    config: ElectionConfig,
    workspace: Workspace,
    records: list[DayRecord],
    preview: Path | None,
    published: SiteManifest | None,
    has_night: bool,
) -> None:
    output_directory, manifest_path = preview or workspace.public, workspace.cache / "rendered.json"
    writer = SiteWriter(
        output_directory,
        BuildManifest() if preview else BuildManifest.read(manifest_path),
        published or SiteManifest(),
    )
    if has_night:
        writer.keep_live_files()
    SiteBuilder(config, workspace, records, is_preview=bool(preview)).write_site(writer, has_night)
    withdrawn_days = {v.day for record in records for v in record.versions if v.state != "released"}
    build_manifest = writer.commit_files(withdrawn_days)
    if not preview:
        write_atomically(manifest_path, build_manifest.model_dump_json().encode())


def require_renderable(version: Version) -> None:
    """Raise InputError if `version` lacks tables that the undated pages need."""
    if version.partial:
        raise InputError(
            f"The forecast of {version.day} was published with no snapshot, so this workspace "
            "cannot put it on the front page. Run `forecast publish` once from the workspace that "
            f"made it, which keeps its numbers, or replace it with `forecast run --date {version.day}`."
        )


def _release_for_preview(record: DayRecord) -> DayRecord:
    record = record.model_copy(deep=True)
    if (held := record.held) and held.is_readable:
        held.state, held.released = "released", held.made
    return record


type PartRenderer = Callable[[SiteBuilder, str], Files]
"""Renders one separately cached part of the given version directory."""


@dataclass(frozen=True)
class RenderTask:
    directory: str
    cache_key: str
    parts: dict[str, PartRenderer]
    """The parts that are missing or out of date, by cache key."""


class SiteBuilder:
    def __init__(
        self,
        config: ElectionConfig,
        workspace: Workspace,
        records: list[DayRecord],
        is_preview: bool,
    ) -> None:
        self.config, self.workspace, self.is_preview = config, workspace, is_preview
        self.theme = Theme(config)
        self.records = {record.day: record for record in records if record.released}
        self.releases = [record.released[-1] for record in self.records.values()]
        require_renderable(self.releases[-1])
        self.versions_by_directory = {
            directory: version
            for day in self.records
            for version, directory in self._list_versions(day)
        }
        self.get_view = lru_cache(maxsize=3)(self._load_view)
        self.latest_view = self.get_view(get_version_directory(self.releases[-1]))
        night = None if is_preview else workspace.night.read_release()
        self.result = load_result_view(config, workspace, night)
        result_section = {RESULT_PAGE: "Result"} if self.result else {}
        self.navigation = result_section | self.latest_view.wording.navigation
        """Dated pages use it too, as the sections of their own day may no longer exist."""

    def __reduce__(self) -> tuple[type[SiteBuilder], tuple[object, ...]]:
        """A worker process loads the templates and forecasts itself."""
        return SiteBuilder, (self.config, self.workspace, [*self.records.values()], self.is_preview)

    def write_site(self, writer: SiteWriter, has_night: bool = False) -> None:
        """Render the undated pages, and each dated part whose cache key has changed.

        With `has_night`, omit the pages that election night replaces.
        """
        tasks = list(self._plan_tasks(writer))
        cached = {task.directory: writer.get_cached_summary(task.cache_key) for task in tasks}
        summaries = {directory: summary for directory, summary in cached.items() if summary}
        pending = [task for task in tasks if task.parts or task.directory not in summaries]
        with show_progress("Rendering", len(pending) + 1) as advance:
            results = map_in_processes(self._run_task, pending)
            for task, (parts, summary) in zip(pending, results, strict=True):
                for cache_key, files in parts.items():
                    writer.add_part(cache_key, files)
                summaries[task.directory] = summary
                advance(1)
            for task in tasks:
                writer.add_summary(task.cache_key, summaries[task.directory])
            latest = [summaries[get_version_directory(version)] for version in self.releases]
            writer.add_files(self._render_current_pages(latest, has_night))
            writer.add_files(self.theme.files.items())
            writer.add_files(self._create_state_files())

    def _plan_tasks(self, writer: SiteWriter) -> Iterator[RenderTask]:
        days, navigation = [None, *self.records, None], json.dumps(self.navigation)
        for before, day, after in zip(days, self.records, days[2:], strict=False):
            versions = self._list_versions(day)
            timestamps = [f"{version.made} {version.released}" for version, _ in versions]
            for version, directory in versions:
                cache_key = compute_hash(self.theme.fingerprint, directory, *timestamps)
                parts: dict[str, PartRenderer] = {
                    cache_key: SiteBuilder._render_data_files,
                    compute_hash(cache_key, navigation): SiteBuilder._render_areas_page,
                    compute_hash(cache_key, navigation, f"{before} {after}"): partial(
                        SiteBuilder._render_day_page,
                        day_before=before,
                        day_after=after,
                    ),
                }
                missing_parts = {
                    key: render_part
                    for key, render_part in parts.items()
                    if not (version.partial or writer.reuse_local_part(key))
                    and not (version.origin and writer.reuse_published_part(key))
                }
                yield RenderTask(directory, cache_key, missing_parts)

    def _run_task(self, task: RenderTask) -> tuple[Mapping[str, Files], ReleaseSummary]:
        parts = {key: list(render(self, task.directory)) for key, render in task.parts.items()}
        return parts, summarize_release(self.get_view(task.directory))

    def _list_versions(self, day: date) -> list[tuple[Version, str]]:
        """List the released versions of `day` with their directories, oldest first."""
        released = self.records[day].released
        if released[-1].partial:  # only the latest version can be reconstructed from public files
            released = released[-1:]
        return [(v, get_version_directory(v, superseded=v is not released[-1])) for v in released]

    def _load_view(self, directory: str) -> ForecastView:
        return ForecastView(self.config, self.workspace.read(self.versions_by_directory[directory]))

    def _build_context(self, directory: str, view: ForecastView) -> TemplateContext:
        """Build the template variables that all pages of one version share."""
        version = self.versions_by_directory[directory]
        return build_common_context(view) | {
            "version": version,
            "versions": self._list_versions(version.day),
            "folder": directory,
            "sections": self.navigation,
            "previewing": self.is_preview,
        }

    def _render_data_files(self, directory: str) -> Files:
        view, version = self.get_view(directory), self.versions_by_directory[directory]
        for name, content in DataFiles(view).render_files():
            yield f"{directory}data/{name}", content
        yield f"{directory}share.png", render_share_image(view)
        rows = self.workspace.read_rows(version)
        summary = None if rows is None else summarize_rows(rows)
        snapshot = pack_snapshot(
            view.forecast, self.workspace.get_version_directory(version), summary
        )
        yield get_snapshot_key(version), snapshot

    def _create_state_files(self) -> Files:
        """Yield what restoring a workspace needs besides the ledger, manifest and snapshots."""
        for key in {version.geography for version in self.versions_by_directory.values()}:
            if key and (file := self.workspace.get_geography_path(key)).exists():
                yield get_geography_key(key), file.read_bytes()
        if self.result and (stored := self.workspace.read_result()):
            yield RESULT_STATE, stored.model_dump_json().encode()

    def _render_areas_page(self, directory: str) -> Files:
        context = self._build_context(directory, self.get_view(directory))
        path = directory + AREAS_PAGE
        yield path, self.theme.render_page("day-areas.html", path, **context)

    def _render_day_page(self, directory: str, **adjacent_days: date | None) -> Files:
        view, path = self.get_view(directory), directory + FRONT_PAGE
        context = self._build_context(directory, view) | build_overview_context(view)
        yield path, self.theme.render_page("day.html", path, **context, **adjacent_days)

    def _render_current_pages(self, summaries: list[ReleaseSummary], has_night: bool) -> Files:
        view, entries = self.latest_view, self._build_archive_entries(summaries)
        history = HistoryView(self.workspace, self.releases, summaries, view)
        geography_path = self.workspace.get_geography_path(self.releases[-1].geography or "none")
        geography = json.loads(geography_path.read_bytes()) if geography_path.exists() else {}
        shared = self._build_context(get_version_directory(self.releases[-1]), view)
        shared |= build_geography_context(view, geography, self.theme)
        pages = build_section_pages(view, self.theme) | build_area_pages(view, history, geography)
        result_pages = {}
        if self.result:
            site = build_result_site(self.result, view, geography, self.theme)
            shared, result_pages = shared | site.context, site.pages
            yield from () if has_night else site.files.items()
        changes: TemplateContext = {"history": history, "news": entries[0]["news"], "flipped": []}
        if len(self.releases) > 1:
            previous = self.get_view(get_version_directory(self.releases[-2]))
            changes["flipped"] = history.find_flipped_contests(previous)
        news = [entry for entry in entries if entry["news"]]  # always includes the first release
        front = {"battleground": build_battleground(view), "last_news_day": news[0]["version"].day}
        pages |= {
            FRONT_PAGE: ("front.html", build_overview_context(view) | changes | front),
            "history.html": ("history.html", changes),
            "archive.html": ("archive.html", {"entries": entries}),
        }
        pages |= result_pages
        if self.config.site.address:  # a sitemap's URLs must be absolute
            undated = [path for path in pages if path != EMBED_PAGE]
            dated = product(self.versions_by_directory, (FRONT_PAGE, AREAS_PAGE))
            pages[SITEMAP] = SITEMAP, {"addresses": [*undated, *map("".join, dated)]}
        pages.setdefault(EMBED_PAGE, (EMBED_PAGE, {}))
        pages[FEED] = "feed.xml", {"entries": news[:MAX_FEED_ENTRIES]}
        for path, (template, context) in pages.items():
            if not (has_night and is_live_path(path)):
                yield path, self.theme.render_page(template, path, **shared | context)

    def _build_archive_entries(self, summaries: list[ReleaseSummary]) -> list[TemplateContext]:
        """Build each day's entry in the archive page and the feed, newest first."""
        return [
            {
                "version": version,
                "recap": summary,
                "folder": get_version_directory(version),
                "corrected": len(self.records[version.day].released) > 1,
                "news": not previous or compare_inputs(previous.inputs, summary.inputs).is_news,
                "id": compute_hash(self.config.identity, str(version.day)),
            }
            for version, summary, previous in zip(
                self.releases, summaries, [None, *summaries], strict=False
            )
        ][::-1]
