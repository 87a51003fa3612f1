"""What the result adds to the undated pages, and which of them it replaces."""

from dataclasses import dataclass, replace
from typing import Any

from forecast.rendering.charts.share_image import render_result_image
from forecast.rendering.downloads.result_file import ResultFile
from forecast.rendering.page_contexts import Pages, TemplateContext, build_common_context
from forecast.rendering.theme import Theme
from forecast.rendering.urls import AREAS_PAGE, EMBED_PAGE, FRONT_PAGE, RESULT_DATA, RESULT_PAGE
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.map_view import MapView
from forecast.rendering.views.result_contests import apply_outcomes
from forecast.rendering.views.result_view import ResultView
from forecast.rendering.views.search_index import ResultSearchIndex


@dataclass(frozen=True)
class ResultSite:
    context: TemplateContext
    """Variables for every undated page. They replace those of the same name."""
    pages: Pages
    files: dict[str, bytes]


def build_result_site(
    result: ResultView, view: ForecastView, geography: dict[str, Any], theme: Theme
) -> ResultSite:
    """Build the result's part of a site of daily forecasts, of which `view` is the latest."""
    result_file, decided = ResultFile(result), apply_outcomes(view, result.outcomes)
    context = {
        "result": result,
        # A publisher's copy of these macros may assume that there is a final forecast.
        "result_macros": "result-macros.html" if result.final else "default/result-macros.html",
        "result_file": result_file,
        "decided": decided,
        "result_nouns": replace(view.wording.nouns, product="Result"),
        "result_atlas": MapView(decided, geography, theme),
        "finder": ResultSearchIndex(decided, geography, theme),
        "share_text": result.share_text,
    }
    if result.view.config.site.address:  # without it, no page refers to an image
        context["share_image"] = theme.add_asset("result.png", render_result_image(result))
    pages: Pages = {RESULT_PAGE: (RESULT_PAGE, {}), EMBED_PAGE: ("result-embed.html", {})}
    return ResultSite(context, pages, {RESULT_DATA: result_file.render()})


def build_live_result_site(
    result: ResultView, geography: dict[str, Any], theme: Theme
) -> ResultSite:
    """Build the pages that replace the live ones. They need no daily release."""
    site, contests = build_result_site(result, result.view, geography, theme), result.view.contests
    common = build_common_context(result.view)
    names = ("view", "run", "wording", "nouns", "messages")
    pages: Pages = {
        FRONT_PAGE: ("result-live.html", {}),
        RESULT_PAGE: ("result-live.html", {}),
        AREAS_PAGE: ("result-live-areas.html", {}),
    }
    neighbours = geography.get("neighbours", {}) | result.view.run.at_large
    for code, contest in contests.items():
        nearby = [contests[other] for other in neighbours.get(code, [])]
        pages[contest.address] = "result-live-area.html", {"contest": contest, "neighbours": nearby}
    context = {name: common[name] for name in names} | site.context
    return ResultSite(context, site.pages | pages, site.files)
