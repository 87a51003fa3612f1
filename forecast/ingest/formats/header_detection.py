"""Find a table's header row below any title, and the notes below its last row."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

SEPARATORS = ",;\t|"
NOTE = re.compile(r"\s*(((data )?source|(foot)?note)s?\s*:|©)", re.I)
FOOTNOTE = re.compile(r"\s*([*†‡#]+|\[\w+\])\s")


class HeaderCandidate(NamedTuple):
    cells: list[str]
    row_number: int
    """One-based, as a spreadsheet shows it."""
    separator: str | None = None
    lines_above: int = 0
    """Exceeds the number of preceding rows if one of their cells holds a line break."""


def split_rows(lines: Sequence[str]) -> Iterator[HeaderCandidate]:
    """Yield the rows of `lines` under each possible separator in turn."""
    for separator in SEPARATORS:
        reader, lines_above = csv.reader(lines, delimiter=separator), 0
        for row_number, cells in enumerate(reader, 1):
            yield HeaderCandidate(cells, row_number, separator, lines_above)
            lines_above = reader.line_num


def select_header(
    rows: Sequence[HeaderCandidate], count_matches: Callable[[list[str]], int]
) -> HeaderCandidate:
    """Return the row with most matches. Ties prefer a mostly filled, a wider, then an earlier row."""
    rows = [row for row in rows if not NOTE.match(row.cells[0])] or rows
    max_filled_count = max(_count_filled_cells(row.cells) for row in rows)

    def rank_row(row: HeaderCandidate) -> tuple[int, bool, int, int]:
        is_mostly_filled = 3 * _count_filled_cells(row.cells) > 2 * max_filled_count
        return count_matches(row.cells), is_mostly_filled, len(row.cells), -row.lines_above

    return max(rows, key=rank_row)


def are_notes(rows: Sequence[list[str]], width: int) -> bool:
    """Return whether `rows`, the last of a file, are notes below a table of `width` columns.

    The first must be marked as a note, because a truncated data row also has a single cell.
    """
    return _is_note(rows[0], width) and all(
        _is_note(row, width) or _has_one_cell(row) for row in rows
    )


def _is_note(cells: list[str], width: int) -> bool:
    first_cell = cells[0] if cells else ""
    if _has_one_cell(cells):
        return bool(NOTE.match(first_cell) or FOOTNOTE.match(first_cell))
    return bool(NOTE.match(first_cell)) and len(cells) != width


def _has_one_cell(cells: list[str]) -> bool:
    return not any(map(str.strip, cells[1:]))


def _count_filled_cells(cells: list[str]) -> int:
    """The first cell always counts, because pandas and R leave it blank above their row names."""
    return 1 + sum(map(bool, cells[1:]))
