"""Apply an election's systems to the votes of all its races."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import Contests, Election, ElectoralSystem, SeatAllocation, VoteSimulations
from forecast.electoral_systems.base import SystemInputs, WinnerCounter, get_definition
from forecast.electoral_systems.components.transfer_flows import NO_FLOW_ERROR
from forecast.errors import InputError

type VotesByRace = Mapping[str, VoteSimulations]


def build_systems(config: ElectionConfig, election: Election, inputs: SystemInputs) -> Election:
    """Return `election` with `contests` and every `Race.system` set, for the candidates now standing.

    Raises `InputError` if the tables do not suit the system.
    """
    definition = get_definition(config)
    election = definition.build_systems(config, election, inputs)
    contests = cast(Contests, election.contests)
    has_caucuses = any(ballot.caucus_indices is not None for ballot in election.ballots.values())
    if has_caucuses and not definition.has_unit_rule:
        raise InputError(
            f"tables.candidates, column 'caucus': system.kind = {definition.kind!r} has seats that "
            "no area's winner takes, so a caucus cannot be applied. Use system.coalitions, and set "
            'ignore = ["caucus"] for this table.'
        )
    has_previous_seats = definition.has_unit_rule or contests.previous_seats is not None
    if has_previous_seats or election.main_ballot.previous_votes is None:
        return election
    seats = _count_previous_seats(config, election, inputs)
    return replace(election, contests=replace(contests, previous_seats=seats))


def serialize_system_inputs(
    config: ElectionConfig, election: Election, inputs: SystemInputs
) -> str:
    """The law, the flows and any other data of the count, as text for a content hash."""
    return get_definition(config).serialize_inputs(election, inputs)


def build_winner_counter(
    config: ElectionConfig, inputs: SystemInputs, can_win: np.ndarray
) -> WinnerCounter | None:
    """The count of a real result's area winners, or None if the leading candidate wins."""
    return get_definition(config).build_winner_counter(config, inputs, can_win)


def aggregate_simulations(election: Election, votes: VotesByRace) -> VoteSimulations:
    """Sum the races' votes on each ballot into arrays (simulations, reported areas, parties)."""
    return VoteSimulations(
        {
            ballot_id: election.aggregate_votes([votes[r.id][ballot_id] for r in election.races])
            for ballot_id in election.ballots
        }
    )


def allocate_election_seats(
    election: Election, votes: VotesByRace, rng: np.random.Generator
) -> list[SeatAllocation]:
    """Count a batch once with each distinct system of `election`, in the order of its races."""
    votes_by_system = {race.system: votes[race.id] for race in election.races if race.system}
    return [
        system.allocate_seats(race_votes, rng)
        if system.list_layout
        else _allocate_shared_seats(system, election, votes, rng)
        for system, race_votes in votes_by_system.items()
    ]


def _allocate_shared_seats(
    system: ElectoralSystem, election: Election, votes: VotesByRace, rng: np.random.Generator
) -> SeatAllocation:
    """Count the reported contests, and then apply any known winners."""
    allocation = system.allocate_seats(aggregate_simulations(election, votes), rng)
    contests = cast(Contests, election.contests)
    if contests.known_winners is None or allocation.winners is None:
        return allocation
    winners = contests.known_winners.override_winners(allocation.winners, rng)
    if np.array_equal(winners, allocation.winners):
        return allocation
    return system.replace_winners(allocation, winners, contests)


def count_result_seats(
    config: ElectionConfig, election: Election, inputs: SystemInputs, *votes: VoteSimulations
) -> np.ndarray:
    """Each party's seats for real `votes`, one simulation for each race, without flow error."""
    inputs, rng = replace(inputs, flow_error=NO_FLOW_ERROR), np.random.default_rng(config.seed)
    election = get_definition(config).build_systems(config, election, inputs)
    by_race = {race.id: each for race, each in zip(election.races, votes, strict=True)}
    return np.sum(
        [each.seats[0] for each in allocate_election_seats(election, by_race, rng)], axis=0
    )


def _count_previous_seats(
    config: ElectionConfig, election: Election, inputs: SystemInputs
) -> np.ndarray:
    """Each party's seats for the reported previous votes, with the candidacies of that election."""
    races, votes = [], []
    for race in election.races:
        reported = {id: ballot.as_reported for id, ballot in race.ballots.items()}
        ballots = {
            id: replace(each, standing=each.stood_previously) for id, each in reported.items()
        }
        races.append(replace(race, ballots=ballots))
        arrays = (cast(np.ndarray, each.previous_votes)[None] for each in ballots.values())
        votes.append(VoteSimulations.from_arrays(ballots, arrays))
    return count_result_seats(config, replace(election, races=races), inputs, *votes)
