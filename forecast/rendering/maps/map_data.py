"""Build and store the site's geography: outlines, hexes, neighbours and the place-name lookup."""

import json
from typing import Any

import numpy as np
from scipy import sparse

from forecast.config import TableSource, TableSources
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.boundaries import hash_boundaries, read_boundaries
from forecast.ingest.readers.source_files import hash_source_content
from forecast.rendering.maps.hex_layout import compute_hex_layout
from forecast.rendering.maps.hexjson import read_hexes
from forecast.rendering.maps.outline_projection import (
    arrange_outlines,
    compute_markers,
    format_svg_path,
)
from forecast.runtime import PACKAGE_DIRECTORY, compute_hash
from forecast.storage import Workspace

HEX_SIZE = 40


def store_geography(
    tables: TableSources,
    areas: list[str],
    neighbours: sparse.csr_array | None,
    workspace: Workspace,
) -> str:
    """Store the geography of `areas` unless it is stored already, and return its content key.

    `neighbours` is the adjacency matrix, shape (areas, areas).
    """
    boundaries_hash = hash_boundaries(tables.boundaries, areas) if tables.boundaries else ""
    settings_hash = hash_source_content([tables.hexes, tables.places, areas])
    key = compute_hash(
        *sorted((PACKAGE_DIRECTORY / "rendering/maps").glob("*.py")), boundaries_hash, settings_hash
    )
    if not workspace.get_geography_path(key).exists():
        content = _build_maps(tables, areas)
        if neighbours is not None:
            rows = zip(areas, neighbours.tolil().rows, strict=True)
            content["neighbours"] = {code: [areas[i] for i in row] for code, row in rows}
        if tables.places:
            content["places"] = read_places(tables.places, areas)
        workspace.add_geography(key, json.dumps(content, separators=(",", ":")).encode())
    return key


def read_places(source: TableSource, areas: list[str]) -> list[tuple[str, str]]:
    """Read `tables.places` as pairs of a place name and an area code."""
    table = Table(source, ["place", "area"])
    codes = np.array(areas, object)[table.read_codes("area", areas, "one of the areas")]
    return list(zip(table.read_text("place"), codes, strict=True))


def _build_maps(tables: TableSources, areas: list[str]) -> dict[str, Any]:
    maps: dict[str, Any] = {}
    if tables.boundaries:
        shapes = arrange_outlines(read_boundaries(tables.boundaries, areas))
        maps["outlines"] = {
            "size": np.ceil(2 * shapes.total_bounds[2:]).astype(int).tolist(),
            "paths": {code: format_svg_path(shape) for code, shape in shapes.items()},
            "markers": compute_markers(shapes),
        }
        if not tables.hexes:
            maps["hexes"] = build_hex_map(areas, compute_hex_layout(shapes.to_numpy()))
    if tables.hexes:
        centres, is_pointy_top, names = read_hexes(tables.hexes.path, areas)
        maps |= {"hexes": build_hex_map(areas, centres, is_pointy_top), "unmodelled_names": names}
    return maps


def build_hex_map(
    areas: list[str], centres: np.ndarray, is_pointy_top: bool = True
) -> dict[str, Any]:
    """Draw a hex at each of `centres`, shape (hexes, 2). Those after `areas` are unmodelled."""
    points = (HEX_SIZE * (centres - centres.min(axis=0) + 0.6)).round().astype(int).tolist()
    shape = (
        "m0-23l20 11.5v23l-20 11.5-20-11.5v-23z"
        if is_pointy_top
        else "m-23 0l11.5 20h23l11.5-20-11.5-20h-23z"
    )
    paths = [f"M{x} {y}{shape}" for x, y in points]
    return {
        "size": (np.max(points, axis=0) + round(0.6 * HEX_SIZE)).tolist(),
        "paths": dict(zip(areas, paths, strict=False)),
        "centres": dict(zip(areas, points, strict=False)),
        "unmodelled": "".join(paths[len(areas) :]),
    }
