"""The table of preference flows."""

import pytest

from forecast import InputError
from forecast.config import TableSource
from forecast.ingest.readers.transfer_table import read_transfers


def read_transfer_rows(directory, rows):
    (directory / "flows.csv").write_text("from,to,share\n" + rows.replace(" ", "\n"))
    return read_transfers(TableSource(path=directory / "flows.csv"))


@pytest.mark.parametrize(
    "rows", ["A,b,0.75 a,Exhausted,0.25 b,a,1", "a,b,75 a,exhausted,25 b,a,99"]
)
def test_shares_may_be_fractions_or_percentages(tmp_path, rows):
    assert read_transfer_rows(tmp_path, rows).shares.to_dict("index") == {
        "a": {"a": 0, "b": 0.75, "exhausted": 0.25},
        "b": {"a": 1, "b": 0, "exhausted": 0},
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,b,0.6 b,a,1", "'share'.*from 'a' add up to 0.6, not 1"),
        ("a,b,1 b,a,100", "'share'.*from 'a' add up to 1, not 100"),
        ("a,b,-1 b,a,1", "'share'.*below 0"),
        ("a,b,most b,a,1", "'share'.*not a number"),
        ("a,b,0.5 a,b,0.5 b,a,1", "'to'.*listed twice"),
        ("red,gren,1 green,red,1", "'to'.*'gren' has no flows.*Did you mean 'green'"),
        ("exhausted,a,1 a,a,1", "'from'.*go no further"),
    ],
)
def test_invalid_table_error_names_column_and_cause(tmp_path, rows, message):
    with pytest.raises(InputError, match=rf"flows\.csv.*{message}"):
        read_transfer_rows(tmp_path, rows)
