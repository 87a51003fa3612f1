"""Recount real ballots with the transferable vote, and estimate a table of flows from the transfers.

The directory has `areas.csv`, `candidates.csv`, `winners.csv`, `ballots.csv.gz` and `stages.csv.gz`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import forecast
from forecast.domain import EXHAUSTED
from forecast.electoral_systems.components.transferable_vote import count_rounds

TRANSFER_VALUE_SCALE = 1e5
"""The Scottish rules truncate a ballot's value to five decimals."""
STAGE_TOLERANCE = 0.001
MIN_GROUP_CANDIDATES = 100
"""Parties with fewer candidates share one group in the table of flows."""
FIT_ITERATIONS = 50


@dataclass(frozen=True)
class Transfer:
    source: int
    votes: float
    is_continuing: np.ndarray
    """By candidate, and then True for exhaustion."""
    received: np.ndarray
    """By candidate, and then the exhausted votes."""


class BallotFlows:
    """Replaces `ContestFlows` in one ward, and transfers each ballot to its own next preference."""

    def __init__(self, ballots, candidate_count):
        # Candidates are numbered from 1, and the last index stands for exhaustion.
        self._rankings = np.full((len(ballots), candidate_count + 1), candidate_count)
        rankings = ballots["ranking"].tolist()
        lengths = np.array([ranking.count(" ") + 1 for ranking in rankings])
        is_ranked = np.arange(candidate_count + 1) < lengths[:, None]
        self._rankings[is_ranked] = np.fromstring(" ".join(rankings), int, sep=" ") - 1
        self._counts, self._values = ballots["votes"].to_numpy(), np.ones(len(ballots))
        self._holders = self._rankings[:, 0].copy()
        self.transfers = []

    def select_contests(self, indices):
        return self

    def transfer_votes(self, ballots, source, continuing):
        if not source.size:
            return np.zeros(continuing.shape)
        rows = np.flatnonzero(self._holders == source[0])
        counts, values, rankings = self._counts[rows], self._values[rows], self._rankings[rows]
        units = TRANSFER_VALUE_SCALE * values * ballots[0] / (counts @ values)
        self._values[rows] = values = np.floor(units + 1e-6) / TRANSFER_VALUE_SCALE
        is_continuing = np.append(continuing[:, 0] > 0, True)
        holders = rankings[np.arange(len(rows)), is_continuing[rankings].argmax(axis=1)]
        self._holders[rows] = holders
        received = np.bincount(holders, counts * values, len(is_continuing))
        self.transfers.append(Transfer(source[0], ballots[0], is_continuing, received))
        return received[:-1, None]


@dataclass(frozen=True)
class WardCount:
    area: str
    candidates: pd.DataFrame
    seats: np.ndarray
    """By candidate, 1 if our count elects them."""
    transfers: list[Transfer]

    def compute_stages(self):
        """The tallies with shape (stages, candidates)."""
        changes = [self.candidates["votes"].to_numpy(float)]
        for transfer in self.transfers:
            changes.append(transfer.received[:-1].copy())
            changes[-1][transfer.source] -= transfer.votes
        return np.cumsum(changes, axis=0)


def read_candidates(directory):
    """Each candidate, with the ward's `region` and `seats`, their `group` and `is_elected`."""
    areas, winners = (pd.read_csv(directory / f"{name}.csv") for name in ("areas", "winners"))
    rows = pd.read_csv(directory / "candidates.csv").merge(areas.drop(columns="name"))
    rows = rows.merge(winners, how="left", indicator=True)
    labels = rows["party"].mask(rows["party"].str.startswith("ind_"), "independent")
    return rows.assign(
        is_elected=rows.pop("_merge") == "both",
        group=labels.where(labels.map(labels.value_counts()) >= MIN_GROUP_CANDIDATES, "minor"),
    )


def count_wards(directory, candidates):
    """Count every ward by our rounds, with its real ballots in place of a table of flows."""
    ballots = pd.read_csv(directory / "ballots.csv.gz", dtype={"ranking": object}).groupby("area")
    rng, counts = np.random.default_rng(0), []
    for area, rows in candidates.groupby("area"):
        flows = BallotFlows(ballots.get_group(area), len(rows))
        tallies = rows[["votes"]].to_numpy(float, copy=True)
        seats = count_rounds(tallies, rows["seats"].iloc[0], np.ones_like(tallies), flows, rng)
        counts.append(WardCount(area, rows, seats[:, 0], flows.transfers))
    return counts


def compare_stages(directory, counts):
    """For each ward with published stages: both numbers of stages, and the largest error in a tally."""
    published = pd.read_csv(directory / "stages.csv.gz").sort_values(["stage", "candidate"])
    tallies = {area: votes.to_numpy() for area, votes in published.groupby("area")["votes"]}
    rows = {}
    for count in counts:
        if count.area in tallies:
            expected = tallies[count.area].reshape(-1, len(count.candidates))
            actual = count.compute_stages()
            error = np.abs(actual[: len(expected)] - expected[: len(actual)]).max()
            rows[count.area] = len(expected), len(actual), error
    return pd.DataFrame.from_dict(rows, orient="index", columns=["published", "counted", "error"])


def estimate_held_out_flows(counts):
    """By council, the table `from, to, share` that is fitted to all other councils' transfers."""
    groups = pd.Index(sorted({group for count in counts for group in count.candidates["group"]}))
    events = []
    for count in counts:
        indices = np.append(groups.get_indexer(count.candidates["group"]), len(groups))
        council = count.candidates["region"].iloc[0]
        events += [
            (
                council,
                indices[each.source],
                np.bincount(indices, each.is_continuing) > 0,
                np.bincount(indices, each.received),
            )
            for each in count.transfers
        ]
    councils, *arrays = map(np.array, zip(*events, strict=True))
    index = pd.MultiIndex.from_product([groups, [*groups, EXHAUSTED]], names=["from", "to"])
    return {
        council: pd.Series(shares.ravel(), index, name="share").reset_index()
        for council in np.unique(councils).tolist()
        for shares in [fit_flows(*(array[councils != council] for array in arrays))]
    }


def fit_flows(sources, is_available, received):
    """The maximum-likelihood shares (groups, destinations), if they are renormalised over those available.

    `sources` is each transfer's group, and the other arrays are (transfers, destinations). The
    iteration is the minorization-maximization algorithm for a Luce choice model.
    """
    is_source = np.eye(received.shape[1] - 1)[sources].T
    totals, votes = is_source @ received, received.sum(axis=1, keepdims=True)
    shares = np.ones_like(totals)
    for _ in range(FIT_ITERATIONS):
        denominators = (is_available * shares[sources]).sum(axis=1, keepdims=True)
        shares = totals / (is_source @ (is_available * votes / denominators)).clip(1e-9)
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def build_candidate_rows(candidates):
    """The votes for `forecast.allocate`, with each candidate as a list of one."""
    labels = "candidate " + candidates["candidate"].astype(str)
    return candidates.assign(party=labels, candidates=1, elected=candidates["is_elected"] * 1)


def build_party_rows(candidates):
    """The votes for `forecast.allocate`, with party totals as in a forecast."""
    return candidates.groupby(["region", "area", "party", "group"], as_index=False).agg(
        seats=("seats", "first"),
        votes=("votes", "sum"),
        candidates=("votes", "size"),
        elected=("is_elected", "sum"),
    )


def count_correct_seats(rows, flows, directory):
    """Count `rows` by the table `flows`, or by D'Hondt if it is None, and return the seats that match.

    The input files are written to `directory`.
    """
    law, votes, areas, transfers = (
        directory / name for name in ("law.toml", "votes.csv", "areas.csv", "flows.csv")
    )
    law.write_text('name = "Councils"\n[default]\nformula = "transferable"')
    rows[["area", "party", "group", "votes", "candidates"]].assign(kind="list").to_csv(
        votes, index=False
    )
    rows[["area", "seats"]].drop_duplicates().to_csv(areas, index=False)
    if flows is not None:
        flows.to_csv(transfers, index=False)
    result = forecast.allocate(
        votes, law, areas=areas, transfers=None if flows is None else transfers
    )
    return np.minimum(result["seats"].to_numpy(int), rows["elected"].to_numpy()).sum()
