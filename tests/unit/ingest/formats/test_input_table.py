"""Table reads text, codes, numbers and dates from differently formatted files."""

import gzip
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas import Series

from forecast import InputError
from forecast.config import TableSource
from forecast.ingest.formats.parsing import parse_numbers
from forecast.ingest.formats.table import Table

CLEAN = "area,sex,votes,share,date\n007,F,1200,45.5,2017-06-13\n1E5,F,30,2.25,2017-06-02\nNA,None,7,50,2017-06-03\n"
LONDON = ZoneInfo("Europe/London")


def open_table(tmp_path, text, name="t.csv", required=("area", "votes"), **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Table(TableSource(path=tmp_path / name, **options), required)


def assert_clean(table):
    assert list(table.read_codes("area", ["007", "1E5", "NA"], "an area")) == [0, 1, 2]
    assert list(table.read_codes("sex", ["F", "None"], "a level")) == [0, 0, 1]
    assert list(table.read_numbers("votes")) == [1200, 30, 7]
    assert list(table.read_numbers("share")) == [45.5, 2.25, 50]
    assert list(table.read_dates("date", LONDON).astype(str)) == [
        "2017-06-13",
        "2017-06-02",
        "2017-06-03",
    ]


def replace_dates(*dates):
    text = CLEAN
    for old, new in zip(("2017-06-13", "2017-06-02", "2017-06-03"), dates, strict=True):
        text = text.replace(old, new)
    return text


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("\nNA", "\n   \nNA"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "title": "Results, by area\n\n" + CLEAN,
    "padded title": "Results,,,,\n,,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n", 2) + ",,,,\n\n",
    "recased": CLEAN.replace("area,sex", " Area ,SEX").replace(",F,", ", f ,"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "percent": CLEAN.replace("45.5", "45.5%"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "day first": replace_dates("13/06/2017", "2/6/2017", "03.06.2017"),
    "month first": replace_dates("6/13/2017", "6/2/2017", "6/3/17"),
    "month names": replace_dates("13 June 2017", "2-Jun-17", '"Jun 3, 2017"'),
    "timestamps": replace_dates("2017-06-12T23:30:00Z", "2017-06-02 23:59:59", "20170603"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_formatting_variants_read_identically(tmp_path, name):
    assert_clean(open_table(tmp_path, VARIANTS[name]))


def test_gzip_file_with_glob_characters_in_name_is_read(tmp_path):
    assert_clean(open_table(tmp_path, gzip.compress(CLEAN.encode()), "it's [a]*.csv.gz"))


def test_columns_and_recode_keys_are_applied(tmp_path):
    text = CLEAN.replace("area,", "Seat Code,").replace(",F,", ",2,")
    assert_clean(
        open_table(tmp_path, text, columns={"area": "seat code"}, recode={"sex": {"2": "F"}})
    )


def test_ambiguous_date_order_requires_date_format(tmp_path):
    text = replace_dates("01/06/2017", "02/06/2017", "03/06/2017")
    with pytest.raises(InputError, match=r"row 2.*column 'date'.*day first or month first"):
        open_table(tmp_path, text).read_dates("date", LONDON)
    days = open_table(tmp_path, text, date_format="%d/%m/%Y").read_dates("date", LONDON)
    assert str(days[0]) == "2017-06-01"


def test_ambiguous_decimal_mark_requires_decimal_key(tmp_path):
    with pytest.raises(InputError, match="decimal or a thousands mark"):
        open_table(tmp_path, "area;votes\na;1.200\n").read_numbers("votes")
    assert (
        open_table(tmp_path, "area;votes\na;1.200\n", decimal=",").read_numbers("votes")[0] == 1200
    )


def test_error_gives_spreadsheet_row_number(tmp_path):
    table = open_table(tmp_path, "Title\narea,votes\na,1\n\n,\nb,many\n")
    with pytest.raises(InputError, match=r"t\.csv, row 6, column 'votes': 'many' is not a number"):
        table.read_numbers("votes")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "t.csv", "empty"),
        (b"area,votse\na,1\n", "t.csv", "no column 'votes'"),
        (b"area,votes,Votes\na,1,2\n", "t.csv", "appears twice"),
        (b"area,votes,x\na,1,2\nsecret,1", "t.csv", "row 3"),
        ("area,votes\né,1\n".encode("cp1252"), "t.csv", "UTF-8"),
        (
            gzip.compress(
                b"area,votes\n"
                + np.random.default_rng(0)
                .integers(9, size=9000)
                .astype("S1")
                .tobytes()
                .replace(b"", b",1\n")[3:]
            )[:-900],
            "t.csv.gz",
            "truncated",
        ),
        (b"area,votes", "t.parquet", "not the format"),
    ],
    ids=["empty", "column", "twice", "short row", "encoding", "gzip", "parquet"],
)
def test_unreadable_file_error_quotes_no_row(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message) as caught:
        open_table(tmp_path, content, name)
    assert "secret" not in str(caught.value)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.floats(-1e9, 1e9))
def test_parse_numbers_accepts_either_decimal_mark(number):
    english = f"{number:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    for text, mark in ((english, "."), (german, ",")):
        assert parse_numbers(Series([text]), mark)[0] == pytest.approx(number, abs=0.0051)
