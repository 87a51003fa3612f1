"""The single transferable vote, from party totals and the flows between parties.

A party's votes are spread evenly over its continuing candidates. An excluded candidate's ballots
therefore stay in the party while it has another, and its candidates reach the quota together.
Arrays have shape (parties, simulations).
"""

from collections.abc import Iterator

import numpy as np

from forecast.electoral_systems.components.transfer_flows import (
    ContestFlows,
    TransferFlows,
    find_minimum_rows,
)

CHUNK_SIZE = 50_000
"""The number of tallies that are counted together, chosen to fit in the CPU cache."""


def count_transferable_vote(
    votes: np.ndarray,
    seat_count: int,
    list_lengths: np.ndarray,
    flows: TransferFlows,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return each party's seats. `votes` are numbers of ballots.

    A tie is decided by the latest round in which the tallies differed, and otherwise at random.
    `list_lengths`, which may have one column, is each party's number of candidates: infinity if it
    is unknown, and 0 if the party cannot win.
    """
    seats = np.zeros(votes.shape, np.int32)
    list_lengths = np.broadcast_to(list_lengths, votes.shape)
    step = max(CHUNK_SIZE // len(votes), 1)
    for start in range(0, votes.shape[1], step):
        chunk = slice(start, start + step)
        tallies = np.array(votes[:, chunk], float, order="C")
        contest_flows = ContestFlows.from_flows(flows, chunk, tallies, rng)
        candidate_counts = estimate_candidate_counts(tallies, seat_count, list_lengths[:, chunk])
        seats[:, chunk] = count_rounds(tallies, seat_count, candidate_counts, contest_flows, rng)
    return seats


def estimate_candidate_counts(
    votes: np.ndarray, seat_count: int, list_lengths: np.ndarray
) -> np.ndarray:
    """Replace an unknown list length by one more than the list's whole quotas.

    If that would leave seats empty, it is replaced by `seat_count`.
    """
    is_known, votes = np.isfinite(list_lengths), votes * (list_lengths > 0)
    quotas = votes * (seat_count + 1) / votes.sum(axis=0).clip(1e-300)
    estimates = np.minimum(np.floor(quotas) + 1, seat_count)
    counts = np.where(is_known, list_lengths, estimates) * (votes > 0)
    return np.where(is_known | (counts.sum(axis=0) >= seat_count), counts, seat_count * (votes > 0))


def count_rounds(
    tallies: np.ndarray,
    seat_count: int,
    continuing: np.ndarray,
    flows: ContestFlows,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each round elects all who have a quota, then transfers one surplus or excludes one candidate."""
    # Without rounding, floating-point error in the total could lower the Droop quota by one.
    quota = tallies.sum(axis=0).round() // (seat_count + 1) + 1
    result, seats = np.zeros((2, *tallies.shape))
    pending = np.arange(len(quota))
    history: list[tuple[np.ndarray, np.ndarray]] = []
    while pending.size:
        elected = continuing * (tallies >= continuing * quota)
        seats += elected
        continuing -= elected
        tallies -= elected * quota

        vacancies = seat_count - seats.sum(axis=0)
        is_unopposed = continuing.sum(axis=0) <= vacancies
        if (is_done := is_unopposed | (vacancies <= 0)).any():
            result[:, pending[is_done]] = (seats + continuing * is_unopposed)[:, is_done]
            kept = np.flatnonzero(~is_done)
            tallies, seats, continuing = (
                array.take(kept, axis=1) for array in (tallies, seats, continuing)
            )
            pending, quota, flows = pending[kept], quota[kept], flows.select_contests(kept)

        # The minimum is the largest tally of a party with no continuing candidate, or else the last.
        surplus_keys = np.where(tallies > 0, -tallies, np.inf)
        keys = np.where(continuing > 0, tallies / continuing.clip(1), surplus_keys)
        party = find_minimum_rows(keys, rng, _iterate_tie_keys(keys, pending, history))
        history.append((pending, keys))
        _transfer_or_exclude(tallies, continuing, party, flows)
    return result


def _iterate_tie_keys(
    keys: np.ndarray, pending: np.ndarray, history: list[tuple[np.ndarray, np.ndarray]]
) -> Iterator[np.ndarray]:
    """Yield a key for each earlier round in `history`, latest first, for the simulations `pending`.

    Its minimum is the highest earlier tally among surpluses, which have negative `keys`, and the
    lowest among continuing candidates. One who was already elected had the highest.
    """
    for earlier_pending, earlier_keys in reversed(history):
        earlier = earlier_keys[:, np.searchsorted(earlier_pending, pending)]
        tallies = np.where(earlier < 0, np.inf, earlier)
        yield np.where(keys < 0, -tallies, tallies)


def _transfer_or_exclude(
    tallies: np.ndarray, continuing: np.ndarray, party: np.ndarray, flows: ContestFlows
) -> None:
    """Exclude any one candidate of `party`, and transfer its tally if it then has none."""
    cell = party, np.arange(len(party))
    continuing[cell] = remaining = (continuing[cell] - 1).clip(0)
    ballots = tallies[cell] * (remaining == 0)
    tallies[cell] -= ballots
    tallies += flows.transfer_votes(ballots, party, continuing.clip(max=1))
