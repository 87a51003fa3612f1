"""Write the pages of election night under WORKSPACE/public."""

import json
import math
import time
from contextlib import suppress
from typing import Any

from forecast.config import ElectionConfig
from forecast.domain import ActualResult
from forecast.domain.live_update import LiveUpdate
from forecast.rendering.live.live_downloads import render_live_downloads
from forecast.rendering.live.live_search_index import LiveSearchIndex
from forecast.rendering.live.live_view import LiveView
from forecast.rendering.live.page_builder import LivePageBuilder
from forecast.rendering.live.page_layout import PageGroup, PageLayout, PendingPage
from forecast.rendering.live.payloads import Payload
from forecast.rendering.result_pages import build_live_result_site
from forecast.rendering.site_writer import write_changed_files
from forecast.rendering.theme import Theme
from forecast.rendering.urls import LIVE_STATUS, RESULT_DATA, RESULT_PAGE
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.result_view import ResultView, load_result_view
from forecast.runtime import write_atomically
from forecast.storage import Workspace

MAX_DRIFTED_PAGES = 40
"""Limits the uploads of one call, so that a swing in every area does not delay the front page."""
HEARTBEAT_SECONDS = 30
"""The status file is rewritten this often, so that a browser can tell that the publisher runs."""


def render_live_site(config: ElectionConfig, workspace: Workspace, update: LiveUpdate) -> list[str]:
    """Write the files of `update` that have changed, and return their keys in upload order."""
    return LiveSiteRenderer(config, workspace).render(update, defer_pages=False)


class LiveSiteRenderer:
    """Keeps the templates, the geography and the search index between updates."""

    def __init__(self, config: ElectionConfig, workspace: Workspace) -> None:
        self._config, self._workspace, self._theme = config, workspace, Theme(config)
        self._update: LiveUpdate | None = None
        self._stored_result: ActualResult | None = None
        self._search_index: LiveSearchIndex
        self._status: dict[str, Any] = {}
        self._pending_pages: list[PendingPage] = []

    def render(self, update: LiveUpdate, *, defer_pages: bool = True) -> list[str]:
        """Write the files of `update` that have changed, and return their keys in upload order.

        With `defer_pages`, all but MAX_DRIFTED_PAGES of the drifted pages are left to the
        following calls, which may repeat `update`.
        """
        stored_result, files = self._workspace.read_result(), {}
        if stored_result != self._stored_result or not _has_same_content(self._update, update):
            files = self._prepare_update(update)
        page_count = len(self._pending_pages)
        if defer_pages:
            required_count = sum(math.isinf(page.drift) for page in self._pending_pages)
            page_count = required_count + MAX_DRIFTED_PAGES
        files |= {page.path: page.render() for page in self._pending_pages[:page_count]}
        keys = write_changed_files(self._workspace.public, files and files | self._theme.files)
        self._update, self._stored_result = update, stored_result
        del self._pending_pages[:page_count]
        return keys + self._write_status()

    def _prepare_update(self, update: LiveUpdate) -> dict[str, bytes]:
        """Replace the status and the pending pages, and return the files that are not pages."""
        config, public = self._config, self._workspace.public
        if not self._update or self._update.geography != update.geography:
            path = self._workspace.get_geography_path(update.geography or "none")
            geography = json.loads(path.read_bytes()) if path.exists() else {}
            baseline = ForecastView(config, update.baseline)
            self._search_index = LiveSearchIndex(baseline, geography, self._theme)
        view = LiveView(config, update)
        files = dict(render_live_downloads(view))
        if result := load_result_view(config, self._workspace, update):
            groups = [self._build_result_pages(result, update, files)]
        else:
            layout = PageLayout(view, update, self._theme, public, "Live")
            groups = list(LivePageBuilder(view, layout, self._search_index).build_groups())
            for name in (RESULT_PAGE, RESULT_DATA):
                (public / name).unlink(missing_ok=True)
        pages = (page for _, group_pages in groups for page in group_pages)
        self._pending_pages = sorted(pages, key=lambda page: -page.drift)
        context = {"update": update} | ({"result": result} if result else {})
        self._status = {
            "number": update.number,
            "isComplete": result is not None,
            "notices": self._theme.render_page("live-status.html", "", **context).decode(),
            "versions": {payload.name: payload.version for payload, _ in groups},
        }
        return files | {payload.path: payload.serialize() for payload, _ in groups}

    def _build_result_pages(
        self, result: ResultView, update: LiveUpdate, files: dict[str, bytes]
    ) -> PageGroup:
        """Add the result's downloads to `files`. Its payload is empty, so any change is a reload."""
        site = build_live_result_site(result, self._search_index.geography, self._theme)
        files |= site.files
        layout = PageLayout(result.view, update, self._theme, self._workspace.public, "Result")
        digest = layout.compute_digest(str(update.number), result.actual.model_dump_json())
        payload = Payload("result", digest, {})
        return payload, [
            layout.plan_page(template, path, payload, site.context | context)
            for path, (template, context) in site.pages.items()
        ]

    def _write_status(self) -> list[str]:
        path, now = self._workspace.public / LIVE_STATUS, time.time()
        with suppress(FileNotFoundError, ValueError):
            stored = json.loads(path.read_bytes())
            age = now - stored.pop("time", 0)
            if stored == self._status and (stored["isComplete"] or 0 <= age < HEARTBEAT_SECONDS):
                return []
        status = self._status | {"time": now}
        write_atomically(path, json.dumps(status, separators=(",", ":")).encode())
        return [LIVE_STATUS]


def _has_same_content(previous: LiveUpdate | None, update: LiveUpdate) -> bool:
    """Compare the forecasts and histories by identity, and all other fields by value."""
    return previous is not None and all(
        value is getattr(update, name)
        if name in ("forecast", "baseline", "history")
        else value == getattr(update, name)
        for name, value in vars(previous).items()
    )
