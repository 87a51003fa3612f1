"""Titles, notes, index columns and encodings do not change the data that is open_table."""

import gzip

import pandas as pd
import pytest

from forecast import InputError
from forecast.config import TableSource
from forecast.ingest.formats.table import Table

CLEAN = "area,party,votes\nNé,red,1\nb,blue,2\n"
ROWS = pd.DataFrame({"area": ["Né", "b"], "party": ["red", "blue"], "votes": [1, 2]})
TITLE = '"Results\nof May",,\n\n'


@pytest.fixture
def open_table(tmp_path):
    def write_and_open(content, name="t.csv", expected=("area",), **keys):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Table(TableSource(path=tmp_path / name, **keys), expected)

    return write_and_open


def assert_clean(table):
    assert table.columns[:3] == ["area", "party", "votes"]
    assert (list(table.read_text("area")), list(table.read_numbers("votes"))) == (
        ["Né", "b"],
        [1, 2],
    )


@pytest.mark.parametrize("expected", [["area"], []])
@pytest.mark.parametrize(
    "text",
    [
        TITLE + CLEAN,
        ROWS.to_csv(),
        ROWS.rename_axis("Unnamed: 0").to_csv(),
        CLEAN + "\nSource: the returning officers\nwith our corrections\n",
        CLEAN + "Source: the count,,\n",
        CLEAN + "Sources: councils, courts, papers, and radio",
        CLEAN + '"Note: two\nlines"\n* Recounted\n',
    ],
)
def test_titles_notes_and_index_columns_are_skipped(open_table, text, expected):
    assert_clean(open_table(text, expected=expected))


@pytest.mark.parametrize(
    "last_rows", ["c", "* c,red", "\nNewcastle upon Tyne", "c,red\nSource: x", "Note: x\nc,red,3"]
)
def test_truncated_row_is_not_treated_as_note(open_table, last_rows):
    row = 6 + last_rows.startswith("\n")
    with pytest.raises(InputError, match=f"row {row} does not have the header's columns"):
        open_table(TITLE + CLEAN + last_rows)


def test_multiline_title_counts_as_one_row(open_table):
    with pytest.raises(InputError, match="row 4, column 'votes': a number is missing"):
        open_table(TITLE + "area,party,votes\nc,,\nb,red,1\nSource: x").read_numbers("votes")


def test_workbook_source_note_is_skipped(open_table, tmp_path):
    pd.concat([ROWS, pd.DataFrame({"area": ["Source: x"]})]).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    assert_clean(open_table((tmp_path / "a.xlsx").read_bytes(), "t.xlsx"))


def test_parquet_index_is_skipped_and_compound_columns_are_text(open_table):
    rows = ROWS.assign(tags=[["x"], []], raw=[b"\xff", b""]).set_axis([7, 3])
    table = open_table(rows.to_parquet(index=True), "t.parquet")
    assert_clean(table)
    assert table.columns[3:] == ["tags", "raw"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_non_utf8_file_requires_encoding_key(open_table, encoding):
    with pytest.raises(InputError, match=r"not UTF-8 text\. Set this table's encoding"):
        open_table(CLEAN.encode(encoding))
    assert_clean(open_table(CLEAN.encode(encoding), encoding=encoding))
    assert_clean(open_table(gzip.compress(CLEAN.encode(encoding)), "t.csv.gz", encoding=encoding))


def test_unknown_encoding_is_rejected():
    with pytest.raises(ValueError, match="'klingon' is not an encoding"):
        TableSource(path="t.csv", encoding="klingon")
