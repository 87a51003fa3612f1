"""The shipped laws reproduce official results."""

import io

import pandas as pd
import pytest

import forecast
from forecast.config import LAWS_DIRECTORY

LAWS = {
    **dict.fromkeys(["es2015", "es2016", "es2019-04", "es2019-11", "es2023"], "spain"),
    **dict.fromkeys(["no2013", "no2017", "no2021", "no2025"], "norway"),
    **dict.fromkeys(["nz2011", "nz2014", "nz2017"], "new_zealand"),
    **dict.fromkeys(["scotland2007", "scotland2011"], "scotland"),
    **dict.fromkeys(["pl2015", "pl2019"], "poland"),
    **dict.fromkeys(["pt2019", "pt2022", "pt2024"], "portugal"),
    **dict.fromkeys(["nl2021", "nl2023"], "netherlands"),
    **dict.fromkeys(["dk2015", "dk2019"], "denmark"),
    "fi2019": "finland",
    "gr2019": "greece_2012",
    "gr2023-05": "greece_2023_may",
    "gr2023-06": "greece",
    "se2018": "sweden",
    "de2025": "germany",
}


def allocate_election(shared_data, election, **options):
    directory = shared_data / "systems" / election
    votes, areas = directory / "votes.csv", directory / "areas.csv"
    return forecast.allocate(votes, LAWS[election], areas=areas, **options)


@pytest.mark.parametrize("election", LAWS)
def test_official_totals_are_reproduced(shared_data, election):
    official = pd.read_csv(shared_data / "systems" / election / "seats.csv").query("seats > 0")
    totals = allocate_election(shared_data, election, totals=True)
    assert dict(totals.to_numpy()) == dict(official.to_numpy())


def test_allocate_command_prints_totals(shared_data, run_command):
    directory = shared_data / "systems/nz2014"
    options = "--law", "new_zealand", "--areas", directory / "areas.csv", "--totals"
    output = run_command("allocate", directory / "votes.csv", *options).stdout
    assert output.startswith("party,seats\nnational,60\nlabour,32\n")
    assert pd.read_csv(io.StringIO(output)).seats.sum() == 121


def test_german_winners_beyond_the_state_entitlement_are_unseated(shared_data):
    rows = allocate_election(shared_data, "de2025").astype({"votes": str})
    local = rows[rows.ballot == "constituency"].astype({"votes": int})
    winners = local.loc[local.groupby("area").votes.idxmax()]
    unseated = winners[winners.seats == 0].party.value_counts()
    assert dict(unseated) == {"cdu": 15, "afd": 4, "csu": 3, "spd": 1}
    assert rows.seats.sum() == 630


def test_regional_seats_are_listed_by_region(shared_data):
    upper = allocate_election(shared_data, "scotland2011").query("tier == 'upper'")
    assert upper.groupby("area").seats.sum().tolist() == [7] * 8
    assert upper.query("party == 'ind_macdonald_lothians'").area.tolist() == ["Lothians"]


def test_australian_flows_of_2016_predict_the_winners_of_2019(shared_data):
    directory, flows = shared_data / "systems/au2019", shared_data / "systems/au2016/transfers.csv"
    rows = forecast.allocate(
        directory / "votes.csv", "australia", areas=directory / "areas.csv", transfers=flows
    )
    winners = rows[rows.seats == 1]
    assert len(winners) == 151 and len(winners.merge(pd.read_csv(directory / "winners.csv"))) >= 146


@pytest.mark.parametrize(("year", "transferable"), [(2019, {"IE"}), (2014, {"IE", "MT"})])
def test_european_list_results_are_reproduced(
    shared_data, run_command, tmp_path, year, transferable
):
    law = (LAWS_DIRECTORY / "ep2019.toml").read_text()
    if year == 2014:  # No seat was deferred, and Sweden's first divisor was higher.
        law = law.replace("deferred =", "# deferred =")
        law = law.replace("first_divisor = 1.2", "first_divisor = 1.4")
    (tmp_path / "law.toml").write_text(law)
    votes = pd.read_csv(shared_data / "apportionment/allocations.csv")
    votes[votes.election == year].to_csv(tmp_path / "v.csv", index=False)
    result = run_command("allocate", "--law", tmp_path / "law.toml", tmp_path / "v.csv")
    rows = pd.read_csv(io.StringIO(result.stdout))
    assert len(rows) > 250 and set(rows.country[rows.seats != rows.seats_won]) == transferable
