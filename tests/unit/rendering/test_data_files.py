"""The workbook writer and the data dictionary."""

from datetime import date
from io import BytesIO

import openpyxl
import pandas as pd

from forecast.domain import TABLE_COLUMNS
from forecast.rendering.downloads.data_dictionary import COMMON_COLUMNS, FILES
from forecast.rendering.downloads.data_files import TABLE_NAMES
from forecast.rendering.downloads.xlsx_workbook import render_workbook

TEXTS = ["+Europa", "=1+1", "{=1+1}", "007", "1e5", "Grünen", "http://a.example", "<r>&</r>"]


def test_data_dictionary_covers_every_schema_column():
    for file, table in TABLE_NAMES.items():
        assert set(TABLE_COLUMNS.get(table, [])) <= {*COMMON_COLUMNS, *FILES[file].columns}, file


def test_workbook_keeps_text_as_text_and_has_a_fixed_timestamp():
    content = render_workbook({"names": pd.DataFrame({"=name": TEXTS})}, "T", date(2031, 5, 6))
    book = openpyxl.load_workbook(BytesIO(content))
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in book["names"]["A"]]
    assert cells == [(text, "s", None) for text in ["=name", *TEXTS]]
    assert book.properties.created.date() == book.properties.modified.date() == date(2031, 5, 6)
