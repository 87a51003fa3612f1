"""Read a workbook's sheets with their error cells and merged ranges."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine

from forecast.errors import InputError, suggest_name

type CellIndex = tuple[int, int]
"""Zero-based row and column."""

ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ODS_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Any]]
    """An error cell holds its text, such as `#REF!`."""
    merged_ranges: list[tuple[CellIndex, CellIndex]]
    """The top-left and bottom-right cell of each range."""

    def fill_down(self) -> None:
        """Copy each merged range's value to the rest of its first column."""
        for (top, left), (bottom, _) in self._get_used_ranges():
            for row in self.rows[top + 1 : bottom + 1]:
                row[left] = self.rows[top][left]

    def fill_across(self, first_row: int, end_row: int) -> None:
        """Copy merged values to the other columns of their ranges, in `rows[first_row:end_row]`.

        A range that is all of its row's content is a subheading, and is not filled. A number may
        be each column's value or their sum, so it becomes text that no numeric column accepts.
        """
        for (top, left), (bottom, right) in self._get_used_ranges():
            for row in self.rows[max(top, first_row) : min(bottom + 1, end_row)]:
                if right > left and any(cell != "" for cell in row[:left] + row[right + 1 :]):
                    value = row[left]
                    if isinstance(value, int | float):
                        value = f"{value:g} (merged across columns)"
                    row[left : right + 1] = [value] * len(row[left : right + 1])

    def _get_used_ranges(self) -> list[tuple[CellIndex, CellIndex]]:
        return [
            ((top, left), last)
            for (top, left), last in self.merged_ranges
            if top < len(self.rows) and left < len(self.rows[top])
        ]


def read_sheets(path: Path, sheet_name: str | None) -> dict[str, Sheet]:
    """Return the sheet `sheet_name`, or all sheets if it is None, by name."""
    is_ods = path.suffix.lower() == ".ods"
    with python_calamine.load_workbook(path) as workbook:
        if sheet_name and sheet_name not in workbook.sheet_names:
            hint = suggest_name(sheet_name, workbook.sheet_names)
            raise InputError(f"{path}: no sheet {sheet_name!r}. {hint}")
        sheets = {}
        for name in [sheet_name] if sheet_name else workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
            rows = [
                [cell.value if type(cell) is python_calamine.CellError else cell for cell in row]
                for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
            ]
            sheets[name] = Sheet(rows, [] if is_ods else sheet.merged_cell_ranges)
    if is_ods:
        _add_ods_markup(path, sheets)
    return sheets


def _add_ods_markup(path: Path, sheets: dict[str, Sheet]) -> None:
    """Add the merged ranges and error cells, which calamine does not report for ODS."""
    for name, row_index, column_index, cell in _iterate_ods_cells(path):
        if (sheet := sheets.get(name)) is None:
            continue
        height, width = _get_count(cell, "rows-spanned"), _get_count(cell, "columns-spanned")
        if height * width > 1:
            last = row_index + height - 1, column_index + width - 1
            sheet.merged_ranges.append(((row_index, column_index), last))
        if cell.get(ODS_VALUE_TYPE) == "error":
            end = column_index + _get_count(cell, "columns-repeated")
            for row in sheet.rows[row_index : row_index + 1]:
                row[column_index:end] = ["".join(cell.itertext())] * len(row[column_index:end])


def _iterate_ods_cells(path: Path) -> Iterator[tuple[str, int, int, ElementTree.Element]]:
    """Yield the sheet name, row index, column index and XML element of each cell."""
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        name, row_index = "", 0
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if (event, element.tag) == ("start", f"{ODS_TABLE}table"):
                name, row_index = element.get(f"{ODS_TABLE}name", ""), 0
            elif (event, element.tag) == ("end", f"{ODS_TABLE}table-row"):
                column_index = 0
                for cell in element:
                    yield name, row_index, column_index, cell
                    column_index += _get_count(cell, "columns-repeated")
                row_index += _get_count(element, "rows-repeated")
                element.clear()


def _get_count(element: ElementTree.Element, attribute: str) -> int:
    return int(element.get(f"{ODS_TABLE}number-{attribute}", 1))
