"""Read area outlines, and compute their adjacency and overlap."""

import io
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from scipy import sparse

from forecast.config import TableSource
from forecast.domain import METHOD_VERSION
from forecast.errors import InputError
from forecast.ingest.formats.distinct_values import get_column_rule
from forecast.ingest.readers.source_files import hash_source_content
from forecast.runtime import compute_hash, normalize_label, write_atomically

SLIVER_FRACTION = 0.01
"""Gaps and overlaps below this fraction of an outline's size are digitising errors."""
EQUAL_AREA_CRS = "EPSG:6933"


def read_boundaries(source: TableSource, areas: list[str]) -> gpd.GeoSeries:
    """Return one valid outline for each code in `areas`, in that order. Others are ignored."""
    outlines = read_outlines(source).reindex([*map(normalize_label, areas)]).set_axis(areas)
    if (missing := outlines.index[outlines.isna()]).size:
        name = source.columns.get("area", "area")
        raise InputError(f"{source.path}, property {name!r}: no outline for {missing[0]!r}.")
    return outlines


def read_outlines(source: TableSource) -> gpd.GeoSeries:
    """Return one valid outline for each area in the file, indexed by its normalised code."""
    if not source.path.exists():
        raise InputError(f"{source.path}: no such file.")
    try:
        shapes = _read_shapes(source)
    except RuntimeError, ValueError:
        raise InputError(f"{source.path}: not a boundary file that geopandas can read.") from None
    if not isinstance(shapes, gpd.GeoDataFrame):
        raise InputError(f"{source.path}: the file holds no outlines.")
    name = source.columns.get("area", "area")
    columns = [column for column in shapes if normalize_label(column) == normalize_label(name)]
    if not columns:
        raise InputError(f"{source.path}: no property {name!r}; name it in columns.area.")
    geometry = shapes.geometry.make_valid(method="structure", keep_collapsed=False)
    rule = get_column_rule("area", source.recode) or {}
    recodes = {normalize_label(old): new for old, new in rule.items()}
    codes = shapes[columns[0]].map(str)
    keys = codes.map(lambda code: normalize_label(recodes.get(normalize_label(code), code)))
    merged = gpd.GeoDataFrame({"key": keys}, geometry=geometry).dissolve("key").geometry
    return merged[~(shapely.is_missing(merged.array) | merged.is_empty)]


def _read_shapes(source: TableSource) -> gpd.GeoDataFrame:
    if source.path.suffix.lower() in (".parquet", ".geoparquet"):
        shapes = gpd.read_parquet(source.path)
        return shapes.reset_index(drop=shapes.index.name in shapes.columns)
    return gpd.read_file(source.path, encoding=source.encoding)


def compute_adjacency(outlines: gpd.GeoSeries) -> sparse.csr_array:
    """Return a symmetric 0/1 matrix. Slivers are bridged, and an island adjoins its nearest area."""
    from libpysal.graph import Graph  # slow to import, and the result is cached

    shapes = gpd.GeoSeries(outlines.to_numpy())
    tolerances = SLIVER_FRACTION * np.sqrt(shapes.area.to_numpy())
    buffered = shapes.simplify(tolerances / 2).buffer(tolerances, quad_segs=1)
    adjacency = sparse.lil_array(Graph.build_fuzzy_contiguity(buffered).sparse)
    if len(shapes) > 1:
        islands = np.flatnonzero(adjacency.sum(axis=1) == 0)
        island_indices, nearest_indices = shapely.STRtree(buffered.array).query_nearest(
            buffered.array[islands], exclusive=True, all_matches=False
        )
        adjacency[islands[island_indices], nearest_indices] = 1
    return sparse.csr_array((adjacency + adjacency.T) > 0, dtype=float)


def compute_overlap_areas(sources: gpd.GeoSeries, targets: gpd.GeoSeries) -> sparse.csr_array:
    """Return the area of each intersection, shape (sources, targets). Slivers are omitted."""
    if sources.crs and targets.crs:
        sources, targets = (each.to_crs(EQUAL_AREA_CRS).make_valid() for each in (sources, targets))
    rows, columns = targets.sindex.query(sources, predicate="intersects")
    pairs = sources.array[rows], targets.array[columns]
    overlaps = shapely.area(shapely.intersection(*pairs))
    mask = overlaps > SLIVER_FRACTION * np.minimum(*map(shapely.area, pairs))
    return sparse.csr_array(
        (overlaps[mask], (rows[mask], columns[mask])), shape=(len(sources), len(targets))
    )


def hash_boundaries(source: TableSource, areas: list[str]) -> str:
    """Hash the source's settings, `areas`, and all files with its stem, such as a shapefile's parts."""
    paths = sorted(path for path in source.path.parent.glob("*") if path.stem == source.path.stem)
    return compute_hash(*filter(Path.is_file, paths), hash_source_content(source), *areas)


def load_adjacency(
    source: TableSource | None, areas: list[str], cache_directory: Path
) -> sparse.csr_array | None:
    """Return the cached (areas, areas) adjacency matrix, or None if there are no boundaries."""
    if source is None:
        return None
    key = compute_hash(METHOD_VERSION, hash_boundaries(source, areas))
    file = cache_directory / f"neighbours-{key}.npz"
    if not file.exists():
        sparse.save_npz(buffer := io.BytesIO(), compute_adjacency(read_boundaries(source, areas)))
        write_atomically(file, buffer.getvalue())
    return sparse.csr_array(sparse.load_npz(file))
