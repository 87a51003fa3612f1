"""The latest live forecast as CSV files, for the analyst. They are not part of the site."""

from pathlib import Path

from forecast.domain import Forecast
from forecast.rendering.downloads.data_files import MAIN_TABLES
from forecast.rendering.downloads.safe_csv import render_safe_csv
from forecast.runtime import write_atomically
from forecast.storage import Workspace


def get_table_directory(workspace: Workspace) -> Path:
    return workspace.directory / "live"


def write_table_files(forecast: Forecast, workspace: Workspace) -> None:
    for name in (*MAIN_TABLES, "count_progress", "counted_votes"):
        if name in forecast.tables:
            content = render_safe_csv(forecast.tables[name])
            write_atomically(get_table_directory(workspace) / f"{name}.csv", content)
