"""Properties that hold for every forecast, on random small elections under every system."""

import pickle
import shutil
from datetime import timedelta
from functools import cache

import numpy as np
import pytest

from forecast.electoral_systems import SYSTEMS as REGISTERED_SYSTEMS
from forecast.storage.invariants import validate_forecast
from tests.support.random_elections import (
    CANDIDATE_SYSTEMS,
    DAY,
    ONE_COUNT_SYSTEMS,
    SYSTEMS,
    generate_election,
)
from tests.support.sandbox import forecast_snapshot

STANDARD_ERRORS = 5
SHARE_TOLERANCE = 0.01
PROBABILITY_TOLERANCE = STANDARD_ERRORS * np.sqrt(2 * 0.25 / 10_000)


@pytest.fixture
def seed():
    return 1


@pytest.fixture(scope="session")
def get_forecast(tmp_path_factory):
    """Each forecast is computed from a pickled snapshot, after its input files are deleted."""

    @cache
    def forecast_without_files(system, seed):
        directory = tmp_path_factory.mktemp(system)
        payload = pickle.dumps(generate_election(system, seed).write(directory).load_snapshot(DAY))
        shutil.rmtree(directory)
        return forecast_snapshot(pickle.loads(payload))

    return forecast_without_files


def compute_seat_tolerance(*simulated_seats):
    """By party: the Monte Carlo error that a difference of mean seats may show."""
    return STANDARD_ERRORS * np.sqrt(sum(seats.sem() ** 2 for seats in simulated_seats))


def test_every_registered_system_is_generated(seed):
    kinds = {generate_election(system, seed).system["kind"] for system in SYSTEMS}
    assert kinds == set(REGISTERED_SYSTEMS)


@pytest.mark.parametrize("system", SYSTEMS)
def test_central_estimates_lie_in_their_intervals(get_forecast, system, seed):
    tables = get_forecast(system, seed).tables
    for name in ("national", "areas", "regions"):
        assert tables[name].eval("0 <= low <= share <= high <= 100.001").all()
    if "seats" in tables:
        assert tables["seats"].eval("low <= seats <= high").all()
        simulated = tables["simulated_seats"].quantile([0.024, 0.976])[tables["seats"].party]
        assert tables["seats"].seats.between(*simulated.round().to_numpy()).all()
    if "lists" in tables:
        assert (
            tables["lists"].eval("low <= seats <= high and share_low <= share <= share_high").all()
        )


@pytest.mark.parametrize("system", SYSTEMS)
def test_shares_seats_and_probabilities_sum_correctly(get_forecast, system, seed):
    forecast = get_forecast(system, seed)
    tables, by_area = forecast.tables, forecast.areas.groupby("area")
    shares = [
        forecast.national.share.sum(),
        *by_area.share.sum(),
        *tables["regions"].groupby("region").share.sum(),
    ]
    assert np.allclose(shares, 100)
    assert np.allclose(
        [forecast.national.most_votes_probability.sum(), *by_area.win_probability.sum()], 1
    )
    if "seats" in tables:
        assert forecast.seats.seats.sum() == forecast.record.chamber
        assert forecast.seats["mean"].sum() == pytest.approx(forecast.record.chamber, abs=0.5)
        assert forecast.seats.majority_probability.sum() <= 1 + 1e-9
    if "lists" in tables:
        by_group = tables["lists"].groupby("group").seats.sum()
        assert by_group.to_dict() == forecast.seats.set_index("party").seats.to_dict()
    if system == "grouped":
        by_country = tables["lists"].groupby("country").seats.sum()
        assert by_country.to_dict() == tables["contests"].set_index("area").seats.to_dict()
    validate_forecast(forecast)


@pytest.mark.parametrize("system", [*ONE_COUNT_SYSTEMS, "grouped"])
def test_seats_follow_votes_within_a_count(get_forecast, system, seed):
    for _, lists in get_forecast(system, seed).tables["lists"].groupby("country"):
        assert lists.sort_values(["share", "seats"]).seats.is_monotonic_increasing


@pytest.mark.parametrize(
    "system", [*ONE_COUNT_SYSTEMS, "districts", "levelling", "mixed", "parallel"]
)
def test_list_has_the_same_interval_in_both_tables(get_forecast, system, seed):
    forecast = get_forecast(system, seed)
    lists = forecast.tables["lists"].set_index("list")
    national = forecast.national.set_index("party").loc[lists.index, ["share", "low", "high"]]
    assert np.allclose(lists[["share", "share_low", "share_high"]], national, atol=1e-4)


@pytest.mark.parametrize("by_date", [True, False], ids=["withdrawn", "omitted"])
@pytest.mark.parametrize("system", CANDIDATE_SYSTEMS)
def test_withdrawing_candidates_never_gains_seats(get_forecast, tmp_path, system, seed, by_date):
    election, rng = generate_election(system, seed), np.random.default_rng([seed, len(system)])
    candidates, areas = election.tables["candidates"], election.tables["areas"].area
    party = rng.choice(election.parties)
    vacated = rng.choice(areas, rng.integers(1, len(areas)), replace=False)
    is_out = (candidates.party == party) & candidates.area.isin(vacated)
    dates = np.where(is_out, str(DAY - timedelta(1)), "")
    remaining = candidates.assign(withdrawn=dates) if by_date else candidates[~is_out]
    before = get_forecast(system, seed)
    after = election.replace_table("candidates", remaining).run_forecast(tmp_path)
    validate_forecast(after)
    old, new = (each.tables["simulated_seats"][party] for each in (before, after))
    assert new.mean() - old.mean() <= compute_seat_tolerance(old, new)


@pytest.mark.parametrize("system", SYSTEMS)
def test_forecast_is_invariant_to_labels_and_order(get_forecast, tmp_path, system, seed):
    relabelled, old_labels = generate_election(system, seed).relabel(np.random.default_rng(seed))
    before, after = get_forecast(system, seed), relabelled.run_forecast(tmp_path)

    def compute_difference(name, keys, column):
        expected = before.tables[name].set_index(keys)[column]
        actual = after.tables[name].replace(old_labels).set_index(keys)[column]
        assert set(actual.index) == set(expected.index)
        return (actual - expected).abs()

    for name, keys, probability in [
        ("national", ["party"], "most_votes_probability"),
        ("areas", ["area", "party"], "win_probability"),
    ]:
        assert compute_difference(name, keys, "share").max() <= SHARE_TOLERANCE
        assert compute_difference(name, keys, probability).max() <= PROBABILITY_TOLERANCE
    if "seats" in before.tables:
        old, new = (
            each.tables["simulated_seats"].rename(columns=old_labels) for each in (before, after)
        )
        assert (compute_seat_tolerance(old, new) - (new.mean() - old.mean()).abs() >= 0).all()
