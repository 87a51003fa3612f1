"""A forecast as a directory: run.json, and one Parquet file for each table."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
from pyarrow.parquet import ParquetFile

from forecast.domain import Forecast, ForecastTables, RunRecord
from forecast.runtime import write_atomically
from forecast.storage.migrations import parse_run_record, upgrade_table

RUN_FILE = "run.json"


def serialize_table(table: pd.DataFrame) -> bytes:
    """Return `table` as compressed Parquet, without its index."""
    return table.to_parquet(index=False, compression="zstd")


def write_forecast(forecast: Forecast, directory: Path) -> None:
    """Write RUN_FILE last, so that its presence shows that `directory` is complete."""
    for name, table in forecast.tables.items():
        write_atomically(directory / f"{name}.parquet", serialize_table(table), durable=True)
    write_atomically(
        directory / RUN_FILE, json.dumps(forecast.run, indent=2).encode(), durable=True
    )


def read_forecast(directory: Path) -> Forecast:
    """Read the record now, and each table when it is first accessed."""
    record = parse_run_record((directory / RUN_FILE).read_bytes())
    return Forecast(record, _open_tables(directory, record))


def _open_tables(directory: Path, record: RunRecord) -> ForecastTables:
    paths = sorted(directory.glob("*.parquet"))
    return ForecastTables({path.stem: partial(_read_table, path, record) for path in paths})


def _read_table(path: Path, record: RunRecord) -> pd.DataFrame:
    table = ParquetFile(path).read().to_pandas()
    return upgrade_table(path.stem, table, record, _open_tables(path.parent, record))
