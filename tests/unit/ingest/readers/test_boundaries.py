"""Outlines, their adjacency, and the spatial statistics of an adjacency matrix."""

import geopandas as gpd
import numpy as np
import pytest
from shapely import box

from forecast.config import TableSource
from forecast.ingest.readers.boundaries import compute_adjacency, load_adjacency, read_boundaries
from forecast.models.survey.spatial import build_spatial_basis, compute_morans_i

SHAPES = [
    box(0, 0, 1, 1),
    box(1.002, 0, 2, 1),
    box(2, 0, 3, 1),
    box(4, 0, 5, 1),
    box(20, 0, 21, 1),
    box(21, 0, 22, 1),
]


@pytest.fixture(scope="module")
def adjacency():
    return compute_adjacency(gpd.GeoSeries(SHAPES))


def test_adjacency_bridges_slivers_and_joins_island_to_nearest_area(adjacency):
    assert adjacency.tolil().rows.tolist() == [[1], [0, 2], [1, 3], [2], [5], [4]]


def test_spatial_basis_reproduces_autoregressive_covariance(adjacency):
    adjacent, centre = adjacency.toarray(), np.eye(6) - 1 / 6
    values, vectors = np.linalg.eigh(np.diag(adjacent.sum(axis=1) + 0.05) - adjacent)
    smoothest = centre @ (vectors / values)[:, :5] @ vectors[:, :5].T @ centre
    basis = build_spatial_basis(adjacency, rank=5)
    assert basis @ basis.T == pytest.approx(smoothest / smoothest.diagonal().mean())


def test_morans_i_matches_manual_calculation(adjacency):
    # Centred values -1.5, -0.5, 0.5, 1.5 on a path: (4 / 6) * 2 * 1.25 / 5
    assert compute_morans_i(np.array([1, 2, 3, 4, np.nan, np.nan]), adjacency) == pytest.approx(
        1 / 3
    )


def test_adjacency_cache_is_invalidated_by_recode(tmp_path):
    file, areas = tmp_path / "row.geojson", ["a", "b", "c"]
    squares = [box(x, 0, x + 1, 1) for x in range(3)]
    gpd.GeoDataFrame({"area": areas}, geometry=squares, crs=3857).to_file(file)

    def list_neighbours(**settings):
        return (
            load_adjacency(TableSource(path=file, **settings), areas, tmp_path)
            .tolil()
            .rows.tolist()
        )

    assert list_neighbours() == [[1], [0, 2], [1]]
    assert list_neighbours(recode={"Area": {"a": "b", "b": "a"}}) == [[1, 2], [0], [0]]


@pytest.mark.parametrize("as_index", [False, True])
def test_geoparquet_is_read_with_area_as_column_or_index(tmp_path, as_index):
    shapes = gpd.GeoDataFrame({"area": ["a", "b"]}, geometry=[box(0, 0, 1, 1), box(1, 0, 3, 1)])
    (shapes.set_index("area") if as_index else shapes).to_parquet(tmp_path / "b.parquet")
    assert list(read_boundaries(TableSource(path=tmp_path / "b.parquet"), ["b", "a"]).area) == [
        2,
        1,
    ]
