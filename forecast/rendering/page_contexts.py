"""The template variables of the pages that show one forecast."""

from collections.abc import Callable
from typing import Any

from forecast.rendering.downloads.data_files import DataFiles
from forecast.rendering.theme import Theme
from forecast.rendering.urls import AREAS_PAGE
from forecast.rendering.views.attribution_view import AttributionView
from forecast.rendering.views.country_view import (
    build_area_poll_tables,
    build_country_context,
    describe_leading_lists,
)
from forecast.rendering.views.embed_view import build_embed_context
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.group_breakdowns import build_groups_context
from forecast.rendering.views.history_view import HistoryView
from forecast.rendering.views.map_view import MapView
from forecast.rendering.views.method_view import build_method_context
from forecast.rendering.views.runoff_rows import build_runoff_rows
from forecast.rendering.views.script_data import (
    build_coalition_data,
    build_recount_data,
    build_sliders,
)
from forecast.rendering.views.search_index import SearchIndex

type TemplateContext = dict[str, Any]
type Pages = dict[str, tuple[str, TemplateContext]]
"""By path: the template's name, and its variables in addition to the common ones."""


def build_common_context(view: ForecastView) -> TemplateContext:
    """Build the variables of every page.

    Publishers copy the bundled templates, so the names of template variables and of their
    attributes are a public interface. In `run`, `polls` and `error` are mappings.
    """
    run, data_files = view.run, DataFiles(view)
    return {
        "view": view,
        "run": run.model_copy(update={"polls": dict(run.polls), "error": dict(run.error)}),
        "wording": view.wording,
        "nouns": view.wording.nouns,
        "messages": view.wording.messages,
        "headline": view.headline,
        "summary": view.summary,
        "sections": view.wording.navigation,
        "downloads": data_files.descriptions,
        "data_files": data_files,
        "embed": build_embed_context(view),
    }


def build_geography_context(
    view: ForecastView, geography: dict[str, Any], theme: Theme
) -> TemplateContext:
    """Build the map, the search and the recount script, which only the latest pages have."""
    has_recount = "what-if.html" in view.wording.navigation
    return {
        "geography": geography,
        "atlas": MapView(view, geography, theme),
        "finder": SearchIndex(view, geography, theme),
        "recount": has_recount
        and theme.add_data_script("simulations.js", "whatIf", build_recount_data(view)),
    }


def build_section_pages(view: ForecastView, theme: Theme) -> Pages:
    """Build the area table and the pages in the navigation, except the front page and archive."""
    builders: dict[str, Callable[[], TemplateContext]] = {
        AREAS_PAGE: dict,
        "groups.html": lambda: build_groups_context(view),
        "polls.html": lambda: {"country": build_country_context(view, _get_country_code(view))},
        "what-if.html": lambda: {"sliders": build_sliders(view), "repaints": True},
        "coalitions.html": lambda: {
            "data": theme.add_data_script(
                "simulations.js", "coalitions", build_coalition_data(view)
            )
        },
        "method.html": lambda: build_method_context(view),
        "downloads.html": dict,
    }
    paths = [AREAS_PAGE, *view.wording.navigation]
    return {path: (path, builders[path]()) for path in paths if path in builders}


def build_area_pages(view: ForecastView, history: HistoryView, geography: dict[str, Any]) -> Pages:
    """Return the template and context of each contest's page, by its path."""
    neighbours = geography.get("neighbours", {}) | view.run.at_large
    attribution = AttributionView(view)
    poll_tables = build_area_poll_tables(view, _get_country_code(view))
    runoff_rows = build_runoff_rows(view.forecast, view.parties)
    countries = {code: build_country_context(view, code) for code in view.forecast.countries}
    return {
        contest.address: (
            "area.html",
            {
                "contest": contest,
                "call": view.format_call(contest),
                "country": countries.get(code),
                "lists_ahead": describe_leading_lists(view, code),
                "area_polls": poll_tables.get(code),
                "runoff_rows": runoff_rows.get(code),
                "why": attribution.build_contest_table(contest),
                "trend": history.build_area_chart(contest),
                "neighbours": [view.contests[other] for other in neighbours.get(code, [])],
            },
        )
        for code, contest in view.contests.items()
    }


def _get_country_code(view: ForecastView) -> str:
    """Return the value of the `country` columns in a national election."""
    return next(iter(view.run.law), "")
