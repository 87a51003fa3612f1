import pandas as pd
import pytest

from forecast.ingest.readers.live_feed import read_reports
from tests.support.feeds import FeedNight, format_report, load_feed_election

HEADER = "area,party,votes,counted,winner\n"
PLAIN = HEADER + format_report("01", winner="red")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return load_feed_election(tmp_path_factory.mktemp("election"), 'timezone = "Europe/Paris"')


@pytest.fixture
def night(tmp_path, inputs):
    return FeedNight(tmp_path, *inputs)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffResults\r\n" + PLAIN.replace("\n", "\r\n").replace(",", ";") + "Source: Us\r\n",
        PLAIN.replace("01,", "1,").replace("30000", '"30,000"').replace(",100,", ",100%,"),
        PLAIN.replace("01,", "town 01,").replace("red", " RED").replace(",1\n", ",Yes\n"),
        PLAIN.replace(",1\n", ",red\n").replace(",0\n", ",red\n").rstrip(),
        PLAIN.replace(",100,", ",1.0,"),
        PLAIN.replace("01,", "T’ôwn—01,").replace("red", "R.É.D."),
        PLAIN + HEADER + "01,Total,50000,100,0\n01,Rejected ballots,90,100,0\nTotal,red,1,1,0\n",
        PLAIN.replace("other,2000", "Pirates,1500,100,0\n01,Independent,500"),
    ],
)
def test_notations_of_one_report_read_alike(night, content):
    assert night.read(content)["id"].tolist() == night.read(PLAIN)["id"].tolist()


def test_a_folded_name_matches_only_if_it_is_unambiguous(tmp_path):
    config, election = load_feed_election(tmp_path)
    names = ["Kings--Hants", "Côte Nord", "Cote-Nord"]
    election.races[0].areas.table.loc[["01", "02", "03"], "name"] = names
    labels = ["Kings—Hants", "Côte Nord", "CoteNord"]
    reports = FeedNight(tmp_path, config, election).read(
        HEADER + "".join(map(format_report, labels))
    )
    assert reports["area"].tolist() == ["01", "02", ""]


def test_the_total_of_unknown_areas_precedes_the_listed_ones(night):
    reports = night.read(HEADER + "".join(format_report(f"X{index}") for index in range(168)))
    assert len(reports) == 21
    assert "168 labels" in reports["message"][0]


def test_a_workbook_reads_as_its_csv_does(night, inputs):
    expected = night.read(PLAIN)["id"].tolist()
    pd.read_csv(night.path).to_excel(path := night.path.with_suffix(".xlsx"), index=False)
    assert read_reports(path, *inputs)["id"].tolist() == expected


def test_named_candidates_of_one_party_are_summed_and_a_repeated_row_counts_once(night):
    rows = "01,red,Ann,10\n01,red,Bob,20\n01,blue,Cy,25\n01,blue,Cy,25\n"
    (report,) = night.read("area,party,candidate,votes\n" + rows).itertuples()
    assert (report.votes[:2].tolist(), report.leader) == ([30, 25], 1)
    assert report.problem == "duplicate_rows"


@pytest.mark.parametrize(
    "text",
    ["2030-05-03 01:30", "2030-05-02T23:30:00Z", "03/05/2030 01:30", "5/3/2030 1:30 AM", "01:30"],
)
def test_a_time_without_a_zone_is_in_the_elections(night, text):
    reports = night.read(f"time,area,party,votes\n{text},01,red,5\n")
    assert reports["time"].tolist() == [pd.Timestamp("2030-05-02T23:30Z")]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (b"02,red,-5,100,0", "row 2, column 'votes'"),
        (b"02,red,#REF!,100,0", "row 2, column 'votes'"),
        (b"02,red,5,100,maybe", "row 2, column 'winner'"),
        (b"02,red,30,000,100,0", "row 2: it does not have the header's columns"),
        (b'02,"red,5,100,0', "row 2: it does not have the header's columns"),
        (b"02,r\xe9d,5,100,0", "row 2: it does not have the header's columns"),
        (b"99,red,5,100,0", "feed.csv, column 'area': '99'"),
    ],
)
def test_a_bad_row_is_described_and_hides_no_other_area(night, row, expected):
    reports = night.read(HEADER.encode() + row + b"\n" + format_report("01").encode())
    assert reports["area"][reports["problem"] == ""].tolist() == ["01"]
    (message,) = reports["message"][reports["problem"] != ""]
    assert expected in message
