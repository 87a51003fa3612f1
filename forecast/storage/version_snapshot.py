"""A version's snapshot: the public zip file from which a new workspace restores a release."""

from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from forecast.domain import SIMULATION_UNITS, Forecast
from forecast.runtime import compute_hash
from forecast.storage.forecast_files import RUN_FILE, serialize_table
from forecast.storage.origin import Origin
from forecast.storage.versions import Version

STATE_DIRECTORY = "state/"
ROWS_FILE = "rows.parquet"


def get_snapshot_key(version: Version) -> str:
    """The key is unique to the version, and does not change when a correction supersedes it."""
    return f"{version.day}/snapshot-{compute_hash(version.made.isoformat())[:12]}.zip"


def get_geography_key(geography: str) -> str:
    """Return the destination's key for the geography with this hash."""
    return f"{STATE_DIRECTORY}geography-{geography}.json"


def pack_snapshot(public: Forecast, directory: Path, row_summary: pd.DataFrame | None) -> bytes:
    """Zip the tables in `directory`, except those that are redacted.

    `public` is the same forecast, with its small groups suppressed.
    """
    redacted = _redact_tables(public)
    files = {RUN_FILE: public.record.model_dump_json().encode()}
    for name in public.tables:
        table, file = redacted.get(name), f"{name}.parquet"
        files[file] = (directory / file).read_bytes() if table is None else serialize_table(table)
    if row_summary is not None:
        files[ROWS_FILE] = serialize_table(row_summary)
    with ZipFile(content := BytesIO(), "w") as archive:
        for name, data in sorted(files.items()):
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED, compresslevel=1)
    return content.getvalue()


def unpack_snapshot(content: bytes) -> dict[str, bytes]:
    """Return each file's content by its base name."""
    with ZipFile(BytesIO(content)) as archive:
        return {Path(name).name: archive.read(name) for name in archive.namelist()}


def attach_area_simulations(forecast: Forecast, version: Version, origin: Origin) -> Forecast:
    """Load `simulated_areas` on first access, from the data file that is published for readers.

    That table is most of a forecast's size, so a snapshot holds only its columns.
    """

    def download_table() -> pd.DataFrame:
        # The destination has this directory only if a correction has superseded the version.
        superseded = [] if version.partial else [f"{version.day}/v{version.number}"]
        directories = [*superseded, str(version.day)]
        content = origin.download(*(f"{d}/data/area-simulations.parquet" for d in directories))
        shares = pd.read_parquet(BytesIO(content), columns=[f"share_{p}" for p in forecast.parties])
        units = (shares * (SIMULATION_UNITS // 100)).round().astype(np.uint16)
        return units.set_axis(forecast.parties, axis="columns")

    return forecast.replace_table("simulated_areas", download_table)


def _redact_tables(public: Forecast) -> dict[str, pd.DataFrame]:
    """Return a replacement for each table that must not be published as it is stored."""
    tables = {"simulated_areas": pd.DataFrame(columns=public.parties)}
    if (direct := public.tables.direct) is not None:
        tables["direct"] = pd.DataFrame(np.nan, direct.index, public.parties)
    if (groups := public.tables.groups) is not None:
        # A suppressed group gets 0 respondents, so suppressing again hides exactly the same groups.
        tables["groups"] = groups.assign(respondents=groups["respondents"].fillna(0).astype(int))
    return tables
