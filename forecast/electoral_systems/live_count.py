"""Apply the count of election night to an election's contests and systems."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from forecast.domain import (
    NO_WINNER,
    BallotCount,
    Contests,
    Election,
    ElectoralSystem,
    KnownWinners,
    Race,
    VoteCounts,
)


def attach_counts(election: Election, counts: VoteCounts) -> Election:
    """Return `election` with contests and systems in which every known winner is final.

    A named party can win wherever it has counted votes, even if it was not known to stand there.
    """
    before, votes = cast(Contests, election.contests), sum_counted_votes(election, counts)
    known = KnownWinners(_find_contest_winners(election, counts, votes))
    is_eligible = before.is_eligible | known.mask | (votes > 0) & election.local_ballot.is_named
    contests = replace(before, known_winners=known, is_eligible=is_eligible)
    races_by_system = {race.system: race for race in election.races}
    systems = {
        system: _attach_race_count(race, counts, contests)
        for system, race in races_by_system.items()
    }
    races = [replace(race, system=systems[race.system]) for race in election.races]
    return replace(election, contests=contests, races=races)


def sum_counted_votes(election: Election, counts: VoteCounts) -> np.ndarray:
    """The votes so far on the ballot that decides each contest, with shape (contests, parties)."""
    by_race = [_get_local_count(race, counts).votes for race in election.races]
    return cast(Contests, election.contests).sum_votes(
        election.aggregate_votes(by_race, np.float64)
    )


def find_complete_contests(election: Election, counts: VoteCounts) -> np.ndarray:
    """Shape (contests,): True where the ballot that decides the contest is complete in all its areas."""
    open_counts = np.zeros((len(election.areas), 1))
    for race in election.races:
        np.add.at(open_counts[:, 0], race.area_indices, ~_get_local_count(race, counts).is_complete)
    return cast(Contests, election.contests).sum_votes(open_counts)[:, 0] == 0


def _attach_race_count(race: Race, counts: VoteCounts, contests: Contests) -> ElectoralSystem:
    """A system that holds the reported contests does so in its field `contests`."""
    system = cast(ElectoralSystem, race.system)
    if getattr(system, "contests", None):
        system = replace(cast(Any, system), contests=contests)
    if not system.list_layout:
        return system
    is_complete = counts.ballots[race.id, race.main_ballot.id].is_complete.all()
    return system.attach_count(KnownWinners(_find_race_winners(race, counts)), bool(is_complete))


def _find_contest_winners(election: Election, counts: VoteCounts, votes: np.ndarray) -> np.ndarray:
    """The mask of `KnownWinners` for the reported contests, whose counted `votes` have its shape."""
    if (system := cast(ElectoralSystem, election.races[0].system)).list_layout:
        return _aggregate_race_winners(election, counts)
    codes = cast(Contests, election.contests).table.index
    declared = np.full(len(codes), NO_WINNER)
    for race in election.races:
        declared[race.area_indices] = _get_declared_parties(race, counts)
    for code, party_index in counts.at_large_winners.items():
        declared[codes.get_loc(code)] = party_index
    final_votes = votes * find_complete_contests(election, counts)[:, None]
    return _combine_winners(system, final_votes, election.local_ballot.is_named, declared)


def _aggregate_race_winners(election: Election, counts: VoteCounts) -> np.ndarray:
    """A reported area that aggregates several areas, such as a country, has no known winner."""
    mask = np.zeros((len(election.areas), len(election.parties)), bool)
    for race in election.races:
        first_parties = np.eye(race.party_count)[[c.party_indices[0] for c in race.candidates]]
        mask[race.area_indices] = _find_race_winners(race, counts) @ first_parties > 0
    part_counts = np.bincount(np.concatenate([race.area_indices for race in election.races]))
    return mask & (part_counts == 1)[:, None]


def _find_race_winners(race: Race, counts: VoteCounts) -> np.ndarray:
    """The mask of `KnownWinners` for the areas and candidates of a race that has its own system."""
    count, system = _get_local_count(race, counts), cast(ElectoralSystem, race.system)
    votes = count.votes * count.is_complete[:, None]
    mask = _combine_winners(system, votes, race.local_ballot.is_named, count.winners)
    return mask & np.reshape(system.has_single_winner, (-1, 1))


def _combine_winners(
    system: ElectoralSystem, votes: np.ndarray, is_named: np.ndarray, declared: np.ndarray
) -> np.ndarray:
    """The declared winners, and elsewhere those that the final `votes` determine.

    Both `votes`, which is zero in incomplete contests, and the result are (contests, candidates).
    The pooled party's votes may be those of one candidate or of many, so they determine nothing.
    """
    is_winner = system.find_certain_winners(votes)
    is_winner = is_winner & ~is_winner[:, ~is_named].any(axis=1, keepdims=True)
    is_declared = declared[:, None] == np.arange(len(is_named))
    return np.where(declared[:, None] == NO_WINNER, is_winner, is_declared)


def _get_declared_parties(race: Race, counts: VoteCounts) -> np.ndarray:
    """Shape (areas,): the index of each declared winner's party, or `NO_WINNER`."""
    party_indices = np.array([*(each.party_indices[0] for each in race.candidates), NO_WINNER])
    return party_indices[_get_local_count(race, counts).winners]


def _get_local_count(race: Race, counts: VoteCounts) -> BallotCount:
    return counts.ballots[race.id, race.local_ballot.id]
