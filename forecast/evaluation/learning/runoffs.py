"""Fit the errors of run-offs, conditional on those of polls and on the real first round."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from forecast.config import PollHyperparameters
from forecast.config.hyperparameter_tables.runoffs import RunoffHyperparameters
from forecast.domain import normalize_shares
from forecast.evaluation.scoring.backtest import EvaluationInputs, to_vote_array
from forecast.models.polls.national import estimate_national_projection
from forecast.models.runoffs import MIN_ELIMINATED_SHARE, Pair, compute_unpolled_margin_sd
from forecast.models.snapshot import InputSnapshot
from forecast.models.sources.runoff_polls import RunoffPolls

INITIAL_RUNOFFS = RunoffHyperparameters(polled_transfer_sd=0.1, unpolled_transfer_sd=0.5)
SD_GRID = np.linspace(0, 1, 1001)
"""A transfer lies between -1 and 1, so its sd has a uniform prior on this range."""


@dataclass(frozen=True, eq=False)
class PastRunoff:
    name: str
    polling_day: date
    """Of the first round."""
    first_round: np.ndarray
    """The real fractions, shape (candidates,)."""
    pair: Pair
    margin: float
    snapshots: list[InputSnapshot]
    """Of the eve of each round that the election file has the tables for."""

    @classmethod
    def from_snapshots(
        cls, name: str, snapshots: list[InputSnapshot], inputs: EvaluationInputs
    ) -> Self | None:
        """Return None if the result has no run-off."""
        config, areas = snapshots[0].config, snapshots[0].election.areas.codes
        first_round, runoff = (
            normalize_shares(np.nansum(to_vote_array(result, list(config.parties)), axis=0))
            for number in (1, 2)
            for result in inputs.read_results(config, areas, number)
        )
        first, second, *others = np.flatnonzero(runoff).tolist()
        if others or config.polling_day is None:
            return None
        margin = runoff[first] - runoff[second]
        return cls(name, config.polling_day, first_round, (first, second), margin, snapshots)

    @property
    def eliminated_share(self) -> float:
        return max(1 - self.first_round[[*self.pair]].sum(), MIN_ELIMINATED_SHARE)

    def compute_lead(self, shares: np.ndarray) -> float:
        return float(shares[self.pair[0]] - shares[self.pair[1]])

    def compute_poll_errors(self, polls: PollHyperparameters) -> list[tuple[float, float]]:
        """Return, for each eve on which the pair had polls, their error and the sd of any poll's.

        Before the first round, the error excludes that of the first round's own polls.
        """
        errors = []
        for snapshot in self.snapshots:
            source = next(each for each in snapshot.evidence if isinstance(each, RunoffPolls))
            if (polled := source.project_margins(polls).get(self.pair)) is None:
                continue
            error = self.margin - polled.margin
            if snapshot.first_round is None:
                prepared = snapshot.polls[0].prepared
                expected = estimate_national_projection(prepared, snapshot.day, 1, polls).share
                error -= self.compute_lead(self.first_round - expected)
            errors.append((error, polled.sd))
        return errors


def fit_runoffs(
    elections: list[PastRunoff],
    polls: PollHyperparameters,
    initial: RunoffHyperparameters = INITIAL_RUNOFFS,
) -> RunoffHyperparameters:
    """Fit each sd by its posterior median. Without a polled pair, `initial` gives that sd."""
    polled = [
        (error, sd, each.eliminated_share)
        for each in elections
        for error, sd in each.compute_poll_errors(polls)
    ]
    sd = compute_unpolled_margin_sd(1, polls)
    unpolled = [
        (each.margin - each.compute_lead(each.first_round), sd, each.eliminated_share)
        for each in elections
    ]
    return RunoffHyperparameters(
        polled_transfer_sd=estimate_transfer_sd(polled) if polled else initial.polled_transfer_sd,
        unpolled_transfer_sd=estimate_transfer_sd(unpolled),
    )


def estimate_transfer_sd(errors: list[tuple[float, float, float]]) -> float:
    """Each of `errors` is a margin's error, the sd of its other causes, and the eliminated share.

    With so few run-offs, the maximum of the likelihood is often at zero, and would omit this error.
    """
    error, other_sd, eliminated = np.array(errors).T
    variances = other_sd**2 + (SD_GRID[:, None] * eliminated) ** 2
    log_likelihood = -(error**2 / variances + np.log(variances)).sum(axis=1) / 2
    weights = np.exp(log_likelihood - log_likelihood.max())
    return float(np.quantile(SD_GRID, 0.5, weights=weights, method="inverted_cdf"))
