from datetime import date

import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.config import BallotId, TableSource
from forecast.domain import Areas, Ballot, Election, build_candidates
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.estimate_table import EstimateTable
from tests.support.sandbox import build_config

DAY, NAN = date(2030, 5, 10), np.nan


@pytest.fixture
def read_rows(tmp_path):
    config = build_config(parties=["red", "blue", "other"], tables={"toplines": "polls.csv"})
    areas = Areas(pd.DataFrame({"name": ["Ash", "Elm"]}, ["01", "02"]))
    ballot = Ballot.create(areas, build_candidates(config))
    election = Election.from_ballots(config, {BallotId.SINGLE: ballot})

    def read_table(*rows, header="forecaster,area,party,share", **keys):
        path = tmp_path / "estimates.csv"
        path.write_text("\n".join([header, *rows]))
        table = Table(TableSource(path=path, **keys), header.split(",")[:4])
        return EstimateTable.from_table(table, config, election, DAY)

    return read_table


def assert_percentages(table, expected):
    np.testing.assert_allclose(100 * table.shares["main", BallotId.SINGLE], expected)


def test_only_each_forecasters_latest_known_release_is_read(read_rows):
    header = "forecaster,area,party,share,date"
    current = "A,01,red,40,2030-05-10", "B,02,red,20,", "C,01,red,10,2030-01-01"
    unused = "a,01,red,30,2030-04-01", "A,01,red,oops,2030-05-11", "B,02,red,9,2030-05-09"
    table = read_rows(*unused, *current, "D,01,red,50,2030-06-01", header=header)
    releases = [(each.forecaster, each.day, each.areas) for each in table.releases]
    assert releases == [("A", DAY, 1), ("B", None, 1), ("C", date(2030, 1, 1), 1)]
    assert table.fingerprint == read_rows(*current[::-1], header=header).fingerprint
    assert table.fingerprint != read_rows(*current[:2], unused[0], header=header).fingerprint


@pytest.mark.parametrize("unreported", [[], ["A,02,red,,2030-05-03"], ["A,02,red,0,2030-05-03"]])
def test_later_release_supersedes_only_the_areas_in_which_it_has_figures(read_rows, unreported):
    earlier = "A,01,red,40,2030-05-01", "A,01,blue,60,2030-05-01", "A,02,red,30,2030-05-01"
    rows = *earlier, "A,Ash,red,0.45,2030-05-03", *unreported
    table = read_rows(*rows, header="forecaster,area,party,share,date")
    assert [(each.day.day, each.areas) for each in table.releases] == [(1, 1), (3, 1)]
    assert_percentages(table, [[[NAN] * 3, [30, NAN, NAN]], [[45, NAN, NAN], [NAN] * 3]])


@pytest.mark.parametrize("rows", [[], ["A,01,red,40,2030-05-11"], ["A,01,red,,2030-05-01"]])
def test_table_without_a_known_figure_is_empty(read_rows, rows):
    table = read_rows(*rows, header="forecaster,area,party,share,date")
    assert not table.releases and not table.shares


def test_each_forecaster_may_use_fractions_or_percentages(read_rows):
    table = read_rows("A,01,red,0.6", "A,01,blue,0.4", "B,ash,Red,99.5", "B,ash,blue,0.5")
    assert_percentages(table, [[[60, 40, NAN], [NAN] * 3], [[99.5, 0.5, NAN], [NAN] * 3]])


def test_zero_is_a_figure_unless_the_party_or_area_has_no_other(read_rows):
    table = read_rows(
        *("A,01,red,100", "A,01,blue,0", "A,01,other,0", "A,02,red,60", "A,02,blue,40"),
        *("B,01,red,50", "B,02,red,0"),
    )
    assert_percentages(table, [[[100, 0, NAN], [60, 40, NAN]], [[50, NAN, NAN], [NAN] * 3]])


def test_unknown_areas_are_left_out_and_minor_parties_are_pooled(read_rows):
    rows = "A,01,red,60", "A,01,other,2", "A,01,pink,3", "A,01,teal,4", "A,Isle,unionist,500"
    table = read_rows(*rows, recode={"party": {"teal": "other"}})
    assert_percentages(table, [[[60, NAN, 9], [NAN] * 3]])
    assert [note.split(": ")[-1] for note in table.notes] == ["Isle.", "pink."]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["A,01,red,40", "A,Ash,red,41"], "'party'.*gives the party twice"),
        (["A,01,red,70", "A,01,blue,70"], "'share'.*sum to more than 110%"),
        (["A,01,red,-1"], "'share'.*below 0"),
        (["A,01,red,40", "B,X1,red,40"], "'area'.*'B' has none of the election's areas"),
        (["A,01,red,40", "A,01,Tories,40"], "'party'.*'Tories' is not one of the parties"),
        (["A,01,red,90", "A,01,blues,4"], "'party'.*Did you mean 'blue'"),
        ([",01,red,40"], "'forecaster'.*empty"),
    ],
)
def test_invalid_table_is_rejected(read_rows, rows, message):
    with pytest.raises(InputError, match=rf"estimates\.csv.*{message}"):
        read_rows(*rows)
