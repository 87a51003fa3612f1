"""Report invalid cells with their file, row and column, without identifying a respondent."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.errors import suggest_name
from forecast.ingest.formats.column_names import ColumnNames
from forecast.ingest.formats.distinct_values import ERROR_VALUE
from forecast.ingest.formats.table_file import TableFile
from forecast.ingest.privacy import find_quotable_values
from forecast.ingest.problems import report_problems

MAX_REPORTED_VALUES = 8


class CellProblem(NamedTuple):
    row_index: int
    """The index among all data rows of the file."""
    header_name: str
    cause: str


class CellReporter:
    """Reports one file's invalid cells. `row_indices` are indices among all its data rows.

    For a table of people, messages about a column give its values or its row numbers, never both.
    """

    def __init__(self, file: TableFile, source: TableSource, names: ColumnNames) -> None:
        self._file, self._source, self._names = file, source, names
        self._quoted_columns: set[str] = set()
        self.has_reported = False
        self.deferred: list[CellProblem] | None = None
        """If a list, it receives the deferrable problems, which are then not reported."""

    def report_rows(
        self, column: str, problems: list[tuple[np.ndarray, str]], deferrable: bool = True
    ) -> None:
        """Report or defer `problems`, each of which is row indices and the cause that they share."""
        header_name = self._names.get_header_name(column)
        if deferrable and self.deferred is not None:
            for row_indices, cause in problems:
                self.deferred += [CellProblem(index, header_name, cause) for index in row_indices]
        else:
            self.has_reported = True
            report_problems(
                [
                    f"{self._source.path}, {self._describe_rows(row_indices, column)}, "
                    f"column {header_name!r}: {cause}"
                    for row_indices, cause in problems
                ]
            )

    def report_values(
        self,
        column: str,
        codes: pd.Series,
        texts: pd.Series,
        is_invalid: np.ndarray,
        description: str,
        known: Collection[str],
    ) -> None:
        """Report each invalid value that occurs, as not being `description`.

        `codes` maps row indices to indices of `texts`, and `is_invalid` is a mask of `texts`.
        """
        counts = np.bincount(codes, minlength=len(texts))
        is_quoted = is_invalid = is_invalid & (counts > 0)
        if not is_invalid.any():
            return
        if self._source.is_personal:
            is_quoted = find_quotable_values(texts, counts, is_invalid)
        if not is_quoted.any():
            cause = f"the value is not {description}. It is not shown, as it may identify a person."
            return self.report_rows(column, [(codes.index.to_numpy()[is_invalid[codes]], cause)])
        self._quoted_columns.add(column)
        limit = MAX_REPORTED_VALUES if self.deferred is None else None
        quoted = codes[is_quoted[codes]].unique()[:limit]
        causes = [_explain_value(texts[code], column, description, known) for code in quoted]
        if limit and (omitted_count := is_invalid.sum() - len(quoted)):
            causes[-1] += f" There are {omitted_count:,} more such values."
        row_indices = (codes.index.to_numpy()[codes == code] for code in quoted)
        self.report_rows(column, list(zip(row_indices, causes, strict=True)))

    def _describe_rows(self, row_indices: np.ndarray, column: str) -> str:
        if self._source.is_personal and column in self._quoted_columns:
            return f"{len(row_indices):,} of its rows"
        first_row = f"row {self._file.get_row_numbers([row_indices[0]])[0]}"
        return first_row + (f" ({len(row_indices):,} rows in all)" if len(row_indices) > 1 else "")


def _explain_value(text: str, column: str, description: str, known: Collection[str]) -> str:
    if ERROR_VALUE.fullmatch(text):
        return (
            f"{text!r} is a spreadsheet error, not {description}. Correct the formula, or to read "
            f'it as blank, set missing = {{ "{column}" = ["{text}"] }} for this table.'
        )
    return f"{text!r} is not {description}. {suggest_name(text, known) if known else ''}".strip()
