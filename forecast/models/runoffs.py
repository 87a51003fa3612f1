"""The change in each pair's margin between the two rounds of an election to one office.

The finalists keep their first-round voters, so the change comes from the eliminated candidates'
votes. A pair's *transfer* is its net gain for each eliminated vote, from -1 to 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from forecast.config import PollHyperparameters
from forecast.config.hyperparameter_tables.runoffs import RunoffHyperparameters
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.polls.national import compute_single_poll_sd, estimate_national_projection

type Pair = tuple[int, int]
"""Two candidate indices, in ascending order."""

MIN_ELIMINATED_SHARE = 0.01


def compute_margin_sd(shares: np.ndarray, root_sd: np.ndarray) -> float:
    """Convert the independent errors of two root shares, which sum to 1, to that of their margin."""
    return float(4 * np.sqrt(shares.prod() * (shares[::-1] @ root_sd**2)))


@dataclass(frozen=True)
class PolledMargin:
    """A pair's head-to-head polls, projected to the second round as any other polls are."""

    margin: float
    sd: float
    poll_count: int

    @classmethod
    def from_polls(
        cls, polls: BallotPolls, day: date, days_left: int, hyperparameters: PollHyperparameters
    ) -> Self:
        projection = estimate_national_projection(polls.prepared, day, days_left, hyperparameters)
        is_finalist = polls.ballot.standing.any(axis=0)
        shares = projection.share[is_finalist]
        sd = compute_margin_sd(shares, projection.total_sd[is_finalist])
        return cls(float(shares[0] - shares[1]), sd, len(polls.used))


def compute_unpolled_margin_sd(days_left: int, hyperparameters: PollHyperparameters) -> float:
    """Return the error of an even run-off with one poll, which a pair with none has at least."""
    shares = np.full(2, 0.5)
    return compute_margin_sd(
        shares, compute_single_poll_sd(shares, shares, days_left, hyperparameters)
    )


def estimate_gains(
    first_round: np.ndarray,
    polled: Mapping[Pair, PolledMargin],
    unpolled_sd: float,
    hyperparameters: RunoffHyperparameters,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and sd of each pair's gain, both (candidates, candidates).

    `first_round` has the fractions (candidates,) that were expected when the polls were taken.
    """
    leads = first_round[:, None] - first_round
    eliminated = (1 - first_round[:, None] - first_round).clip(MIN_ELIMINATED_SHARE)
    observed = {
        pair: (each.margin - leads[pair]) / eliminated[pair] for pair, each in polled.items()
    }
    transfers, variance_ratios = _infer_transfers(observed, len(first_round))
    transfer_sd = np.hypot(
        hyperparameters.polled_transfer_sd,
        hyperparameters.unpolled_transfer_sd * np.sqrt(variance_ratios),
    )
    gains, sd = eliminated * transfers, np.hypot(unpolled_sd, eliminated * transfer_sd)
    for pair, each in polled.items():
        gains[pair] = each.margin - leads[pair]
        sd[pair] = np.hypot(each.sd, eliminated[pair] * hyperparameters.polled_transfer_sd)
    return np.triu(gains, 1) - np.triu(gains, 1).T, np.triu(sd, 1) + np.triu(sd, 1).T


def _infer_transfers(
    observed: Mapping[Pair, float], candidate_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's expected transfer, and its variance as a fraction of that with no polls.

    A transfer is the difference between the two candidates' appeals plus a term for the pair, and
    the three have equal variances. Both results are (candidates, candidates).
    """
    identity = np.eye(candidate_count)
    design = np.array([identity[a] - identity[b] for a, b in observed]).reshape(-1, candidate_count)
    covariance = np.linalg.inv(identity + design.T @ design)
    appeals = covariance @ design.T @ np.clip(list(observed.values()), -1, 1)
    variances = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
    return (appeals[:, None] - appeals).clip(-1, 1), (1 + variances) / 3
