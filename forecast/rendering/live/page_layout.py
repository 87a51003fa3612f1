"""What all pages of election night share, both during the count and after it."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from forecast.domain.live_update import LiveUpdate
from forecast.rendering.live.payloads import VERSION_LENGTH, Payload
from forecast.rendering.page_contexts import TemplateContext, build_common_context
from forecast.rendering.theme import Theme
from forecast.rendering.urls import AREAS_PAGE, FRONT_PAGE
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.wording.formatting import humanize_code
from forecast.runtime import compute_hash

DAILY_SECTIONS = {"polls.html": "Polls", "archive.html": "Archive", "method.html": "Method"}
"""The navigation has those that a daily render has written."""


class PendingPage(NamedTuple):
    path: str
    render: Callable[[], bytes]
    drift: float = math.inf
    """How far its figures have moved, from `PageSignature.measure_drift`. If finite, it can wait."""


type PageGroup = tuple[Payload, list[PendingPage]]
"""A payload, and those of its pages that may be out of date."""


@dataclass(frozen=True)
class PageLayout:
    view: ForecastView
    update: LiveUpdate
    theme: Theme
    output_directory: Path
    front_page_label: str

    @cached_property
    def context(self) -> TemplateContext:
        sections = {FRONT_PAGE: self.front_page_label}
        if len(self.view.tables.contests) > 1:
            sections[AREAS_PAGE] = humanize_code(self.view.wording.nouns.areas)
        for path, title in DAILY_SECTIONS.items():
            if (self.output_directory / path).exists():
                sections[path] = title
        own = {"update": self.update, "sections": sections, "folder": "", "previewing": False}
        return build_common_context(self.view) | own

    def compute_digest(self, *dependencies: str) -> str:
        """Hash what a page has outside its payload, with any further `dependencies` of that."""
        codes = self.view.tables.contests["area"].tolist()
        state = json.dumps([self.context["sections"], self.update.is_rehearsal, codes])
        return compute_hash(self.theme.fingerprint, state, *dependencies)[:VERSION_LENGTH]

    def plan_page(
        self, template: str, path: str, payload: Payload, context: dict[str, Any]
    ) -> PendingPage:
        context = self.context | context | {"payload": payload}
        return PendingPage(path, partial(self.theme.render_page, template, path, **context))
