"""Render the pages of one update, and the payloads that hold the same fragments."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markupsafe import Markup

from forecast.rendering.live.area_pages import PageSignature, list_members, split_into_shards
from forecast.rendering.live.count_comparison import compare_count, explain_largest_gap
from forecast.rendering.live.live_contest import LiveContestView
from forecast.rendering.live.live_view import LiveView
from forecast.rendering.live.night_history import build_night_charts
from forecast.rendering.live.page_layout import PageGroup, PageLayout, PendingPage
from forecast.rendering.live.payloads import Payload
from forecast.rendering.page_contexts import TemplateContext
from forecast.rendering.urls import AREAS_PAGE, EMBED_PAGE, FRONT_PAGE
from forecast.rendering.views.country_view import build_race_views
from forecast.rendering.views.map_view import MapView
from forecast.rendering.views.overview import summarize_chamber
from forecast.rendering.views.search_index import SearchIndex

FRONT_PAGE_REGIONS = ("live-summary", "live-count", "live-remaining")
"""Each is an element's id, and the name of the template that fills it."""


@dataclass(frozen=True)
class LivePageBuilder:
    view: LiveView
    layout: PageLayout
    search_index: SearchIndex

    def build_groups(self) -> Iterator[PageGroup]:
        yield from self._build_area_pages()
        yield self._build_table_page()
        yield self._build_embed()
        yield self._build_front_page()

    @cached_property
    def _context(self) -> TemplateContext:
        view, theme = self.view, self.layout.theme
        format_label = theme.get_macro("macros.html", "name")
        return self.layout.context | {
            "night": view.night,
            "party_labels": {code: format_label(party) for code, party in view.parties.items()},
            "atlas": MapView(view, self.search_index.geography, theme),
            "finder": self.search_index,
        }

    @property
    def _title(self) -> str:
        prefix = "Rehearsal: " if self.view.update.is_rehearsal else ""
        return f"{prefix}{self.view.headline}"

    def _render_fragment(self, template: str, path: str, **context: Any) -> Markup:
        content = self.layout.theme.render_page(template, path, **self._context | context)
        return Markup(content.decode())

    def _plan_page(self, template: str, path: str, payload: Payload, **context: Any) -> PendingPage:
        return self.layout.plan_page(template, path, payload, self._context | context)

    def _build_front_page(self) -> PageGroup:
        view, atlas = self.view, self._context["atlas"]
        rows = compare_count(view)
        context = {
            "comparison": rows,
            "explanation": explain_largest_gap(view, rows),
            "chamber": summarize_chamber(view),
            "charts": build_night_charts(view),
        }
        regions = {
            name: self._render_fragment(f"{name}.html", FRONT_PAGE, **context)
            for name in FRONT_PAGE_REGIONS
        }
        areas = [
            (contest.favourite.party.number, contest.rating, contest.verdict)
            for contest in (atlas.contests if atlas else ())
        ]
        parties = [
            {"colour": party.colour, "ink": party.ink, "letter": party.letter}
            for party in view.parties.values()
        ]
        payload = Payload(
            "front",
            self.layout.compute_digest(view.update.geography or ""),
            {"title": self._title, "regions": regions, "map": {"parties": parties, "areas": areas}},
        )
        return payload, [self._plan_page("live-front.html", FRONT_PAGE, payload)]

    def _build_table_page(self) -> PageGroup:
        contests = sorted(self.view.contests.values(), key=lambda contest: contest.name)
        markup = self._render_fragment("live-rows.html", AREAS_PAGE, contests=contests)
        rows = [
            (contest.favourite.party.code, contest.status, contest.is_gain, cells)
            for contest, cells in zip(contests, markup.split("</tr>"), strict=False)
        ]
        digest = self.layout.compute_digest(*(contest.name for contest in contests))
        payload = Payload("table", digest, {"rows": rows})
        return payload, [self._plan_page("live-areas.html", AREAS_PAGE, payload, contests=contests)]

    def _build_embed(self) -> PageGroup:
        regions = {"live-embed": self._render_fragment("live-embed-summary.html", EMBED_PAGE)}
        content = {"title": self._title, "regions": regions}
        payload = Payload("embed", self.layout.compute_digest(), content)
        return payload, [self._plan_page("live-embed.html", EMBED_PAGE, payload)]

    def _build_area_pages(self) -> Iterator[PageGroup]:
        view, digest = self.view, self.layout.compute_digest()
        released_numbers = {view.update.number, *view.update.history["number"].unique()}
        for index, contests in enumerate(split_into_shards(view)):
            regions = {contest.address: self._render_area(contest) for contest in contests}
            payload, pages = Payload(f"areas-{index}", digest, {"regions": regions}), []
            for path, contest in zip(regions, contests, strict=True):
                current = PageSignature.from_contest(view, contest, digest)
                stored, drift = PageSignature.read(self.layout.output_directory / path), math.inf
                if stored and stored.number in released_numbers:
                    drift = stored.measure_drift(current)
                if drift >= 1:
                    context = {"contest": contest, "signature": current.model_dump_json()}
                    page = self._plan_page("live-area.html", path, payload, **context)
                    pages.append(page._replace(drift=drift))
            yield payload, pages

    def _render_area(self, contest: LiveContestView) -> Markup:
        view = self.view
        races = build_race_views(view, contest.code) if view.run.by_country else []
        return self._render_fragment(
            "live-area-count.html",
            contest.address,
            contest=contest,
            members=list_members(view, contest),
            country={"races": races, "law": [], "candidates": []},
        )
