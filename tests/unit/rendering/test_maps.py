"""Outline projection, hex layout and HexJSON parsing."""

import json

import geopandas as gpd
import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist
from shapely import MultiPolygon, box

from forecast.errors import InputError
from forecast.rendering.maps.hex_layout import _assign_cells, compute_hex_layout
from forecast.rendering.maps.hexjson import read_hexes
from forecast.rendering.maps.outline_projection import (
    arrange_outlines,
    compute_markers,
    format_svg_path,
)


def test_distant_areas_are_moved_to_insets():
    shapes = {
        f"{x},{y}": box(x, y, x + 5, y + 5) for x in range(-120, -70, 5) for y in range(25, 50, 5)
    }
    shapes["north"] = MultiPolygon([box(-170, 55, -140, 70), box(172, 52, 179.9, 53)])
    shapes["island"] = box(-158, 20, -156, 22)
    page = arrange_outlines(gpd.GeoSeries(shapes, crs=4326))
    mainland = page.drop(["north", "island"])
    assert np.ptp(mainland.total_bounds[[0, 2]]) > 950
    assert not page[["north", "island"]].intersects(mainland.union_all()).any()
    assert page["-120,45"].centroid.y < page["-120,25"].centroid.y


def test_hex_layout_preserves_adjacency_and_direction():
    rng = np.random.default_rng(0)
    centres = np.vstack([rng.uniform(0, 100, (150, 2)), rng.normal(50, 2, (60, 2))])
    cells = shapely.voronoi_polygons(shapely.multipoints(centres), ordered=True)
    shapes = shapely.intersection(shapely.get_parts(cells), box(0, 0, 100, 100))
    hexes = compute_hex_layout(shapes)
    assert pdist(hexes).min() > 0.999
    assert min(np.corrcoef(hexes[:, axis], centres[:, axis])[0, 1] for axis in (0, 1)) > 0.9
    one, other = shapely.STRtree(shapes).query(shapes, "touches")
    actual, mapped = (
        (points[other] - points[one]) @ [1, 1j]
        for points in (shapely.get_coordinates(shapely.centroid(shapes)), hexes)
    )
    is_misdirected, adjacent = (
        np.abs(np.angle(mapped / actual, deg=True)) > 45,
        np.abs(mapped) < 1.01,
    )
    assert is_misdirected.mean() < 0.125 and adjacent.mean() > 0.6


@pytest.mark.parametrize("count", [1, 2, 3, 6])
@pytest.mark.parametrize("gap", [0, 5])
def test_hex_layout_preserves_the_order_of_a_row(count, gap):
    hexes = compute_hex_layout(
        np.array([box(x * (1 + gap), 0, x * (1 + gap) + 1, 1) for x in range(count)])
    )
    assert hexes.shape == (count, 2) and (np.diff(hexes[:, 0]) > 0).all()


def test_marker_is_added_for_an_isolated_small_area_only():
    shapes = {f"large {x}": box(x, 0, x + 20, 60) for x in range(0, 1000, 20)}
    shapes |= {f"ward {x}": box(x, 60, x + 5, 90) for x in range(0, 30, 5)}
    shapes["old town"] = box(30, 60, 35, 65)
    shapes["speck"] = box(600, 700, 603.2, 703.2)
    assert compute_markers(gpd.GeoSeries(shapes)) == {"speck": [1203, 1403, 35]}
    assert "6.4" in format_svg_path(shapes["speck"])


@pytest.mark.parametrize(
    ("layout", "touching"),
    [("odd-r", (0, 1)), ("even-r", (1, 1)), ("odd-q", (1, 0)), ("even-q", (1, 1))],
)
def test_hexjson_layouts_give_adjacent_centres(tmp_path, layout, touching):
    hexes = {
        "a": {"q": 0, "r": 0},
        "b": dict(zip("qr", touching, strict=True)),
        "c": {"q": 5, "r": 5, "n": "Far Isle"},
    }
    (tmp_path / "h").write_text(json.dumps({"layout": layout, "hexes": hexes}))
    centres, _, names = read_hexes(tmp_path / "h", ["a", "b"])
    assert (pdist(centres)[0], len(centres)) == (pytest.approx(1), 3)
    assert names == ["Far Isle"]
    with pytest.raises(InputError, match="no hex for the area 'd'"):
        read_hexes(tmp_path / "h", ["d"])


@pytest.mark.parametrize("crs", [None, 3857])
def test_projection_is_independent_of_the_input_crs(crs):
    shapes = {f"{x}": box(x, 30, x + 10, 45) for x in range(-120, -70, 10)}
    shapes["north"] = MultiPolygon([box(-170, 55, -140, 70), box(172, 52, 179.9, 53)])
    degrees = gpd.GeoSeries(shapes, crs=4326)
    page = arrange_outlines(degrees.to_crs(crs) if crs else gpd.GeoSeries(shapes))
    assert page.bounds.to_numpy() == pytest.approx(
        arrange_outlines(degrees).bounds.to_numpy(), abs=0.5
    )
    assert page["north"].area > 0.1 * page["-120"].area


def test_crowded_points_get_distinct_cells():
    points = np.random.default_rng(0).normal(0, 1, (400, 2)) @ [1, 1j]
    cells = _assign_cells(points)
    assert len(np.unique(cells, axis=0)) == 400
    assert np.corrcoef(points.imag, cells[:, 1])[0, 1] > 0.9
