"""Build view models and render templates directly, without a whole site."""

import html
import re
from dataclasses import replace

from forecast.domain import Forecast
from forecast.rendering.page_contexts import build_common_context
from forecast.rendering.theme import Theme
from forecast.rendering.view_models import PartyView, Standing
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.search_index import SearchIndex
from forecast.rendering.wording.rating_scales import BY_CHANCE
from forecast.runtime import write_atomically

PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Test</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="{root}{styles}">
<script src="{root}{state}" defer></script><main><h1>Test</h1>{content}</main></html>"""
VISIBLE_ROWS = "#areas tbody tr:visible"
ARCHIVED_AREAS_PAGE = "2031-05-01/areas.html"


def create_view(project, names=(), config=None, record=None, tables=None):
    """View the latest forecast of `project`, with its first contests renamed to `names`.

    `config`, `record` and `tables` are dicts that replace fields or tables.
    """
    forecast = project.forecast()
    forecast = Forecast(
        forecast.record.model_copy(update=record),
        {**forecast.tables, **tables} if tables else forecast.tables,
    )
    view = ForecastView(project.config.model_copy(update=config), forecast)
    for name, code in zip(names, list(view.contests), strict=False):
        view.contests[code] = replace(view.contests[code], name=name)
    return view


def create_contest(*rows):
    """Each row is a party's (share, chance, can_win). The first party is the holder."""
    standings = [
        Standing(
            PartyView(code, code, "#000000", index), share, 0, 100, chance, None, can_win=can_win
        )
        for index, (code, (share, chance, can_win)) in enumerate(zip("abcde", rows, strict=False))
    ]
    return ContestView(
        "x", "X", "", 1, False, None, standings, [], standings[0].party, True, BY_CHANCE
    )


def render_template(view, template, path="index.html", theme=None, **context):
    context = build_common_context(view) | {"folder": "", "previewing": False} | context
    return (theme or Theme(view.config)).render_page(template, path, **context).decode()


def extract_text(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def read_page_text(path):
    return extract_text(path.read_text())


def write_fragment_site(view, directory, **geography):
    """Write the search box and the area table on otherwise empty pages, and return `directory`."""
    theme = Theme(view.config)
    latest = {"finder": SearchIndex(view, geography, theme)}
    pages = {
        "index.html": ("search.html", latest),
        "areas.html": ("area-table.html", latest),
        ARCHIVED_AREAS_PAGE: ("area-table.html", {"archived": True}),
    }
    for path, (template, context) in pages.items():
        page = PAGE.format(
            root="../" * path.count("/"),
            styles=theme.assets["site.css"],
            state=theme.assets["state.js"],
            content=render_template(view, template, path, theme, **context),
        )
        write_atomically(directory / path, page.encode())
    for path, content in theme.files.items():
        write_atomically(directory / path, content)
    return directory
