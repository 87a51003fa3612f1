"""The dates, rows and figure columns of a poll file."""

from datetime import date

import pytest

from forecast import InputError
from tests.support.poll_reading import read_poll_file

PARTIES = ["Red", "Blue", "Green"]


@pytest.fixture
def read_polls(tmp_path):
    def write_and_read(text, parties=PARTIES, **keys):
        (tmp_path / "p.csv").write_text(text, encoding="utf-8")
        return read_poll_file(tmp_path / "p.csv", parties, **keys).polls

    return write_and_read


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("29 Apr – 2 May 2031", "2031-04-29", "2031-05-02"),
        ("29 Apr-2 May 2031[a]", "2031-04-29", "2031-05-02"),
        ("2-3 May 2031", "2031-05-02", "2031-05-03"),
        ("May 2–3, 2031", "2031-05-02", "2031-05-03"),
        ("Apr 29-May 2, 2031", "2031-04-29", "2031-05-02"),
        ("30 Dec – 2 Jan 2031", "2030-12-30", "2031-01-02"),
        ("30 Dec 2030 to 2 Jan 2031", "2030-12-30", "2031-01-02"),
        ("2031-04-29 - 2031-05-02", "2031-04-29", "2031-05-02"),
        ("2-May-31", "2031-05-02", "2031-05-02"),
        ("2031-05-02", "2031-05-02", "2031-05-02"),
        ("47970", "2031-05-02", "2031-05-02"),
        ("29 Apr – 2 May", "2031-04-29", "2031-05-02"),
        ("28–30 Dec", "2030-12-28", "2030-12-30"),
    ],
)
def test_fieldwork_range_is_parsed(read_polls, text, start, end):
    polls = read_polls(f'pollster,dates,Red,Blue\nA,"{text}",50,40', polling_day=date(2031, 5, 8))
    assert [str(day.date()) for day in polls.details.loc[0, ["start", "end"]]] == [start, end]


def test_missing_year_is_inferred_only_if_unambiguous(read_polls):
    text = "pollster,dates,Red,Blue\nA,2 May,50,40\nB,3 Dec,50,40\nC,4 Jun,50,40\nD,9 Apr,30,60"
    with pytest.raises(InputError, match=r"no year\. Add a column 'year', or set polling_day"):
        read_polls(text)
    with pytest.raises(InputError, match=r"row 5.*may be of several years"):
        read_polls(text, polling_day=date(2031, 5, 8))


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("approval", 65, "add up to 162"),
        ("Tory", 7, None),
        ("Gree", 1, "Did you mean 'Green'"),
    ],
)
def test_implausible_unknown_column_is_rejected(read_polls, column, value, cause):
    green = {"approval": ("Green,", "7,")}.get(column, ("", ""))
    text = f"pollster,end,Red,Blue,{green[0]}{column}\nA,2031-05-02,50,40,{green[1]}{value}"
    with pytest.raises(InputError, match=f"p.csv, column '{column}'.*{cause or 'has 7%'}.*ignore"):
        read_polls(text)
    assert column.lower() not in read_polls(text, options={"ignore": [column]}).shares


def test_minor_party_column_is_kept(read_polls):
    polls = read_polls("pollster,end,Red[a],Blue %,Green,Pirates\nA,2031-05-02,50,40,7,2")
    assert polls.shares.loc[0].to_dict() == {"red": 50, "blue": 40, "green": 7, "pirates": 2}


def test_text_in_party_column_is_rejected(read_polls):
    with pytest.raises(InputError, match="column 'Green': 'some' is not a number"):
        read_polls("pollster,end,Red,Blue,Green\nA,2031-05-02,50,40,some")


def test_joint_figure_is_split_by_previous_result(read_polls, tmp_path):
    (tmp_path / "previous.csv").write_text("party,share\nRed,40\nBlue,45\nGreen,15")
    polls = read_polls(
        "pollster,end,Red,Right,Blue,Green\nA,2031-05-02,60,40,,\nB,2031-05-02,60,40,35,5",
        tables={"previous": tmp_path / "previous.csv"},
        system={"sisters": {"Right": ["Blue", "Green"]}},
    )
    assert polls.shares[["blue", "green"]].to_numpy().ravel() == pytest.approx([30, 10, 35, 5])


def test_result_and_average_rows_are_skipped(read_polls):
    pollsters = [
        "2029 general election[a]",
        "Election 2029",
        "Last election",
        "Average",
        "Election Data",
        "YouGov/Election Day",
    ]
    polls = read_polls(
        "\n".join(
            [
                "pollster,end,Red,Blue,Sonstige",
                *(f"{pollster},2031-05-02,50,40,10" for pollster in pollsters),
            ]
        )
    )
    assert polls.details.pollster.tolist() == pollsters[4:]
