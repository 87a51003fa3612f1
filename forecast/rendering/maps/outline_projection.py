"""Project area outlines to SVG coordinates, with distant areas in insets."""

import geopandas as gpd
import numpy as np
import shapely
from scipy import sparse, spatial
from scipy.sparse import csgraph

WIDTH = 1_000
CLUSTER_DISTANCE = 0.06
MAX_EXTENT_GROWTH = 1.3
INSET_SIZE = 0.24
WGS84 = "EPSG:4326"
MIN_VIEWPORT = (288, 448)
"""The map's size on a small phone. This and the next two constants are in pixels."""
MIN_VISIBLE_SIZE, MARKER_RADIUS = 4, 5


def arrange_outlines(outlines: gpd.GeoSeries) -> gpd.GeoSeries:
    """Return equal-area outlines in page units, with y downward and the longer side WIDTH."""
    shapes = _project_outlines(outlines)
    parts = shapes.explode(index_parts=False)
    cluster = _label_clusters(parts, CLUSTER_DISTANCE * _measure_core_size(shapes))
    by_size = np.argsort(parts.area.to_numpy(), kind="stable")
    cluster_by_code = dict(zip(parts.index[by_size], cluster[by_size], strict=True))
    area_clusters = np.array([cluster_by_code[code] for code in shapes.index])
    main_clusters = _select_main_clusters(parts, cluster, int(np.bincount(area_clusters).argmax()))
    is_main = np.isin(area_clusters, main_clusters)
    main_parts = parts[np.isin(cluster, main_clusters) & parts.index.isin(shapes.index[is_main])]
    panels = [gpd.GeoDataFrame(geometry=main_parts).dissolve(level=0).geometry]
    left, bottom, right, top = panels[0].total_bounds
    inset_size, x, y = INSET_SIZE * (right - left), left, bottom
    for inset_cluster in sorted(
        set(area_clusters[~is_main]), key=lambda c: shapes[area_clusters == c].total_bounds[0]
    ):
        inset = _project_outlines(outlines[area_clusters == inset_cluster])
        size = np.ptp(inset.total_bounds.reshape(2, 2), axis=0)
        scale = np.clip(1, inset_size / 6 / size.max(), inset_size / size.max())
        x, y = (left, y - inset_size) if x + size[0] * scale > right else (x, y)
        corner = inset.total_bounds[[0, 3]] * scale
        inset = inset.affine_transform([scale, 0, 0, scale, x - corner[0], y - corner[1]])
        raised = inset.translate(0, size[1] * scale * 0.8)
        is_clear = not panels[0].intersects(shapely.box(*raised.total_bounds)).any()
        panels.append(raised if is_clear else inset)
        x += size[0] * scale + inset_size / 8
    combined = gpd.GeoSeries({code: shape for part in panels for code, shape in part.items()})
    left, bottom, right, top = combined.total_bounds
    scale = WIDTH / max(right - left, top - bottom)
    return combined.affine_transform([scale, 0, 0, -scale, -left * scale, top * scale])[
        shapes.index
    ]


def format_svg_path(shape: shapely.Geometry) -> str:
    """Encode `shape` as relative moves in half units, omitting tiny parts other than the largest.

    A small area gets one decimal, as it is viewed zoomed in.
    """
    digits = int(shape.area < 200)
    parts = sorted(shapely.get_parts(shape), key=lambda part: -part.area)
    commands = []
    for part in [parts[0], *(part for part in parts[1:] if part.area > 3)]:
        for ring in shapely.get_rings(part.simplify(min(0.7, np.sqrt(part.area) / 15))):
            points = (2 * shapely.get_coordinates(ring)[:-1]).round(digits)
            steps = " ".join(f"{dx:g} {dy:g}" for dx, dy in np.diff(points, axis=0) if dx or dy)
            commands.append(f"M{points[0, 0]:g} {points[0, 1]:g}{'l' if steps else ''}{steps}z")
    return "".join(commands).replace(" -", "-")


def compute_markers(shapes: gpd.GeoSeries) -> dict[str, list[int]]:
    """Return a circle's x, y and radius, in half units, for each area that is too small to see.

    Areas of typical size, and clusters that are visible together, get none: circles would hide them.
    """
    pixel = (shapes.total_bounds[2:] / MIN_VIEWPORT).max()
    visible, max_area = (MIN_VISIBLE_SIZE * pixel) ** 2, shapes.area.median() / 10
    small = shapes[shapes.area < visible]
    points, sizes = (
        shapely.get_coordinates(small.representative_point().array),
        small.area.to_numpy(),
    )
    neighbourhoods = spatial.KDTree(points).query_ball_point(points, 3 * MARKER_RADIUS * pixel)
    return {
        code: [round(2 * value) for value in (*point, MARKER_RADIUS * pixel)]
        for code, point, size, neighbourhood in zip(
            small.index, points, sizes, neighbourhoods, strict=True
        )
        if size < max_area and sizes[neighbourhood].sum() < visible
    }


def _project_outlines(outlines: gpd.GeoSeries) -> gpd.GeoSeries:
    """Apply Lambert's azimuthal equal-area projection, centred on the median area.

    Outlines with no CRS are read as degrees if their bounds allow it, and are otherwise unchanged.
    """
    if outlines.crs is not None and outlines.crs.is_projected:
        outlines = outlines.to_crs(outlines.crs.geodetic_crs)
    outlines = outlines.set_crs(outlines.crs or WGS84)
    if outlines.crs.is_geographic and (np.abs(outlines.total_bounds) <= [360, 90] * 2).all():
        points = outlines.representative_point()
        lon, lat = np.sort(points.x)[len(points) // 2], np.median(points.y)
        outlines = outlines.to_crs(f"+proj=laea +lon_0={lon} +lat_0={lat}")
    valid = outlines.make_valid(method="structure", keep_collapsed=False)
    return gpd.GeoSeries(valid.to_numpy(), outlines.index)


def _measure_core_size(shapes: gpd.GeoSeries) -> float:
    points = shapely.get_coordinates(shapes.centroid.array)
    spread = np.hypot(*np.ptp(np.quantile(points, [0.05, 0.95], axis=0), axis=0))
    return float(max(spread, np.sqrt(shapes.area.median())))


def _label_clusters(parts: gpd.GeoSeries, distance: float) -> np.ndarray:
    hulls = parts.convex_hull.to_numpy()
    pairs = shapely.STRtree(hulls).query(hulls, predicate="dwithin", distance=distance)
    links = sparse.coo_array((np.ones(pairs.shape[1]), pairs), shape=(len(parts), len(parts)))
    return csgraph.connected_components(links, directed=False)[1]


def _select_main_clusters(parts: gpd.GeoSeries, cluster: np.ndarray, main: int) -> list[int]:
    """Select `main`, and each cluster that enlarges its extent by at most MAX_EXTENT_GROWTH."""

    def measure_extent(clusters: list[int]) -> float:
        return shapely.box(*parts[np.isin(cluster, clusters)].total_bounds).area

    return [
        c
        for c in np.unique(cluster)
        if measure_extent([main, c]) <= MAX_EXTENT_GROWTH * measure_extent([main])
    ]
