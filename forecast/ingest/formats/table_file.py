"""Read a CSV, Parquet, workbook, SPSS or Stata file into columns of text or floats."""

import csv
import errno
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile, gettempdir
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import duckdb
import pandas as pd
import pyarrow as pa
import pyreadstat
import python_calamine

from forecast.errors import InputError, suggest_name
from forecast.ingest.formats.header_detection import (
    HeaderCandidate,
    are_notes,
    select_header,
    split_rows,
)
from forecast.ingest.formats.sheets import read_sheets
from forecast.runtime import annotate_write_errors, normalize_label, open_cursor, scratch_directory

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
STATISTICAL_READERS = {".sav": "read_sav", ".zsav": "read_sav", ".dta": "read_dta"}
TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".gz",
    ".parquet",
    *WORKBOOK_SUFFIXES,
    *STATISTICAL_READERS,
)
HEADER_SEARCH_ROWS = 50
NOTE_SEARCH_ROWS, NOTE_SEARCH_BYTES = 50, 50_000
UNNAMED_COLUMN = re.compile(r"__index_level_\d+__|Unnamed: \d+")
"""The names that pandas writes for an index or a column that has none."""
CORRUPT_TEXT = re.compile("[\n\N{REPLACEMENT CHARACTER}]")
"""What an unclosed quote or an undecodable byte leaves in the cells of a line."""
COMPOUND_TYPES = ("list", "array", "struct", "map", "blob", "geometry")
SAMPLE_ROWS = 200
BATCH_ROWS = 250_000
MAX_BYTES = 2 * 2**30
MAX_WORKBOOK_BYTES = 2**30
MAX_ROWS = 100_000_000
MAX_LINE_LENGTH = 1_000_000
READ_ERRORS = (
    *(OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, ParseError),
    *(duckdb.Error, pa.ArrowException, python_calamine.CalamineError),
    *(pyreadstat.ReadstatError, pyreadstat.PyreadstatError),
)


class TableFile:
    """A file's `header` and `data`. The header is the row with most of the `expected` names.

    The suffix of `path` selects the format. Integers are read as text, so codes keep leading zeros.
    With `repair_rows`, each line of a CSV file is one row, and `malformed_rows` has the indices
    of those that could not be read whole. Without it, such a row is an error.
    """

    header: list[str]

    def __init__(
        self,
        path: Path,
        expected: Sequence[str],
        sheet: str | None = None,
        encoding: str | None = None,
        repair_rows: bool = False,
    ) -> None:
        self._repair_rows = repair_rows
        self.malformed_rows: list[int] = []
        self._encoding = encoding or "UTF-8"
        self.path, self._suffix = path, path.suffix.lower()
        self._expected = set(map(normalize_label, expected))
        self.separator: str | None = None
        self._header_row = self._lines_above = 0
        if not path.is_file():
            siblings = [file.name for file in path.parent.glob("*.*")]
            hint = suggest_name(path.name, siblings) if siblings else ""
            raise InputError(f"{path}: no such file. {hint}".strip())
        try:
            self._check_size()
            if self._suffix in WORKBOOK_SUFFIXES:
                data = self._read_workbook(sheet)
            elif self._suffix in STATISTICAL_READERS:
                data = self._read_statistical_file()
            else:
                data = self._read_parquet() if self._suffix == ".parquet" else self._read_csv()
        except UnicodeError:
            raise InputError(
                f"{path}: not {self._encoding} text. Set this table's encoding, "
                'such as encoding = "cp1252" or "utf-16", or save it as CSV in UTF-8.'
            ) from None
        except READ_ERRORS as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(f"{path}: {_explain_read_error(error, self._header_row)}") from None
        self.header = ["" if UNNAMED_COLUMN.fullmatch(name) else name for name in self.header]
        self.data = data.set_axis(self.header, axis="columns")
        self.recognized_column_count = self._count_expected_names(self.header)

    @cached_property
    def has_header(self) -> bool:
        """False if the row that was selected as the header resembles the data below it."""
        if self.recognized_column_count > 1:
            return True
        data_like_count = sum(
            _mask_numbers(str(name))
            in {_mask_numbers(_format_cell(cell)) for cell in column.dropna()}
            for name, column in self.data.head(SAMPLE_ROWS).items()
            if name and normalize_label(str(name)) not in self._expected
        )
        return 3 * data_like_count <= sum(map(bool, self.header))

    def get_row_numbers(self, row_indices: Sequence[int]) -> list[int]:
        """Convert zero-based indices of data rows to the row numbers that a spreadsheet shows."""
        if self.separator is None:
            return [index + 1 + self._header_row for index in row_indices]
        rows = csv.reader(self._iterate_table_lines(), delimiter=self.separator)
        filled_numbers = (
            number
            for number, row in enumerate(rows, self._header_row)
            if row or len(self.header) == 1
        )
        numbers = list(islice(filled_numbers, 1, max(row_indices, default=0) + 2))
        return [numbers[index] if index < len(numbers) else index + 2 for index in row_indices]

    def _check_size(self) -> None:
        size, limit = self.path.stat().st_size, MAX_BYTES
        if size <= limit and self._suffix == ".gz":
            with gzip.open(self.path) as file:
                size = file.seek(limit + 1)
        elif self._suffix in WORKBOOK_SUFFIXES and zipfile.is_zipfile(self.path):
            with zipfile.ZipFile(self.path) as archive:
                size, limit = sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES
        if size > limit:
            raise InputError(f"{self.path}: over the limit of {limit / 2**30:g} GB, unpacked.")

    def _check_row_count(self, row_count: int | None) -> None:
        if row_count and row_count > MAX_ROWS:
            raise InputError(f"{self.path}: more than the limit of {MAX_ROWS:,} rows.")

    def _choose_header(self, rows: Iterable[HeaderCandidate]) -> None:
        if not (filled_rows := [row for row in rows if any(row.cells)]):
            raise InputError(f"{self.path}: the file is empty.")
        header = select_header(filled_rows, self._count_expected_names)
        self.header, self._header_row, self.separator, self._lines_above = header

    def _count_expected_names(self, names: list[str]) -> int:
        return len(self._expected & set(map(normalize_label, names)))

    def _iterate_lines(self) -> Iterator[str]:
        """Yield decoded lines with uniform line endings, and whitespace-only lines emptied."""
        open_file = gzip.open if self._suffix == ".gz" else open
        errors = "replace" if self._repair_rows else "strict"
        with open_file(self.path, "rt", encoding=self._encoding, errors=errors) as file:
            if file.read(1) != "\N{BYTE ORDER MARK}":
                file.seek(0)
            for line in iter(partial(file.readline, MAX_LINE_LENGTH), ""):
                yield "\n" if line.isspace() else line

    def _iterate_table_lines(self) -> Iterator[str]:
        return islice(self._iterate_lines(), self._lines_above, None)

    def _read_parquet(self) -> pd.DataFrame:
        escaped_path = re.sub(r"([*?\[])", r"[\1]", str(self.path.resolve()))
        with open_cursor() as connection:
            relation = connection.read_parquet(escaped_path, hive_partitioning=False)
            self.header = relation.columns
            self._check_row_count(len(relation))
            columns = (
                f"#{number}::VARCHAR" if column_type.id in COMPOUND_TYPES else f"#{number}"
                for number, column_type in enumerate(relation.types, 1)
            )
            return self._fetch_rows(relation.project(", ".join(columns)))

    def _read_csv(self) -> pd.DataFrame:
        self._choose_header(split_rows(list(islice(self._iterate_lines(), HEADER_SEARCH_ROWS))))
        if self._repair_rows:
            return self._read_repaired_lines()
        with (
            annotate_write_errors(scratch_directory.get() or gettempdir()),
            NamedTemporaryFile(dir=scratch_directory.get()) as utf8_file,
            open_cursor() as connection,
        ):
            utf8_file.writelines(map(str.encode, self._iterate_table_lines()))
            self._truncate_notes(utf8_file)
            return self._fetch_rows(
                connection.read_csv(
                    utf8_file.name,
                    auto_detect=False,
                    header=True,
                    sep=self.separator,
                    quotechar='"',
                    escapechar='"',
                    hive_partitioning=False,
                    columns={f"c{index}": "VARCHAR" for index in range(len(self.header))},
                )
            )

    def _read_repaired_lines(self) -> pd.DataFrame:
        """Pad or trim each row to the header's width. A short row loses its last, partial cell."""
        rows: list[list[str]] = []
        width = len(self.header)
        for line in islice(self._iterate_table_lines(), 1, None):
            cells = next(csv.reader([line], delimiter=self.separator or ","), [])
            if not cells:
                continue
            if are_notes([cells], width):
                cells = []
            elif len(cells) < width or any(cells[width:]) or CORRUPT_TEXT.search("".join(cells)):
                self.malformed_rows.append(len(rows))
                cells = cells[:-1] if len(cells) < width else cells
            rows.append((cells + [""] * width)[:width])
        return pd.DataFrame(rows, columns=range(width), dtype="str").astype("category")

    def _truncate_notes(self, file: IO[bytes]) -> None:
        size = file.tell()
        file.seek(max(size - NOTE_SEARCH_BYTES, 0))
        last_lines = [line.decode() for line in file.readlines()[1:][-NOTE_SEARCH_ROWS:]]
        for start in range(len(last_lines)):
            rows = list(csv.reader(last_lines[start:], delimiter=self.separator or ","))
            if are_notes(rows, len(self.header)):
                file.truncate(size - len("".join(last_lines[start:]).encode()))
                return

    def _fetch_rows(self, relation: duckdb.DuckDBPyRelation) -> pd.DataFrame:
        """Stream the rows in batches, keeping one copy of each distinct text."""
        reader = relation.to_arrow_reader(BATCH_ROWS)
        batches = [_encode_batch(pa.RecordBatch.from_pylist([], reader.schema))]
        for batch in reader:
            batches.append(_encode_batch(batch))
            self._check_row_count(sum(map(len, batches)))
        return pa.Table.from_batches(batches).to_pandas()

    def _read_workbook(self, sheet_name: str | None) -> pd.DataFrame:
        """Read the named sheet, or else the only one with the most expected names."""
        sheets = read_sheets(self.path, sheet_name)
        for sheet in sheets.values():
            sheet.fill_down()
        top_rows = {
            name: [[*map(_format_cell, row)] for row in sheet.rows[:HEADER_SEARCH_ROWS]]
            for name, sheet in sheets.items()
            if sheet.rows
        }
        scores = {name: max(map(self._count_expected_names, top_rows[name])) for name in top_rows}
        best_names = [name for name in scores if scores[name] == max(scores.values())]
        if len(best_names) > 1:
            raise InputError(
                f'{self.path}: it could be any of the sheets {best_names}. Set sheet = "...".'
            )
        self._choose_header(
            HeaderCandidate(row, number)
            for name in best_names
            for number, row in enumerate(top_rows[name], 1)
        )
        sheet, width = sheets[best_names[0]], len(self.header)
        body = sheet.rows[self._header_row :]
        last_rows = [[*map(_format_cell, row)] for row in body[-NOTE_SEARCH_ROWS:]]
        note_counts = range(len(last_rows), 0, -1)
        note_count = next((n for n in note_counts if are_notes(last_rows[-n:], width)), 0)
        sheet.fill_across(self._header_row, len(sheet.rows) - note_count)
        rows = pd.DataFrame(body[: len(body) - note_count], columns=range(width), dtype=object)
        return pd.DataFrame({index: _convert_column(rows[index]) for index in rows})

    def _read_statistical_file(self) -> pd.DataFrame:
        """Read SPSS or Stata data. Value labels replace codes, and user-missing codes are blank."""
        read_file = getattr(pyreadstat, STATISTICAL_READERS[self._suffix])
        self._check_row_count(read_file(self.path, metadataonly=True)[1].number_rows)
        rows, metadata = read_file(self.path)
        self.header = list(rows.columns)
        labels = metadata.variable_value_labels
        return pd.DataFrame({name: _convert_column(rows[name], labels.get(name)) for name in rows})


def _mask_numbers(text: str) -> str:
    """Replace each number by 0, so that texts that differ only in their numbers compare equal."""
    return re.sub(r"\d+([.,]\d+)*", "0", normalize_label(text))


def _convert_column(values: pd.Series, labels: dict[Any, str] | None = None) -> pd.Series:
    """Keep a column of unlabelled floats, and convert any other to categorical text."""
    codes, distinct = pd.factorize(values)
    if not labels and all(isinstance(value, float) for value in distinct):
        return values.astype(float)
    texts = [(labels or {}).get(value) or _format_cell(value) for value in distinct]
    return pd.Series([*texts, ""]).astype("category").iloc[codes].reset_index(drop=True)


def _format_cell(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _encode_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [
        column if pa.types.is_floating(column.type) else column.cast("string").dictionary_encode()
        for column in batch.columns
    ]
    return pa.record_batch(columns, names=[str(index) for index in range(len(columns))])


def _explain_read_error(error: BaseException, header_row: int) -> str:
    """DuckDB's own message quotes the row, which may be personal data, so it is not passed on."""
    if line := re.search(r"CSV Error on Line: (\d+)", str(error)):
        return (
            f"row {header_row + int(line[1]) - 1} does not have the header's columns, or has an "
            'unclosed quote. A note under the table must start with "Note:" or "Source:".'
        )
    if isinstance(error, PermissionError):
        return "permission denied."
    return "cannot be read: it is truncated, corrupt, or not the format that its suffix implies."
