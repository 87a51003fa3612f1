"""Reading an election from tables of areas and parties."""

from datetime import date

import numpy as np
import pytest

from forecast import InputError
from forecast.config import BallotId
from forecast.ingest.readers.election import read_election
from tests.support.sandbox import build_config


@pytest.fixture
def read_tables(tmp_path):
    def write_and_read(system, parties, prior=None, **texts):
        texts = {"areas": "area\nN\nS\n", "toplines": ""} | texts
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        tables = {name: tmp_path / f"{name}.csv" for name in texts}
        return read_election(
            build_config(system, parties=parties, tables=tables, prior=prior or {})
        )

    return write_and_read


def test_withdrawal_affects_only_its_own_ballot_from_its_date(read_tables):
    election = read_tables(
        {"kind": "mixed", "law": "new_zealand"},
        ["red", "blue"],
        candidates="area,party,withdrawn\nN,red,2031-05-02\nN,blue,\nS,red,\nS,blue,\n",
    )
    before, after = (election.apply_withdrawals(date(2031, 5, day)) for day in (1, 2))
    assert list(after.ballots) == [BallotId.LIST, BallotId.CONSTITUENCY]
    assert before.local_ballot.standing[:, 0].tolist() == [True, True]
    assert after.local_ballot.standing[:, 0].tolist() == [False, True]
    assert after.main_ballot.standing.all()
    assert election.fingerprint == before.fingerprint != after.fingerprint


def test_unmodelled_areas_are_a_reported_race_that_is_not_mapped(read_tables):
    election = read_tables(
        {"kind": "referendum"},
        ["yes", "no"],
        unmodelled="area,electorate,turnout_pct,no_pct,no_sd\nIsle,1000,60,70,5\n",
    )
    prior = election.races[1].fixed_prior
    assert (election.areas.codes, election.mapped_area_codes) == (["N", "S", "Isle"], ["N", "S"])
    np.testing.assert_allclose([prior.voters, prior.share, prior.sd], [[600], [0.3], [0.05]])
    votes = [np.array([[1, 2], [3, 4]]), np.array([[5, 6]])]
    assert election.aggregate_votes(votes).tolist() == [[1, 2], [3, 4], [5, 6]]


def test_unmodelled_area_cannot_repeat_a_modelled_one(read_tables):
    unmodelled = "area,electorate,turnout_pct,yes_pct,yes_sd\nn,1000,60,70,5\n"
    with pytest.raises(InputError, match="'n' would be counted twice"):
        read_tables({"kind": "referendum"}, ["yes", "no"], unmodelled=unmodelled)


RELATIVE_MARGIN = {"relative_margin": {"column": "lean", "parties": ["red", "blue"]}}
RACE_AREAS = "area,lean,held_by\nN,5,red\nS,-5,\nW,0,blue\n"
RACE_CANDIDATES = """\
area,party,name,incumbent,caucus
N,ind,Ada,1,red
N,blue,Ben,0,
S,blue,Cy,1,
S,blue,Di,0,blue
S,red,Ed,0,
W,red,Flo,0,
W,blue,Gus,0,
"""
RACE_PREVIOUS = "area,party,votes\nN,red,600\nN,blue,400\nW,red,1800\nW,blue,1200\n"


@pytest.fixture
def read_races(read_tables):
    def read_with_defaults(prior=RELATIVE_MARGIN, **texts):
        defaults = {"areas": RACE_AREAS, "candidates": RACE_CANDIDATES, "previous": RACE_PREVIOUS}
        return read_tables({}, ["red", "blue", "ind"], prior, **defaults | texts)

    return read_with_defaults


def test_nominees_of_one_party_share_a_column(read_races):
    ballot = read_races().local_ballot
    assert ballot.candidate_counts[1, :2].tolist() == [1, 2]
    assert ballot.is_incumbent[1, :2].tolist() == [False, True]
    assert ballot.caucus_indices[0].tolist() == [0, 1, 0, 3]


def test_holder_is_the_incumbent_of_the_caucus_or_of_a_new_area_or_else_held_by(read_races):
    assert read_races().local_ballot.previous_winners.tolist() == [2, 1, 1]


def test_area_without_previous_votes_needs_a_relative_margin(read_races):
    ballot = read_races().local_ballot
    assert ballot.area_weights.tolist() == [1000, 2000, 3000]
    assert ballot.previous_shares[:2].tolist() == [0.6, 0.4]
    with pytest.raises(InputError, match="no votes for the area 'S'"):
        read_races(prior={})


def test_holdovers_are_summed_by_caucus_and_hashed(read_races):
    election = read_races(holdovers="party,seats,caucus\nred,3,\nGreen,1,red\nind,2,\nTotal,6,\n")
    assert election.holdovers == {"red": 4, "ind": 2}
    assert election.fingerprint != read_races().fingerprint


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("holdovers", "party,seats\nred,1.5\n", "column 'seats'.*whole number"),
        ("holdovers", "party,seats\nred,1e12\n", "column 'seats'.*at most 10,000"),
        ("holdovers", "party,seats\ngreen,1\n", "column 'party'.*'green'"),
        ("holdovers", "party,seats,caucus\nind,1,rde\n", "column 'caucus'.*'rde'"),
        ("candidates", RACE_CANDIDATES + "N,ind,Hal,0,blue\n", "column 'caucus'.*same caucus"),
    ],
)
def test_invalid_seats_and_caucuses_are_rejected(read_races, table, text, message):
    with pytest.raises(InputError, match=f"{table}.csv.*{message}"):
        read_races(**{table: text})


def test_codes_with_leading_zeros_and_letters_are_labels(read_tables):
    election = read_tables({}, ["red", "blue"], areas="area,department\nN,01\nS,02\nW,2A\n")
    assert election.areas.table["department"].tolist() == ["01", "02", "2A"]
