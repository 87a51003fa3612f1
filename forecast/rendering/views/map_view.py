"""The map's layers, for templates/map.html.

One layer is inlined in the page. The other is a script with geometry and no estimates, so the
same file serves every day.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markupsafe import Markup

from forecast.rendering.theme import Theme
from forecast.rendering.view_models import PartyView
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView

LABELS = {"hexes": "Equal size", "outlines": "Geographic"}
MAX_LABELLED_AREAS = 60
"""Up to this many areas, the map starts with outlines, and each hex shows its area's code."""
MAX_INLINE_BYTES = 90_000


type MapShape = tuple[int, Markup, tuple[int, int] | None]
"""A contest's index, its SVG elements, and the position of its favourite's letter if it has one."""


@dataclass(frozen=True)
class MapView:
    view: ForecastView
    geography: dict[str, Any]
    theme: Theme

    def __bool__(self) -> bool:
        return "hexes" in self.geography

    @cached_property
    def contests(self) -> list[ContestView]:
        return list(self.view.contests.values())

    @property
    def labels(self) -> dict[str, str]:
        return {name: label for name, label in LABELS.items() if name in self.geography}

    @cached_property
    def first(self) -> dict[str, Any]:
        """The layer that is inlined in the page."""
        paths = self.geography.get("outlines", {}).get("paths", {})
        is_small = (
            0 < len(paths) <= MAX_LABELLED_AREAS
            and sum(map(len, paths.values())) <= MAX_INLINE_BYTES
        )
        return self._build_layer("outlines" if is_small else "hexes")

    @cached_property
    def scripts(self) -> dict[str, str]:
        """The script path of each layer that is not inlined."""
        return {
            name: self.theme.add_data_script(
                f"map-{name}.js", "addDrawing", self._build_layer(name)
            )
            for name in self.labels
            if name != self.first["name"]
        }

    @cached_property
    def favourites(self) -> list[PartyView]:
        parties = {contest.favourite.party for contest in self.contests}
        return [standing.party for standing in self.view.national if standing.party in parties]

    def _build_layer(self, name: str) -> dict[str, Any]:
        geometry = self.geography[name]
        indices = {code: index for index, code in enumerate(self.view.contests)}
        backdrop, shapes = (_draw_hexes if name == "hexes" else _draw_outlines)(geometry, indices)
        parents = set(self.view.forecast.parent_contests.values())
        unmapped_names = {
            index: f"{contest.name} at large"
            if contest.at_large and contest.code not in parents
            else contest.name
            for index, contest in enumerate(self.contests)
            if contest.code not in geometry["paths"]
        }
        size, tiles = _draw_tiles(unmapped_names, *geometry["size"])
        return {"name": name, "size": size, "backdrop": backdrop, "shapes": shapes + tiles}


def _draw_hexes(geometry: dict[str, Any], indices: dict[str, int]) -> tuple[Markup, list[MapShape]]:
    path = next(iter(geometry["paths"].values()))
    backdrop = Markup('<defs><path id="hex" d="{}"/></defs><path class="unmodelled" d="{}"/>')
    has_code_labels = len(geometry["paths"]) <= MAX_LABELLED_AREAS
    shapes: list[MapShape] = []
    for code, (x, y) in geometry["centres"].items():
        marks, letter_offset = Markup("<use href=#hex x={} y={} />").format(x, y), 7
        if has_code_labels and len(code) <= 4:
            marks += Markup('<text class="code" x={} y={}>{}</text>').format(x, y - 1, code)
            letter_offset = 12
        shapes.append((indices[code], marks, (x, y + letter_offset)))
    return backdrop.format(path[path.index("m") :], geometry.get("unmodelled", "")), shapes


def _draw_outlines(
    geometry: dict[str, Any], indices: dict[str, int]
) -> tuple[Markup, list[MapShape]]:
    markers = geometry.get("markers", {})
    shapes: list[MapShape] = []
    for code in sorted(geometry["paths"], key=lambda code: code in markers):
        marks = Markup('<path d="{}"/>').format(geometry["paths"][code])
        if code in markers:
            marks += Markup("<circle cx={} cy={} r={} />").format(*markers[code])
        shapes.append((indices[code], marks, None))
    return Markup(), shapes


def _draw_tiles(
    names: dict[int, str], width: int, height: int
) -> tuple[tuple[int, int], list[MapShape]]:
    """Draw a labelled square under the map for each of `names`. Return the new size and the shapes."""
    if not names:
        return (width, height), []
    side = round(max(width, height * 0.7) / 12)
    cell_width = round(side * (1.6 + 0.25 * max(map(len, names.values()))))
    width, row_height = max(width, cell_width), round(1.3 * side)
    tile = Markup(
        '<rect x={} y={} width={side} height={side} /><text class="name" x={} y={} font-size={}>{}</text>'
    )
    shapes: list[MapShape] = []
    for position, (index, name) in enumerate(names.items()):
        row_index, column_index = divmod(position, width // cell_width)
        x, y = column_index * cell_width, height + side // 2 + row_index * row_height
        marks = tile.format(
            x, y, x + row_height, y + side * 2 // 3, side * 9 // 20, name, side=side
        )
        shapes.append((index, marks, None))
    return (width, y + row_height), shapes
