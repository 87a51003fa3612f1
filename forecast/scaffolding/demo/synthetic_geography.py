"""Generate a map: an island with a few towns, partitioned into Voronoi cells of similar population."""

from itertools import product

import geopandas as gpd
import numpy as np
import shapely

NAME_PREFIXES = (
    "Ald Bram Cald Dun Elm Farn Glen Hart Ives Kel Lang Mar Nor Oak Pen Ravens Stan Thorn Ull Wyn"
)
NAME_SUFFIXES = "bury combe dale field ford haven holme mere mouth stead thorpe wick"
REGIONS = ("East Coast", "The Uplands", "Northmark", "Westreach", "South Downs")


def generate_geography(area_count: int, rng: np.random.Generator) -> gpd.GeoDataFrame:
    """One row per area, with `area` (its code), `name`, `region`, `log_density` and its polygon."""
    angle = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    frequencies = np.arange(2, 24)[:, None]
    harmonics = (
        np.sin(frequencies * angle + rng.uniform(0, 2 * np.pi, frequencies.shape))
        * 0.3
        / frequencies**1.15
    )
    radius = 1 + harmonics.sum(axis=0)
    coast = shapely.Polygon(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]))
    towns = rng.uniform(-0.55, 0.55, (4, 2))
    urban = towns[rng.integers(4, size=2 * area_count)] + rng.normal(0, 0.11, (2 * area_count, 2))
    locations = rng.permutation(np.vstack([urban, rng.uniform(-1.4, 1.4, (10 * area_count, 2))]))
    points = locations[shapely.contains_xy(coast, locations)][:area_count]
    for _ in range(3):  # Lloyd's algorithm, to make the cells more regular
        cells = shapely.voronoi_polygons(shapely.multipoints(points), extend_to=coast, ordered=True)
        shapes = shapely.intersection(shapely.get_parts(cells), coast)
        points = shapely.get_coordinates(shapely.centroid(shapes))
    names = rng.permutation(
        ["".join(parts) for parts in product(NAME_PREFIXES.split(), NAME_SUFFIXES.split())]
    )
    sector = np.arctan2(points[:, 1], points[:, 0]) / (2 * np.pi) * len(REGIONS)
    columns = {
        "area": [f"A{index + 1:03}" for index in range(area_count)],
        "name": [
            f"{names[n % len(names)]} {n // len(names) or ''}".strip() for n in range(area_count)
        ],
        "region": np.array(REGIONS)[sector.round().astype(int) % len(REGIONS)],
        "log_density": -np.log(shapely.area(shapes) * area_count).round(3),
    }
    outlines = gpd.GeoSeries(shapes).translate(-30, 0).set_crs(4326)
    return gpd.GeoDataFrame(columns, geometry=outlines)
