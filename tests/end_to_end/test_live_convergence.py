"""On the full count, a live forecast has the seats of `forecast allocate` under every shipped law."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from forecast import allocate
from forecast.config import load_law
from tests.support.live_counts import (
    build_baseline,
    build_counts,
    compute_valid_forecast,
    generate_final_votes,
    get_local_count,
    get_seats,
)
from tests.support.random_elections import SYSTEMS, generate_election

SYSTEM_OF_LAW = {
    **dict.fromkeys(["germany", "new_zealand", "scotland"], "mixed"),
    **dict.fromkeys(["norway", "sweden", "denmark"], "levelling"),
    **dict.fromkeys(["poland", "portugal", "finland"], "districts"),
    **dict.fromkeys(["netherlands", "greece", "greece_2012", "greece_2023_may"], "dhondt"),
    **{"australia": "ranked", "spain": "districts", "plurality": "plurality", "france": "runoff"},
}
COUNTRIES_OF_LAW = dict.fromkeys(["ep2019", "ep2024"], ("BG", "SK", "LT", "CY"))
"""Countries with one constituency, whose quotas are rounded or depend on the number of votes."""


def generate_case(name):
    """`name` is a system of `generate_election`, or `law:` and a shipped law."""
    if name in SYSTEMS:
        return generate_election(name, 1)
    law = name.removeprefix("law:")
    election = generate_election(SYSTEM_OF_LAW.get(law, "grouped"), 2)
    election = replace(election, system={"law": law}, rule=None)
    if countries := COUNTRIES_OF_LAW.get(law):
        codes = dict(zip(election.tables["constituencies"]["country"], countries, strict=True))
        tables = {key: table.replace(codes) for key, table in election.tables.items()}
        tables["constituencies"]["seats"] = [
            load_law(law).get_rule(c).total_seats for c in countries
        ]
        return replace(election, tables=tables)
    return election


def allocate_officially(baseline, final_votes, directory):
    """Count `final_votes` with `forecast allocate`, and sum the seats by reported party."""
    election, config = baseline.election, baseline.snapshot.config
    rows = pd.DataFrame(
        {
            "country": race.country,
            "area": area,
            "ballot": ballot_id.value,
            "party": candidate.code,
            "votes": int(votes),
        }
        for race in election.races
        for ballot_id in race.ballots
        for area, row in zip(race.areas.codes, final_votes[race.id, ballot_id], strict=True)
        for candidate, votes in zip(race.candidates, row, strict=True)
    )
    if len(election.countries) > 1 or not election.contests.table["seats"].any():
        rows = rows.groupby(["country", "party"], as_index=False)["votes"].sum()
    rows.loc[:, (rows.nunique() > 1)].to_csv(directory / "votes.csv", index=False)
    counted = allocate(
        directory / "votes.csv",
        config.system.law,
        areas=config.tables.areas.path if "area" in rows else None,
        transfers=config.tables.transfers and config.tables.transfers.path,
        totals=True,
    )
    parties = {
        candidate.code: election.parties[candidate.party_indices[0]]
        for race in election.races
        for candidate in race.candidates
    }
    return counted.groupby(counted["party"].map(parties))["seats"].sum().to_dict()


def test_every_shipped_law_is_a_case():
    laws = (files("forecast.electoral_systems") / "laws").iterdir()
    assert {law.name.removesuffix(".toml") for law in laws} == {*SYSTEM_OF_LAW, *COUNTRIES_OF_LAW}


@pytest.mark.parametrize(
    "name",
    ["national_first", "parallel", *(f"law:{law}" for law in [*SYSTEM_OF_LAW, *COUNTRIES_OF_LAW])],
)
def test_full_count_gives_the_seats_of_allocate(name, tmp_path):
    baseline = build_baseline(generate_case(name), tmp_path)
    votes = generate_final_votes(baseline)
    *_, local_votes = votes.values()
    if name in ("law:australia", "law:france"):  # Without a majority, transfers stay uncertain.
        rows = np.arange(len(local_votes))
        local_votes[rows, rows % 3] = local_votes.sum(axis=1)
    if name.startswith(
        "law:ep"
    ):  # A quota of 10 gives 4, 1 and 1 seats, and 65 / 6 gives 3, 2 and 1.
        local_votes[:] = 0
        local_votes[0, :3] = 38, 17, 10
    forecast = compute_valid_forecast(baseline, build_counts(baseline, votes))
    assert get_seats(forecast) == allocate_officially(baseline, votes, tmp_path)


def test_list_seats_compensate_for_the_declared_winners(tmp_path):
    baseline = build_baseline(generate_case("law:scotland"), tmp_path)
    votes = generate_final_votes(baseline)
    list_votes, local_votes = votes.values()
    counts, smallest = build_counts(baseline, votes), list_votes[:, :-1].sum(axis=0).argmin()
    get_local_count(baseline, counts).winners[:] = smallest
    before = allocate_officially(baseline, votes, tmp_path)
    local_votes[:, smallest] = 2 * local_votes.max()
    expected = allocate_officially(baseline, votes, tmp_path)
    assert get_seats(compute_valid_forecast(baseline, counts)) == expected != before


def test_declared_winner_of_a_single_list_seat_is_final(tmp_path):
    baseline = build_baseline(generate_case("law:plurality"), tmp_path)
    counts = build_counts(baseline, generate_final_votes(baseline), [0, 0.5, 1])
    winners = get_local_count(baseline, counts).winners
    winners[:] = np.arange(len(winners)) % len(baseline.election.parties)
    expected = pd.Series(baseline.election.parties)[winners].value_counts().to_dict()
    assert get_seats(compute_valid_forecast(baseline, counts)) == expected
