"""The interface through which every reader gets columns as text, codes, numbers or dates."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.errors import InputError
from forecast.ingest.formats.cell_problems import CellProblem, CellReporter
from forecast.ingest.formats.column_names import ColumnNames
from forecast.ingest.formats.distinct_values import DistinctValues, is_recoded, recode_values
from forecast.ingest.formats.parsing import parse_time
from forecast.ingest.formats.table_file import TableFile
from forecast.runtime import normalize_label

BLANK = -1
"""The code of an empty cell."""


class Table:
    """An input table with its source's renaming, recoding and filters applied.

    The `read_*` methods return one value per row, and report invalid cells by file, row and column.

    `aliases` maps alternative headers to standard names, and `header_hints` are optional columns
    that help to locate the header row. If `apply_filters` is false, the rows that `source.keep` and
    `source.drop` exclude are retained, and `compute_filter_mask` identifies them. `repair_rows` is
    as in `TableFile`.
    """

    def __init__(
        self,
        source: TableSource,
        required: Sequence[str],
        aliases: Mapping[str, str] | None = None,
        header_hints: Sequence[str] = (),
        apply_filters: bool = True,
        repair_rows: bool = False,
    ) -> None:
        self.source, aliases = source, aliases or {}
        expected = [*required, *source.columns.values(), *aliases, *header_hints]
        self._file = TableFile(source.path, expected, source.sheet, source.encoding, repair_rows)
        self._has_schema = bool(expected)
        """False for a table that is only being explored, whose text may hold error values."""
        if source.is_personal:
            self.require_header()
        self._names = ColumnNames(self._file, source, aliases)
        self._reporter = CellReporter(self._file, source, self._names)
        names = self._names.names
        self._data = self._file.data.set_axis(names, axis="columns").loc[:, names != ""]
        self._values: dict[str, DistinctValues] = {}
        self._drop_blank_rows()
        configured = [*source.columns, *source.keep, *source.drop, *source.missing, *source.bands]
        self.require_columns(*required, *map(normalize_label, configured))
        if apply_filters:
            self.keep_rows(self.compute_filter_mask())

    def __len__(self) -> int:
        return len(self._data)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    @property
    def all_columns(self) -> list[str]:
        """The standard names, including those under `source.ignore`."""
        return self._data.columns.tolist()

    @property
    def columns(self) -> list[str]:
        """The standard names, excluding those under `source.ignore`."""
        ignored = set(map(normalize_label, self.source.ignore))
        return [name for name in self.all_columns if name not in ignored]

    @property
    def row_indices(self) -> np.ndarray:
        """Each row's index among all data rows of the file."""
        return self._data.index.to_numpy()

    @property
    def is_malformed(self) -> np.ndarray:
        """A mask of the rows that `repair_rows` could not read whole."""
        return np.isin(self.row_indices, self._file.malformed_rows)

    def get_row_numbers(self) -> list[int]:
        """Return each row's number, as a spreadsheet would show it."""
        return self._file.get_row_numbers(self.row_indices.tolist())

    def get_header_name(self, column: str) -> str:
        """Return the file's spelling of the standard name `column`."""
        return self._names.get_header_name(column)

    def find_first_column(self, *columns: str) -> str | None:
        return next((name for name in columns if name in self), None)

    def require_columns(self, *columns: str) -> None:
        if missing := [name for name in dict.fromkeys(columns) if name not in self._data.columns]:
            lines = (self._names.describe_missing_column(name, self.columns) for name in missing)
            raise InputError("\n".join(lines))

    def require_header(self) -> None:
        if not self._file.has_header:
            raise InputError(
                f"{self.source.path}: the header is missing. A row must name the columns."
            )

    def require_rows(self) -> None:
        if not len(self):
            raise InputError(f"{self.source.path}: the table has no rows.")

    def compute_filter_mask(self) -> np.ndarray:
        """Return a mask of the rows that pass `source.keep` and `source.drop`."""
        mask = np.ones(len(self), bool)
        for filters, must_match in ((self.source.keep, True), (self.source.drop, False)):
            for column, labels in filters.items():
                codes, values = self._encode_column(normalize_label(column))
                is_match = values.texts.map(normalize_label).isin(map(normalize_label, labels))
                mask &= is_match.to_numpy()[codes] == must_match
        return mask

    def keep_rows(self, rows: np.ndarray) -> None:
        """Remove in place the rows outside the mask `rows`, which are then never validated."""
        if not rows.all():
            self._data = self._data[rows]
            # Only a categorical column keeps its distinct values when rows are removed.
            self._values = {
                name: values
                for name, values in self._values.items()
                if self._data[name].dtype == "category"
            }

    def select_rows(self, rows: np.ndarray) -> Table:
        """Return a view of the rows in the mask `rows`."""
        view = copy(self)
        view.keep_rows(rows)
        return view

    def replace_column(self, column: str, texts: Sequence[str]) -> Table:
        """Return a view in which `column` holds `texts`."""
        view = copy(self)
        view._data = self._data.assign(**{column: list(texts)})
        view._values = {name: values for name, values in self._values.items() if name != column}
        return view

    def defer_problems(self) -> list[CellProblem]:
        """Append later problems to the returned list, and read placeholders for invalid cells."""
        self._reporter.deferred = []
        return self._reporter.deferred

    def reject_rows(
        self, rows: np.ndarray, column: str, cause: str, deferrable: bool = True
    ) -> None:
        """Report the rows in the mask `rows`. Unless `deferrable`, `defer_problems` does not apply."""
        if rows.any():
            self._reporter.report_rows(column, [(self.row_indices[rows], cause)], deferrable)

    def reject_duplicates(self, keys: Sequence[np.ndarray], column: str, cause: str) -> None:
        """Report rows that repeat earlier `keys`, unless the keys may hold placeholders."""
        if not self._reporter.has_reported:
            is_duplicate = pd.DataFrame(dict(enumerate(keys))).duplicated().to_numpy()
            self.reject_rows(is_duplicate, column, cause)

    def is_blank(self, column: str) -> np.ndarray:
        """Return a mask of the empty cells."""
        if self._is_stored_as_float(column):
            return self._data[column].isna().to_numpy()
        codes, values = self._encode_column(column)
        return (values.texts == "").to_numpy()[codes]

    def has_number(self, column: str) -> np.ndarray:
        """Return a mask of numeric cells. Error values count, so that they are read and rejected."""
        if self._is_stored_as_float(column):
            return ~self.is_blank(column)
        codes, values = self._encode_column(column)
        is_number = np.isfinite(values.point_numbers) | np.isfinite(values.comma_numbers)
        return (is_number | values.is_error)[codes]

    def is_numeric(self, column: str) -> bool:
        """Return whether most of the cells that are not missing are numbers."""
        if self._is_stored_as_float(column):
            return True
        codes, values = self._encode_column(column)
        return bool(self.has_number(column).sum() > (~values.is_missing)[codes].sum() / 2)

    def get_levels(self, column: str) -> list[str]:
        """Return the distinct labels, sorted, each in its most frequent spelling."""
        codes, values = self._encode_column(column)
        return values.get_levels(np.bincount(codes))

    def read_raw_text(self, column: str) -> np.ndarray:
        """Return the text before trimming and recoding."""
        return self._data[column].astype("str").fillna("").to_numpy(object)

    def read_text(self, column: str, allow_errors: bool = False) -> np.ndarray:
        """Return the recoded text. Spreadsheet error values are rejected unless `allow_errors`."""
        codes, values = self._encode_column(column)
        if self._has_schema and not allow_errors:
            self._reject_values(column, values.is_error, "a value")
        return values.texts.to_numpy(object)[codes]

    def read_labels(
        self,
        column: str,
        known: Sequence[str] | None = None,
        description: str = "a label",
        allow_blank: bool = False,
    ) -> np.ndarray:
        """Return each row's label as spelt in `known`, or else in its most frequent spelling.

        It is validated as by `read_codes`. A missing label, if allowed, is the empty string.
        """
        known = self.get_levels(column) if known is None else known
        return np.array([*known, ""], object)[
            self.read_codes(column, known, description, allow_blank)
        ]

    def read_codes(
        self,
        column: str,
        known: Sequence[str] | Mapping[str, int],
        description: str,
        allow_blank: bool = False,
    ) -> np.ndarray:
        """Return each label's index or code in `known`, or BLANK for a missing one if allowed.

        Any other label is reported as not being `description`.
        """
        if not isinstance(known, Mapping):
            known = {label: index for index, label in enumerate(known)}
        codes, values = self._encode_column(column)
        matches = values.match_codes(known, BLANK if allow_blank else None)
        is_invalid = np.array([code is None for code in matches]) | values.is_error
        is_empty = (values.texts == "").to_numpy()
        self._reject_values(column, is_invalid & ~is_empty, description, known)
        self.reject_rows((is_invalid & is_empty)[codes], column, "the cell is empty.")
        return np.array([code or 0 for code in matches], np.int32)[codes]

    def read_numbers(
        self,
        column: str,
        allow_blank: bool = False,
        minimum: float = -np.inf,
        default: float | None = None,
    ) -> np.ndarray:
        """Return finite floats of at least `minimum`, and NaN for a missing value if allowed.

        `default` makes the column optional: it is every row's value if the table lacks `column`.
        """
        if default is not None and column not in self:
            return np.full(len(self), default, float)
        placeholder = max(minimum, 1)
        if self._is_stored_as_float(column):
            numbers = self._data[column].to_numpy(float)
        else:
            codes, values = self._encode_column(column)
            parsed = (
                values.comma_numbers if self._has_decimal_comma(column) else values.point_numbers
            )
            is_unparsed = np.isnan(parsed) & (~values.is_missing | values.is_error)
            self._reject_values(column, is_unparsed, "a number")
            numbers = np.where(is_unparsed, placeholder, parsed)[codes]
        is_absent = np.isnan(numbers) & (not allow_blank)
        is_infinite, is_low = np.isinf(numbers), numbers < minimum
        self.reject_rows(is_absent, column, "a number is missing.")
        self.reject_rows(is_infinite, column, "the number is infinite.")
        self.reject_rows(is_low & ~is_infinite, column, f"the number is below {minimum:g}.")
        is_invalid = is_absent | is_infinite | is_low
        return np.where(is_invalid, placeholder, numbers) if is_invalid.any() else numbers

    def read_dates(self, column: str, timezone: ZoneInfo) -> np.ndarray:
        """Return days in `timezone`, NaT if missing. An ambiguous day-month order is rejected."""
        codes, values = self._encode_column(column)
        day_first, month_first = readings = values.parse_dates(timezone)
        is_unparsed = [np.isnat(dates) & ~values.is_missing for dates in readings]
        failure_counts = [mask[codes].sum() for mask in is_unparsed]
        best_index = int(np.argmin(failure_counts))
        self._reject_values(column, is_unparsed[best_index], "a date")
        if not any(failure_counts):
            self.reject_rows(
                ((day_first != month_first) & ~np.isnat(day_first))[codes],
                column,
                'the date could be day first or month first. Set date_format, such as "%d/%m/%Y".',
                deferrable=False,
            )
        return readings[best_index][codes]

    def read_times(
        self, column: str, timezone: ZoneInfo, day: date
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return times near `day` as `datetime64[s]` in UTC, and their UTC offsets in seconds.

        A time without an offset is in `timezone`. A missing time is NaT.
        """
        codes, values = self._encode_column(column)
        times = [parse_time(text, timezone, day, self.source.date_format) for text in values.texts]
        seconds = np.array([time.timestamp() // 1 if time else np.nan for time in times])
        offsets = np.array([time.utcoffset() if time else 0 for time in times], "m8[s]")
        self._reject_values(column, np.isnan(seconds) & ~values.is_missing, "a time")
        return seconds.astype("M8[s]")[codes], offsets.astype(int)[codes]

    def _drop_blank_rows(self) -> None:
        is_filled = np.zeros(len(self), bool)
        for column in self.columns:
            is_filled |= ~self.is_blank(column)
            if is_filled.all():
                return
        self.keep_rows(is_filled)

    def _is_stored_as_float(self, column: str) -> bool:
        return self._data[column].dtype.kind == "f" and not is_recoded(column, self.source)

    def _encode_column(self, column: str) -> tuple[np.ndarray, DistinctValues]:
        """Return each row's index among the column's distinct values, and those values."""
        cells = pd.Categorical(self._data[column].array, copy=False)
        if column not in self._values:
            texts = recode_values(cells.categories, column, self.source)
            self._values[column] = DistinctValues(texts, self.source)
        codes = np.where(cells.codes < 0, np.int32(len(cells.categories)), cells.codes)
        return codes, self._values[column]

    def _has_decimal_comma(self, column: str) -> bool:
        """Return whether more of the column, or else of the table, parses with a comma than a point."""
        if self.source.decimal or self._data[column].dtype.kind == "f":
            return self.source.decimal == ","
        codes, values = self._encode_column(column)
        if np.array_equal(values.point_numbers, values.comma_numbers, equal_nan=True):
            return False
        for names in ([column], self.columns):
            if advantage := sum(self._encode_column(name)[1].point_advantage for name in names):
                return advantage < 0
        if self._file.separator not in (",", None):
            differs = values.point_numbers != values.comma_numbers
            self.reject_rows(
                (differs & ~np.isnan(values.point_numbers))[codes],
                column,
                'the number could hold a decimal or a thousands mark. Set decimal = "." or decimal = ",".',
            )
        return False

    def _reject_values(
        self, column: str, is_invalid: np.ndarray, description: str, known: Collection[str] = ()
    ) -> None:
        if is_invalid.any():
            codes, values = self._encode_column(column)
            row_codes = pd.Series(codes, self._data.index)
            self._reporter.report_values(
                column, row_codes, values.texts, is_invalid, description, known
            )
