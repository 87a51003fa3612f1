"""Tables as an Excel workbook whose text cells are never read as numbers, links or formulas."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from functools import partial
from io import BytesIO
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from forecast.rendering.downloads.safe_csv import round_floats

MAX_COLUMN_WIDTH = 90
"""In characters."""


def render_workbook(sheets: Mapping[str, pd.DataFrame], title: str, day: date) -> bytes:
    """Write one sheet for each table. The creation time is `day`, so the output is reproducible."""
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"title": title, "created": datetime.combine(day, time())})
        for name, table in sheets.items():
            _add_sheet(book, name, round_floats(table))
    return content.getvalue()


def count_filled_cells(table: pd.DataFrame) -> int:
    """Count the non-empty cells, to which the time to write a sheet is proportional."""
    return int((table.to_numpy(object, na_value="") != "").sum())


def _add_sheet(book: Workbook, name: str, table: pd.DataFrame) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    for column_index, (heading, column) in enumerate(table.items()):
        write, cell_format = _select_cell_writer(sheet, column)
        cells = column.to_numpy(object, na_value="").tolist()
        width = max(len(str(cell)) for cell in {heading, *cells})
        sheet.set_column(
            column_index,
            column_index,
            min(width, MAX_COLUMN_WIDTH) + 2,
            book.add_format(cell_format),
        )
        sheet.write_string(0, column_index, heading, bold)
        for row, cell in enumerate(cells, 1):
            if cell != "":
                write(row, column_index, cell)


def _select_cell_writer(
    sheet: Worksheet, column: pd.Series
) -> tuple[Callable[..., Any], dict[str, str]]:
    """Select the write method and the cell format by the column's dtype, never by its values."""
    match column.dtype.kind:
        case "b":
            return sheet.write_boolean, {}
        case "i" | "u" | "f":
            return sheet.write_number, {}
        case "M":
            return sheet.write_datetime, {"num_format": "yyyy-mm-dd"}
    return partial(_write_text, sheet), {"num_format": "@"}


def _write_text(sheet: Worksheet, row: int, column_index: int, text: str) -> None:
    """XlsxWriter treats a string in <r> tags as markup, unless it is written in fragments."""
    if text.startswith("<r>"):
        sheet.write_rich_string(row, column_index, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column_index, text)
