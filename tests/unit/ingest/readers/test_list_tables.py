"""Reading the tables of an election whose lists sit in groups."""

import numpy as np
import pytest

from forecast import InputError
from forecast.ingest.readers.election import read_election
from tests.support.sandbox import build_config

TABLES = {
    "constituencies": "constituency,seats\nN,4\nS,5\n",
    "lists": "list,group\nAmber,left\nSlate,right\nFern,left\n",
    "previous": "constituency,list,votes\nN,Amber,510\nN,Slate,333\nN,Fern,91\nS,Amber,207\nS,Slate,640\nS,Fern,88\n",
}
SHARES = "constituency,list,share_pct\nN,Amber,55\nN,Slate,35\nN,Fern,9\n"


@pytest.fixture
def read_tables(tmp_path):
    def write_and_read(**overrides):
        for name, text in (TABLES | overrides).items():
            (tmp_path / f"{name}.csv").write_text(text)
        tables = {name: tmp_path / f"{name}.csv" for name in [*TABLES, "polls"]}
        return read_election(build_config(parties=["left", "right"], tables=tables))

    return write_and_read


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("constituencies", "Total,9"),
        ("lists", "Total,"),
        ("previous", "N,Total,934\nS,Total,935"),
        ("previous", "N,Electorate,2000\nN,Spoilt ballots,40"),
        ("previous", "Total,Amber,717\nTotal,Slate,973"),
    ],
)
def test_summary_rows_are_excluded(read_tables, table, rows):
    expected = read_tables().races[0].main_ballot
    actual = read_tables(**{table: TABLES[table] + rows}).races[0].main_ballot
    assert actual.areas.codes == expected.areas.codes
    assert actual.candidate_codes == expected.candidate_codes
    assert np.array_equal(actual.previous_votes, expected.previous_votes)


@pytest.mark.parametrize(
    ("previous", "message"),
    [
        (TABLES["previous"] + "N,Yhteensä,934\nS,Yhteensä,935", "row 8.* sum of other rows"),
        (TABLES["previous"] + "N,Amber,510", "row 8.* appears twice"),
        (SHARES + "S,Amber,22\nS,Slate,6.8\nS,Fern,9", "row 5.* add up to 38%"),
        (SHARES + "S,Amber,0.22\nS,Slate,0.68\nS,Fern,0.09", "row 5.* add up to 1%"),
        (SHARES + "S,Amber,22\nS,Slate,68\nS,Fern,95", "row 5.* add up to 185%"),
        (SHARES, "no rows for 'S'"),
    ],
)
def test_implausible_previous_result_is_rejected(read_tables, previous, message):
    with pytest.raises(InputError, match=rf"previous\.csv.*{message}"):
        read_tables(previous=previous)


def test_pooled_list_is_never_the_previous_winner(read_tables):
    election = read_tables(previous=TABLES["previous"] + "N,Others,600")
    assert election.races[0].main_ballot.previous_winners.tolist() == [0, 1]


def test_votes_aggregate_to_groups_in_proportion_to_seat_order(read_tables):
    election = read_tables(lists="list,group\nAmber,left\nSlate,right\nFern,left|right|right\n")
    votes = np.array([[10, 20, 30, 1], [40, 50, 60, 2]])
    assert election.areas.codes == ["N", "S"]
    np.testing.assert_allclose(election.aggregate_votes([votes]), [[20, 40, 1], [60, 90, 2]])


def test_votes_aggregate_to_countries_if_there_are_several(read_tables):
    election = read_tables(
        constituencies="country,poll_file,constituency,seats\nX,a,N,4\nY,c,E,1\nY,c,W,2\nX,b,S,5\n",
        lists="country,poll_file,list,group\nX,a,Amber,left\nX,b,Slate,right\nY,c,Fern,left\n",
        previous="country,constituency,list,votes\nX,N,Amber,9\nX,S,Slate,8\nY,E,Fern,7\nY,W,Fern,5\n",
    )
    votes = [np.array([[10, 1]]), np.array([[20, 2], [30, 3]]), np.array([[40, 4]])]
    assert election.areas.table["seats"].to_dict() == {"X": 9, "Y": 3}
    assert election.mapped_area_codes == ["X", "Y"]
    np.testing.assert_allclose(election.aggregate_votes(votes), [[10, 40, 5], [50, 0, 5]])
