"""The list and constituency ballots of a synthetic mixed-member election."""

import numpy as np
import pandas as pd
import pytest

from forecast import InputError
from forecast.ingest.readers.election import read_election
from forecast.scaffolding.demo.republic import PARTIES, write_republic
from tests.support.sandbox import Sandbox
from tests.support.synthetic_country import pivot_areas


@pytest.fixture
def republic(tmp_path):
    sandbox = Sandbox(tmp_path)
    write_republic(sandbox.inputs, seed=1, area_count=30)
    return sandbox


def test_overhang_varies_the_chamber_size_and_the_majority(republic):
    forecast = republic.compute_forecast()
    seats, simulated = forecast.seats.set_index("party"), forecast.tables.simulated_seats
    sizes, overhang = simulated.sum(axis="columns"), seats.overhang_probability
    assert sizes.min() == 120 < sizes.max() and seats.seats.sum() == forecast.record.chamber
    assert overhang.max() <= (sizes > 120).mean() <= overhang.sum() + 1e-9
    assert seats.mean_local.sum() == pytest.approx(30)
    expected_probability = (2 * simulated.Heritage > sizes).mean()
    assert seats.majority_probability.Heritage == pytest.approx(expected_probability)


def test_areas_report_the_constituency_vote_which_follows_the_national_list_vote(republic):
    forecast = republic.compute_forecast()
    assert pivot_areas(forecast).Tideway.max() > 25
    assert forecast.national.set_index("party").share.Tideway < 4
    area_means = forecast.get_area_simulations()[..., PARTIES.index("Workers")].mean(axis=1)
    assert np.corrcoef(area_means, forecast.tables.simulated_shares.Workers[:1_000])[0, 1] > 0.7


def test_constituency_polls_move_only_the_constituency_vote(republic):
    before, polls = republic.compute_forecast(), republic.read_table("polls.csv")
    shares = {"Workers": 55, "Heritage": 32, "Fern": 5, "Lantern": 2, "Tideway": 4, "Other": 2}
    constituency_polls = polls.assign(ballot="Electorate", **shares)
    pd.concat([polls, constituency_polls]).to_csv(republic.inputs / "polls.csv", index=False)
    after = republic.compute_forecast()
    assert after.national.share.to_numpy() == pytest.approx(before.national.share)
    prior, posterior = (pivot_areas(each).Workers.mean() for each in (before, after))
    assert prior < 47 and 0.6 < (posterior - prior) / (shares["Workers"] - prior) < 1
    assert set(after.tables.polls.ballot) == {"list", "constituency"}


def test_analyst_estimate_applies_to_the_constituency_vote(republic):
    republic.append_settings("[estimates.A010]\nshares = { Lantern = 60 }\nreason = 'A deal'")
    forecast = republic.compute_forecast()
    assert pivot_areas(forecast).Lantern["A010"] == pytest.approx(60)
    assert forecast.seats.set_index("party").threshold_probability.Lantern > 0.99


def test_previous_list_votes_may_be_given_by_region(republic):
    expected = read_election(republic.project.config)
    regions = republic.read_table("areas.csv").set_index("area").region
    previous = pd.read_csv(republic.inputs / "previous.csv")
    lists = previous[previous.ballot == "list"]
    regional = lists.groupby(lists.area.map(regions))[PARTIES].sum().reset_index()
    rows = pd.concat([previous[previous.ballot != "list"], regional])
    rows.to_csv(republic.inputs / "previous.csv", index=False)
    actual = read_election(republic.project.config)
    indicators = expected.areas.region_indicators.T
    assert indicators @ actual.main_ballot.previous_votes == pytest.approx(
        indicators @ expected.main_ballot.previous_votes
    )
    assert (actual.local_ballot.previous_votes == expected.local_ballot.previous_votes).all()


def test_candidates_table_distinguishes_the_ballots(republic):
    area_codes = republic.read_table("areas.csv").area
    rows = [f"{area},{party},," for area in area_codes for party in ("Workers", "Heritage")]
    lists = [f",{party},list,{3 if party == 'Fern' else ''}" for party in PARTIES]
    lines = ["area,party,ballot,candidates", *rows, *lists]
    (republic.inputs / "candidates.csv").write_text("\n".join(lines))
    republic.replace_setting("[tables]", '[tables]\ncandidates = "candidates.csv"')
    forecast = republic.compute_forecast()
    assert set(forecast.areas.party) == {"Workers", "Heritage", "Other"}
    assert forecast.tables.simulated_seats.Fern.max() == 3


def test_unknown_ballot_label_is_rejected(republic):
    republic.edit_table("previous.csv", lambda rows: rows.replace({"ballot": {"list": "second"}}))
    message = r"previous.csv.*'ballot': 'second' is not list or constituency"
    with pytest.raises(InputError, match=message):
        read_election(republic.project.config)
