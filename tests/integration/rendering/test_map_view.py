"""The markup of the map."""

import re
from dataclasses import replace

import numpy as np

from forecast.rendering.maps.map_data import build_hex_map
from forecast.rendering.theme import Theme
from forecast.rendering.views.map_view import MapView
from tests.support.pages import (
    create_view,
    render_template,
)


def render_map(project, mapped, at_large=(), markers=None, **context):
    """Return the map's HTML and theme, with a copy of one contest for each code."""
    view, theme = create_view(project), Theme(project.config)
    model = replace(view.contests["A001"], name="Middleton and Easterby")
    view.contests = {
        code: replace(model, code=code, at_large=code in at_large) for code in [*mapped, *at_large]
    }
    grid = np.column_stack(np.divmod(np.arange(len(mapped)), 30))
    outlines = {"size": [2000, 2000], "paths": dict.fromkeys(mapped, "M0 0l" + "10 10 " * 25)}
    geography = {
        "hexes": build_hex_map(mapped, grid),
        "outlines": outlines | ({"markers": markers} if markers else {}),
    }
    context["atlas"] = MapView(view, geography, theme)
    return render_template(view, "map.html", theme=theme, **context), theme


def test_map_of_632_areas_is_under_130_kilobytes(completed_project):
    html, theme = render_map(completed_project, [f"E{14_000_000 + i}" for i in range(632)])
    assert html.count("<title>") == 632
    assert len(html.encode()) + len(theme.files[theme.assets["map.js"]]) < 130_000


def test_markers_are_drawn_last_and_at_large_contests_get_tiles(completed_project):
    html, _ = render_map(completed_project, ["a", "b"], at_large=["c"], markers={"a": [5, 5, 30]})
    assert re.findall(r'href="areas/(\w)\.html"', html) == ["b", "a", "c"]
    assert html.count("<circle") == html.count("<rect") == html.count("Easterby at large") == 1


def test_legend_lists_only_favourites_unless_the_page_repaints(completed_project):
    def count_legend_entries(**context):
        return render_map(completed_project, ["a"], **context)[0].count('class="key" style')

    assert (count_legend_entries(), count_legend_entries(repaints=True)) == (
        1,
        len(completed_project.config.parties),
    )
