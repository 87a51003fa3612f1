"""Time seat allocation under the bundled laws, and compare it with votelib.

Run as `python -m benchmarks.allocation`. Votes are synthetic, with each country's real number of
areas. Generating them is not timed.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from votelib.evaluate.proportional import HighestAverages, LargestRemainder

from benchmarks.ranked import time_ranked_counts
from benchmarks.runoffs import time_runoff_counts
from benchmarks.timing import time_call
from benchmarks.votelib_laws import ByParty, VotelibLaw
from forecast.config import BallotId, Law, Rule, load_law
from forecast.domain import Areas, Ballot, Contests, Race, VoteSimulations, build_plain_candidates
from forecast.domain.runoffs import RunoffModel
from forecast.electoral_systems import SYSTEMS
from forecast.electoral_systems.components.lower_tier import Districts, allocate_lower_tier
from forecast.electoral_systems.components.thresholds import ListAttributes
from forecast.electoral_systems.components.transfer_flows import NO_FLOW_ERROR
from forecast.electoral_systems.mixed_member import MixedMemberSystem
from forecast.electoral_systems.party_lists import PartyListSystem
from forecast.electoral_systems.two_round import OutrightRule, TwoRoundSystem
from forecast.models.simulation import BATCH_SIZE_RANGE, TARGET_BATCH_VALUE_COUNT
from forecast.summaries.list_seats import ListAccumulator

SIMULATION_COUNT, REPEAT_COUNT = 100_000, 5
SHARES = np.array([0.29, 0.24, 0.15, 0.10, 0.075, 0.055, 0.045, 0.03, 0.015])
"""Eight named parties, and then the pooled party."""
PARTY_COUNT = len(SHARES)


@dataclass(frozen=True)
class Country:
    law: str
    area_count: int
    local_seat_count: int
    region_count: int = 1


COUNTRIES = [
    Country("spain", 52, 350),
    Country("norway", 19, 150),
    Country("sweden", 29, 310),
    Country("germany", 299, 299, 16),
    Country("new_zealand", 71, 71),
    Country("scotland", 73, 73, 8),
    Country("poland", 41, 460),
    Country("portugal", 22, 230),
    Country("finland", 13, 200),
    Country("denmark", 10, 135, 3),
    Country("netherlands", 1, 150),
    Country("greece", 1, 300),
    Country("greece_2012", 1, 300),
    Country("greece_2023_may", 1, 300),
    Country("parallel, national", 147, 147),
    Country("parallel, regional", 289, 289, 11),
    Country("parallel, vote transfer", 106, 106),
]
PARALLEL_RULES = {
    "parallel, national": {
        "formula": "largest_remainder",
        "threshold": 3,
        "list_tier": {"seats": 245},
    },
    "parallel, regional": {"list_tier": {"regions": dict.fromkeys(map(str, range(11)), 16)}},
    "parallel, vote transfer": {
        "threshold": 5,
        "list_tier": {"seats": 93, "vote_transfer": "losers_and_surplus"},
    },
}
"""Rules with the dimensions of Italy's, Japan's and Hungary's lower houses."""


def simulate_race(country: Country, rng: np.random.Generator) -> tuple[Race, VoteSimulations]:
    """Return a race with one ballot, and one batch of votes with a forecast's size and memory layout."""
    area_count, indices = country.area_count, np.arange(country.area_count)
    weights = rng.dirichlet(np.full(area_count, 2))
    seats = 1 + rng.multinomial(country.local_seat_count - area_count, weights)
    ballot = Ballot.create(
        Areas(pd.DataFrame({"name": "", "seats": seats, "region": indices % country.region_count})),
        build_plain_candidates(map(str, range(PARTY_COUNT)), pooled_index=PARTY_COUNT - 1),
    )
    batch_size = int(np.clip(TARGET_BATCH_VALUE_COUNT // ballot.standing.size, *BATCH_SIZE_RANGE))
    sd_by_shape = {
        (area_count, PARTY_COUNT): 0.3,
        (batch_size, 1, PARTY_COUNT): 0.15,
        (batch_size, area_count, PARTY_COUNT): 0.1,
    }
    odds = SHARES * np.exp(sum(rng.normal(0, sd, shape) for shape, sd in sd_by_shape.items()))
    votes = 50_000 * seats[:, None] * odds / odds.sum(axis=2, keepdims=True)
    race = Race(country.law, {ballot.id: ballot}, PARTY_COUNT, indices)
    by_area = np.ascontiguousarray(votes.round().transpose(1, 2, 0), np.float32)
    return race, VoteSimulations({ballot.id: by_area.transpose(2, 0, 1)})


def time_laws(rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Time each law from votes to party seats, including constituency winners and seat frequencies."""
    for country in COUNTRIES:
        law, (race, votes) = _load_benchmark_law(country.law), simulate_race(country, rng)
        system = _build_system(law, race)
        accumulator = ListAccumulator(
            replace(race, system=system), system.list_layout, votes.main[0]
        )
        count_batch = partial(_count_batch, system, accumulator, votes, rng)
        batch_count = math.ceil(SIMULATION_COUNT / len(votes))
        total_seconds = sum(time_call(count_batch)[0] for _ in range(batch_count))
        seconds_per_simulation = total_seconds / (batch_count * len(votes))

        layout = system.districts.seats.tolist(), system.districts.regions.tolist()
        peer = VotelibLaw(system.rule, isinstance(system, MixedMemberSystem), *layout)
        elections = votes.main[:200].astype(int).tolist()
        peer_seconds, results = _time_median(partial(_count_each, peer.count_seats, elections))
        agreement = (count_batch()[: len(results)] == _to_rows(results)).all(axis=1).mean()
        # It may be below 1, because votelib leaves ties unresolved.
        assert agreement > 0.95, f"{country.law}: only {agreement:.0%} of results match votelib's"
        yield {
            "law": country.law,
            "seconds for 100,000": seconds_per_simulation * SIMULATION_COUNT,
            "votelib / ours": peer_seconds / len(results) / seconds_per_simulation,
        }


def _load_benchmark_law(name: str) -> Law:
    if rule := PARALLEL_RULES.get(name):
        return Law.model_validate({"name": name, "system": "parallel", "default": rule})
    return load_law(name)


def time_two_round_office(rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Time both rounds of one office, from national votes."""
    ones = np.ones((PARTY_COUNT, PARTY_COUNT))
    contests = Contests.from_eligibility(ones[:1] > 0)
    model = RunoffModel(0 * ones, 0.1 * ones, ones, degrees_of_freedom=5)
    system = TwoRoundSystem(contests, [OutrightRule(over=50)], False, model)
    votes = VoteSimulations({BallotId.SINGLE: rng.dirichlet(100 * SHARES, (SIMULATION_COUNT, 1))})
    seconds, _ = _time_median(partial(system.allocate_seats, votes, rng))
    yield {"kind": "two_round", "seconds for 100,000": seconds}


def _build_system(law: Law, race: Race) -> PartyListSystem:
    """Build the system as a forecast does, which reports a mixed system's constituencies."""
    system = SYSTEMS[law.system].system_class.from_race(race, law.get_rule(""), None, NO_FLOW_ERROR)
    if isinstance(system, MixedMemberSystem):
        is_eligible = race.main_ballot.standing & race.main_ballot.is_named
        return replace(system, contests=Contests.from_eligibility(is_eligible))
    return system


def _count_batch(
    system: PartyListSystem,
    accumulator: ListAccumulator,
    votes: VoteSimulations,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return seats with shape (simulations, parties)."""
    return accumulator.add_batch(votes, system.allocate_seats(votes, rng))


def time_formulas(rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """Time one district of nine lists, for 6 to 96 seats, in batches of a forecast's maximum size."""
    lists = ListAttributes.from_rows([("list", "", 1)] * PARTY_COUNT)
    list_lengths = np.full((1, PARTY_COUNT), np.inf)
    peers = {
        "dhondt": HighestAverages("d_hondt"),
        "sainte_lague": HighestAverages("sainte_lague"),
        "largest_remainder": LargestRemainder("hare"),
    }
    for formula, peer in peers.items():
        rule, our_times, peer_times = Rule.model_validate({"formula": formula}), [], []
        for seat_count in (6, 13, 21, 32, 54, 96):
            shares = rng.dirichlet(np.full(PARTY_COUNT, 2), BATCH_SIZE_RANGE[1])
            votes = np.ascontiguousarray((shares.T * 1e7).round())
            district = Districts(lists, np.array([seat_count]), list_lengths, np.zeros(1, int))
            seconds, tiers = _time_median(
                partial(allocate_lower_tier, votes[None], district, rule, rng)
            )
            contests = [dict(enumerate(row)) for row in votes.T[:500].astype(int).tolist()]
            evaluate = partial(peer.evaluate, n_seats=seat_count)
            peer_seconds, results = _time_median(partial(_count_each, evaluate, contests))
            seats = tiers.list_seats.T[: len(contests)].tolist()
            assert seats == _to_rows(results), f"{formula}, {seat_count} seats: votelib differs"
            our_times.append(seconds / len(shares))
            peer_times.append(peer_seconds / len(contests))
        yield {
            "formula": formula,
            "seconds for 100,000": np.mean(our_times) * SIMULATION_COUNT,
            "votelib / ours": sum(peer_times) / sum(our_times),
        }


def _count_each(count_seats: Callable[[Any], ByParty], elections: list[Any]) -> list[ByParty]:
    return list(map(count_seats, elections))


def _time_median[T](function: Callable[[], T]) -> tuple[float, T]:
    """Return the median seconds of `REPEAT_COUNT` calls, and the first result."""
    runs = [time_call(function) for _ in range(REPEAT_COUNT)]
    return float(np.median([seconds for seconds, _ in runs])), runs[0][1]


def _to_rows(results: list[ByParty]) -> list[list[int]]:
    return [[result.get(party, 0) for party in range(PARTY_COUNT)] for result in results]


def main(seed: int = 1) -> None:
    rng = np.random.default_rng(seed)
    with threadpool_limits(1):
        for rows in (
            time_laws(rng),
            time_formulas(rng),
            time_ranked_counts(rng),
            time_runoff_counts(rng),
            time_two_round_office(rng),
        ):
            print(pd.DataFrame(rows).round(3).to_string(index=False, na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
