"""Write the files that every synthetic election has."""

from pathlib import Path

import geopandas as gpd
import pandas as pd


def write_election_files(
    directory: Path,
    settings: str,
    tables: dict[str, pd.DataFrame],
    geography: gpd.GeoDataFrame | None = None,
) -> Path:
    """Write `tables` as CSV files, any boundaries, and `settings` as the election file.

    Each key of `tables` is a path relative to `directory`, without its suffix. True results are
    under `truth/`, which no forecast reads. Returns the path of the election file.
    """
    for name, table in tables.items():
        file = directory / f"{name}.csv"
        file.parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(file, index=False)
    if geography is not None:
        geography[["area", "geometry"]].to_file(
            directory / "boundaries.geojson", COORDINATE_PRECISION=5
        )
    (directory / "election.toml").write_text(settings)
    return directory / "election.toml"
