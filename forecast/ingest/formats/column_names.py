"""Map a file's header to the standard column names that readers use."""

from collections.abc import Iterable, Mapping

import pandas as pd

from forecast.config import TableSource
from forecast.errors import InputError, suggest_name
from forecast.ingest.formats.table_file import TableFile
from forecast.runtime import normalize_label


class ColumnNames:
    """The standard name of each column: its normalised header, an alias or the `columns` key."""

    def __init__(self, file: TableFile, source: TableSource, aliases: Mapping[str, str]) -> None:
        self._file, self._source = file, source
        self._renamed = {normalize_label(name): header for name, header in source.columns.items()}
        headers = [normalize_label(header) for header in file.header]
        for alias, name in aliases.items():
            if normalize_label(alias) in headers and name not in headers:
                self._renamed.setdefault(name, alias)
        names = {normalize_label(header): name for name, header in self._renamed.items()}
        self.names = pd.Index(
            [names.get(header, "" if header in self._renamed else header) for header in headers]
        )
        """In file order. Empty for a column that has no header, or whose name another has taken."""
        if (duplicates := self.names[self.names.duplicated() & (self.names != "")]).size:
            subject = f"the column {duplicates[0]!r}" if self._may_quote else "a column's name"
            raise InputError(f"{source.path}: {subject} appears twice.")

    @property
    def _may_quote(self) -> bool:
        """False if the header row may be a respondent's answers."""
        return self._file.has_header and (
            self._file.recognized_column_count > 0 or not self._source.is_personal
        )

    def get_header_name(self, column: str) -> str:
        """Return the file's spelling of the standard name `column`."""
        return self._renamed.get(column) or next(
            (header for header in self._file.header if normalize_label(header) == column), column
        )

    def describe_missing_column(self, column: str, available: Iterable[str]) -> str:
        """Return the error message for a required `column` that the file lacks."""
        header = self._renamed.get(column, column)
        hint = suggest_name(header, available) if self._may_quote else "Is the header missing?"
        advice = f'If it has another name, set columns = {{ {column} = "..." }} for this table.'
        return f"{self._source.path}: there is no column {header!r}. {hint} {advice}"
