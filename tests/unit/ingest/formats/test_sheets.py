"""Merged ranges and error cells, in each workbook format and in CSV."""

import zipfile

import pytest
import xlsxwriter

from forecast import InputError
from forecast.config import PollSource, TableSource
from forecast.ingest.formats.table import Table

HEADER = ["area", "party", "votes"]
ODS_NAMESPACES = {
    "office": "urn:oasis:names:tc:opendocument:xmlns:office:1.0",
    "table": "urn:oasis:names:tc:opendocument:xmlns:table:1.0",
    "text": "urn:oasis:names:tc:opendocument:xmlns:text:1.0",
    "calcext": "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0",
}


def write_xlsx(path, rows, merged_ranges):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for top, left, bottom, right in merged_ranges:
            sheet.merge_range(top, left, bottom, right, "")
        for row_index, row in enumerate(rows):
            for column_index, value in enumerate(row):
                if str(value).startswith("#"):
                    sheet.write_formula(row_index, column_index, "=1/0", None, value)
                else:
                    sheet.write(row_index, column_index, value)


def format_ods_cell(value, span):
    if value is None:
        return "<table:covered-table-cell/>"
    if isinstance(value, int):
        kind = f'office:value-type="float" office:value="{value}"'
    elif value.startswith("#"):
        kind = 'office:value-type="string" office:string-value="" calcext:value-type="error"'
    else:
        kind = 'office:value-type="string"'
    return f"<table:table-cell {kind} {span}><text:p>{value}</text:p></table:table-cell>"


def write_ods(path, rows, merged_ranges):
    spans = {
        (top, left): f'table:number-rows-spanned="{bottom - top + 1}" '
        f'table:number-columns-spanned="{right - left + 1}"'
        for top, left, bottom, right in merged_ranges
    }
    body = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    for row_index, row in enumerate(rows):
        cells = (format_ods_cell(x, spans.get((row_index, n), "")) for n, x in enumerate(row))
        body += f"<table:table-row>{''.join(cells)}</table:table-row>"
    namespaces = " ".join(f'xmlns:{name}="{uri}"' for name, uri in ODS_NAMESPACES.items())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def write_csv(path, rows, merged_ranges):
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))


@pytest.fixture
def read_table(tmp_path):
    def write_and_read(suffix, rows, merged_ranges=(), source_type=TableSource, **keys):
        path = tmp_path / f"table.{suffix}"
        {"xlsx": write_xlsx, "ods": write_ods, "csv": write_csv}[suffix](path, rows, merged_ranges)
        return Table(source_type(path=path, **keys), HEADER)

    return write_and_read


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_merged_range_is_filled_except_in_title_and_note(read_table, suffix):
    rows = [
        ["Results", None, None],
        HEADER,
        ["North", "Red", 10],
        [None, "Blue", 20],
        ["South", None, 30],
        ["Source: the returning officer", None, None],
    ]
    table = read_table(suffix, rows, [(0, 0, 0, 2), (2, 0, 3, 0), (4, 0, 4, 1), (5, 0, 5, 2)])
    assert table.read_text("area").tolist() == ["North", "North", "South"]
    assert table.read_text("party").tolist() == ["Red", "Blue", "South"]
    assert table.read_numbers("votes").tolist() == [10, 20, 30]


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_number_merged_across_columns_is_rejected(read_table, suffix):
    table = read_table(suffix, [[*HEADER, "more"], ["North", "Red", 28, None]], [(1, 2, 1, 3)])
    with pytest.raises(InputError, match=r"column 'votes'.*28 \(merged across columns\)"):
        table.read_numbers("votes")


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "csv"])
@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A"])
def test_error_value_is_rejected_in_any_column_that_is_read(read_table, suffix, error):
    table = read_table(suffix, [HEADER, ["North", "Red", error], ["North", error, error]])
    assert table.read_text("area").tolist() == ["North", "North"]
    assert table.is_numeric("votes")
    for read_column in (
        lambda: table.read_numbers("votes", allow_blank=True),
        lambda: table.read_text("party"),
        lambda: table.read_labels("party"),
    ):
        with pytest.raises(InputError, match=f"row .*'{error}' is a spreadsheet error.*missing"):
            read_column()


@pytest.mark.parametrize("keys", [{"missing": {"votes": ["#N/A"]}}, {"source_type": PollSource}])
def test_na_error_is_blank_in_polls_or_under_missing_key(read_table, keys):
    table = read_table("xlsx", [HEADER, ["North", "Red", "#N/A"]], **keys)
    assert str(table.read_numbers("votes", allow_blank=True)[0]) == "nan"
