"""Totals and statistics are never read as areas or parties."""

import pytest

from forecast import InputError
from forecast.ingest.readers.transfer_table import read_transfers
from forecast.ingest.validation.total_rows import is_not_votes
from tests.support.input_reading import read_single_ballot
from tests.support.sandbox import build_config

AREAS = "area,name,seats\na,Ash,1\nb,Birch,1\nc,Cedar,1\n"
WIDE = "area,red,blue\na,600,400\nb,300,500\nc,100,200\n"
LONG = "area,party,votes\na,red,600\na,blue,400\nb,red,300\nb,blue,500\nc,red,100\nc,blue,200\n"
WIDE_WITH_TOTAL = "area,red,blue,{}\na,600,400,1000\nb,300,500,800\nc,100,200,300\n"
TOTAL_ROWS = "a,{0},1000\nb,{0},800\nc,{0},300\n"


@pytest.fixture
def configure_tables(tmp_path):
    def write_and_configure(**texts):
        tables = {name: tmp_path / f"{name}.csv" for name in {"areas", *texts}}
        for name, text in ({"areas": AREAS} | texts).items():
            tables[name].write_text(text)
        parties = {"red": {}, "blue": {}, "other": {"takes_rest": True}}
        return build_config(parties=parties, tables={"toplines": "polls.csv", **tables})

    return write_and_configure


@pytest.mark.parametrize(
    ("name", "clean", "totalled"),
    [
        ("previous", WIDE, WIDE_WITH_TOTAL.format("Grand Total") + "TOTAL,1000,1100,2100\n"),
        ("previous", LONG, LONG + TOTAL_ROWS.format("Total") + "Total,red,1000\nTotal:,,2100\n"),
        ("areas", AREAS, AREAS + "Total,,3\n"),
        ("areas", AREAS, AREAS + ",Total,3\n"),
        ("areas", AREAS, AREAS.replace("seats", "seats,Total").replace(",1", ",1,5")),
        ("candidates", LONG, LONG + "Total,,2100\n"),
        ("candidates", LONG, LONG.replace("votes", "votes,Total").replace("0\n", "0,5\n")),
    ],
)
def test_labelled_totals_are_ignored(configure_tables, name, clean, totalled):
    expected = read_single_ballot(configure_tables(**{name: clean})).fingerprint
    assert read_single_ballot(configure_tables(**{name: totalled})).fingerprint == expected


def test_labelled_totals_are_ignored_in_transfers(configure_tables):
    flows = "from,to,share\nred,blue,100\nred,Total,100\nblue,red,100\nTotal,,200\n"
    shares = read_transfers(configure_tables(transfers=flows).tables.transfers).shares
    assert shares.to_numpy().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("previous", "message"),
    [
        (WIDE_WITH_TOTAL.format("Summe"), r'sum of the other parties. Set ignore = \["summe"\]'),
        (LONG + TOTAL_ROWS.format("Summe"), r'Set drop.party = \["Summe"\]'),
        (WIDE + "Land,1000,1100\n", r'sum of the other areas. Set drop.area = \["Land"\]'),
        ("area,red,blue,other\na,600,400,few\n", "row 2, column 'other': 'few' is not a number"),
    ],
)
def test_unlabelled_total_or_text_in_result_is_rejected(configure_tables, previous, message):
    with pytest.raises(InputError, match=message):
        read_single_ballot(configure_tables(previous=previous))


def test_table_with_only_a_total_row_is_rejected(configure_tables):
    with pytest.raises(InputError, match=r"candidates\.csv: the table has no rows"):
        read_single_ballot(configure_tables(candidates="area,party,votes\nTotal,,0\n"))


def test_is_not_votes_distinguishes_statistics_from_parties():
    statistics = ["Electorate", "Spoilt ballots", "Blank and void", "Total votes cast:", "Nuls"]
    parties = ["Voters' Union", "Majority Party", "None of the above", "Ballot Reform"]
    assert list(filter(is_not_votes, statistics + parties)) == statistics
