"""Open and write DuckDB databases."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import duckdb
import pandas as pd


def connect_database(
    database: Path | str = ":memory:", read_only: bool = False
) -> duckdb.DuckDBPyConnection:
    """Open a connection that downloads no extensions and uses at most 2 GB of memory."""
    connection = duckdb.connect(
        database,
        read_only=read_only,
        config={"autoinstall_known_extensions": "false", "memory_limit": "2GB"},
    )
    connection.execute("SET enable_progress_bar = false; SET GLOBAL TimeZone = 'UTC'")
    return connection


_get_shared_database = cache(connect_database)


def open_cursor() -> duckdb.DuckDBPyConnection:
    """Open a separate connection to the process's in-memory database.

    The database is shared because opening one takes longer than reading a small file.
    """
    return _get_shared_database().cursor().execute("SET enable_progress_bar = false")


def write_database(path: Path, tables: Mapping[str, pd.DataFrame], *statements: str) -> None:
    """Create `tables`, run `statements`, and replace `path` atomically. Failures are OSErrors."""
    partial_path = path.with_suffix(".partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path.unlink(missing_ok=True)
    try:
        with connect_database(partial_path) as connection:
            for name, table in tables.items():
                connection.from_df(table).create(name)
            # The implicit checkpoint on close ignores I/O errors, which would lose the tables.
            for statement in (*statements, "CHECKPOINT"):
                connection.execute(statement)
        partial_path.replace(path)
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise OSError(f"{path} could not be written. {error}") from None
    finally:
        for temporary_file in (partial_path, Path(f"{partial_path}.wal")):
            temporary_file.unlink(missing_ok=True)
