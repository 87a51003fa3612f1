"""The vectorized systems agree with a scalar reference implementation on random elections."""

import numpy as np
import pytest

from forecast.config import BallotId, Rule, load_law
from forecast.domain import Contests, VoteSimulations
from forecast.electoral_systems.components.apportionment import allocate_remainders_with_minimums
from forecast.electoral_systems.components.lower_tier import Districts
from forecast.electoral_systems.components.thresholds import ListAttributes
from forecast.electoral_systems.levelling import LevellingSystem
from forecast.electoral_systems.mixed_member import MixedMemberSystem
from forecast.electoral_systems.parallel import ParallelSystem
from forecast.electoral_systems.party_lists import PartyListSystem
from tests.support import reference_apportionment as reference

KINDS = ["list", "list", "list", "list", "minority", "independent", "pooled"]
SEATS, REGIONS, SIMULATION_COUNT = [1, 2, 3, 5, 8, 11], [0, 0, 1, 0, 1, 1], 60
LISTS = ListAttributes.from_rows((kind, "", 1) for kind in KINDS)


def load_rule(law, **tier):
    rule = load_law(law).get_rule("")
    return rule.model_copy(update={"upper_tier": rule.upper_tier.model_copy(update=tier)})


def sample_votes(rng, areas):
    """Shape (simulations, areas, lists), with enough variance to exercise every exception."""
    national = rng.normal(0, 0.6, (SIMULATION_COUNT, 1, len(KINDS)))
    local = rng.normal(0, 0.8, (SIMULATION_COUNT, areas, len(KINDS)))
    return (1e6 * np.array([30, 25, 12, 4, 3, 3, 4]) * np.exp(national + local)).astype(int)


def sample_list_lengths(rng, areas, has_short_lists):
    shape = areas, len(KINDS)
    return rng.integers(1, 7, shape).astype(float) if has_short_lists else np.full(shape, np.inf)


def allocate_random_districts(system_class, rule, has_short_lists):
    """The tiers of all simulations, and the reference implementation's arguments for each."""
    rng = np.random.default_rng(3)
    votes, lengths = (
        sample_votes(rng, len(SEATS)),
        sample_list_lengths(rng, len(SEATS), has_short_lists),
    )
    districts = Districts(LISTS, np.array(SEATS), lengths, np.array(REGIONS))
    simulations = VoteSimulations({BallotId.SINGLE: votes.astype(float)})
    tiers = system_class(rule, districts).allocate_seats(simulations, rng).tiers
    return tiers, [(rows, SEATS, lengths.tolist(), KINDS, rule) for rows in votes.tolist()]


@pytest.mark.parametrize("has_short_lists", [False, True])
@pytest.mark.parametrize(
    "keys",
    [{"threshold": 3}, {"threshold": 20, "national_threshold": 6, "formula": "sainte_lague"}],
)
def test_party_lists_match_the_reference(keys, has_short_lists):
    tiers, elections = allocate_random_districts(PartyListSystem, Rule(**keys), has_short_lists)
    assert tiers.local.transpose(2, 0, 1).tolist() == [
        reference.allocate_districts(*arguments) for arguments in elections
    ]


@pytest.mark.parametrize("has_short_lists", [False, True])
@pytest.mark.parametrize("law", ["norway", "sweden"])
def test_levelling_matches_the_reference(law, has_short_lists):
    tiers, elections = allocate_random_districts(
        LevellingSystem, load_rule(law, seats=33), has_short_lists
    )
    reallocation_count = 0
    for index, election in enumerate(elections):
        seats, local, qualified = reference.allocate_levelling(*election)
        assert tiers.list_seats[:, index].tolist() == seats
        assert tiers.local[..., index].tolist() == local
        assert set(np.flatnonzero(tiers.is_qualified[:, index])) == qualified
        reallocation_count += local != reference.allocate_districts(*election)
    assert (reallocation_count > 10) == (law == "sweden")


@pytest.mark.parametrize("has_short_lists", [False, True])
@pytest.mark.parametrize(
    "rule",
    [
        load_rule("germany", seats=24, regional_lists=False),
        load_rule("new_zealand", seats=24),
        load_rule("scotland"),
    ],
    ids=["germany", "new_zealand", "scotland"],
)
def test_mixed_member_matches_the_reference(rule, has_short_lists):
    rng, regions = np.random.default_rng(4), np.arange(18) % 2
    votes, lengths = sample_votes(rng, 18), sample_list_lengths(rng, 18, has_short_lists)
    local_votes = sample_votes(rng, 18) * rng.lognormal(0, 1, votes.shape)
    winners = local_votes.argmax(axis=2)
    areas = Districts(LISTS, np.ones(18, int), lengths, regions)
    contests = Contests.from_eligibility(np.ones((18, len(KINDS)), bool))
    ballots = {BallotId.LIST: votes.astype(float), BallotId.CONSTITUENCY: local_votes}
    system = MixedMemberSystem(rule, areas, contests=contests)
    tiers = system.allocate_seats(VoteSimulations(ballots), rng).tiers
    tier_masks = (
        [regions == 0, regions == 1] if rule.upper_tier.level == "region" else [regions >= 0]
    )
    for index in range(SIMULATION_COUNT):
        parts = [
            reference.allocate_mixed(
                votes[index, mask].tolist(),
                winners[index, mask].tolist(),
                lengths[mask],
                KINDS,
                rule,
            )
            for mask in tier_masks
        ]
        assert tiers.list_seats[:, index].tolist() == reference.sum_rows(
            seats for seats, _ in parts
        )
        if rule.upper_tier.threshold:
            assert set(np.flatnonzero(tiers.is_qualified[:, index])) == parts[0][1]


@pytest.mark.parametrize("has_short_lists", [False, True])
def test_parallel_seats_are_constituencies_plus_the_reference_list_count(has_short_lists):
    rng, regions = np.random.default_rng(5), np.arange(6) % 2
    rule = Rule(national_threshold=5, list_tier={"regions": {"south": 9, "north": 4}})
    votes, lengths = sample_votes(rng, 6), sample_list_lengths(rng, 6, has_short_lists)
    local_votes, kinds = sample_votes(rng, 6), ["list"] * 6 + ["pooled"]
    lists = ListAttributes.from_rows((kind, "", 1) for kind in kinds)
    areas = Districts(lists, np.ones(6, int), lengths, regions, region_labels=["North", "South"])
    ballots = {BallotId.LIST: votes.astype(float), BallotId.CONSTITUENCY: local_votes}
    seats = ParallelSystem(rule, areas).allocate_seats(VoteSimulations(ballots), rng).seats
    regional_lengths = [lengths[regions == region].max(axis=0) for region in (0, 1)]
    for index in range(SIMULATION_COUNT):
        rows = [votes[index, regions == region].sum(axis=0).tolist() for region in (0, 1)]
        list_seats = reference.allocate_districts(rows, [4, 9], regional_lengths, kinds, rule)
        wins = np.bincount(local_votes[index, :, :-1].argmax(axis=1), minlength=len(kinds))
        assert seats[index].tolist() == reference.sum_rows([wins, *list_seats])


@pytest.mark.parametrize(
    ("min_seats", "expected"),
    [
        # The quotas of 11 give 5, 5, 1 and 0, which stand unless a list is short.
        ([0, 5, 0, 0], [5, 5, 1, 0]),
        # The recount of 10 gives 4, 4 and 2, but the third list may not gain by it.
        ([0, 0, 0, 1], [5, 4, 1, 1]),
        # The second list is exactly at its minimum, so the first and third share 5.
        ([0, 5, 0, 1], [4, 5, 1, 1]),
    ],
)
def test_remainders_are_recounted_without_lists_at_their_minimum(min_seats, expected):
    votes, rng = np.array([[601.0], [600], [200], [1]]), np.random.default_rng(1)
    seats = allocate_remainders_with_minimums(
        votes, np.array([11]), np.array(np.inf), rng, np.array(min_seats)[:, None]
    )
    assert seats[:, 0].tolist() == expected


def test_recounted_remainders_fill_the_chamber_and_keep_every_minimum():
    rng = np.random.default_rng(6)
    votes, min_seats = rng.lognormal(0, 1, (8, 5_000)), rng.integers(0, 4, (8, 5_000))
    seat_count = min_seats.sum(axis=0) + rng.integers(0, 20, 5_000)
    seats = allocate_remainders_with_minimums(votes, seat_count, np.array(np.inf), rng, min_seats)
    assert (seats.sum(axis=0) == seat_count).all() and (seats >= min_seats).all()
