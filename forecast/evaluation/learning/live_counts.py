"""Fit the errors of partial counts, and of turnout, to past election nights."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import LiveCountHyperparameters
from forecast.domain import Ballot, compute_noise_damping, normalize_shares
from forecast.errors import InputError
from forecast.evaluation.learning.likelihood import fit_table
from forecast.evaluation.scoring.backtest import EvaluationInputs, to_vote_array
from forecast.ingest.readers.live_feed import read_reports
from forecast.models.live.count_errors import compute_count_errors, compute_group_basis
from forecast.models.live.turnout import compute_implied_total_sd
from forecast.models.snapshot import InputSnapshot
from forecast.models.update import UPDATE_DEGREES_OF_FREEDOM

INITIAL_LIVE_COUNTS = LiveCountHyperparameters(bias_sd=0.1, turnout_sd=0.1, counted_sd=0.1)
STAGE_COUNT = 10
"""An area's count is divided into this many stages, and only its first report in each is used."""
MAX_COUNTED_FRACTION = 0.98
"""A later report differs from the result mostly by corrections."""
MIN_FITTED_SHARE = 0.05
MAX_NIGHT_WEIGHT = 100
"""A night's errors are correlated, so they count as at most this many independent ones."""


@dataclass(frozen=True, eq=False)
class PastNight:
    """The partial reports on the main ballot of an election with one modelled race."""

    name: str
    polling_day: date
    votes: np.ndarray
    """Shape (reports, candidates)."""
    final_votes: np.ndarray
    """Shape (reports, candidates): the result in each report's area."""
    counted: np.ndarray
    """Shape (reports,): the feed's estimate of the fraction counted; NaN if it gave none."""
    turnout_residuals: np.ndarray
    """By area, the log change in total votes that its groups do not explain."""

    @classmethod
    def from_snapshot(cls, name: str, snapshot: InputSnapshot, inputs: EvaluationInputs) -> Self:
        """Read the file `tables.live_results`. Raises `InputError` if it has no partial report."""
        config, (race,) = snapshot.config, snapshot.election.modelled_races
        assert config.tables.live_results
        ballot, path = race.main_ballot, config.tables.live_results.path
        main_result, *_ = inputs.read_results(config, snapshot.election.areas.codes)
        result = np.nan_to_num(to_vote_array(main_result, list(config.parties))[race.area_indices])
        reports = read_reports(path, config, snapshot.election).sort_values("time", kind="stable")
        reports = reports[
            (reports["race"] == race.id)
            & (reports["ballot"] == ballot.id)
            & (reports["problem"] == "")
        ]
        areas = pd.Index(ballot.areas.codes).get_indexer(pd.Index(reports["area"]))
        votes = np.nan_to_num(list(reports["votes"])).reshape(-1, len(ballot.candidates))
        fractions = votes.sum(axis=1) / result[areas].sum(axis=1).clip(1e-9)
        stages = pd.DataFrame({"area": areas, "stage": np.floor(STAGE_COUNT * fractions)})
        is_used = (fractions > 0) & (fractions < MAX_COUNTED_FRACTION)
        is_used[is_used] = ~stages[is_used].duplicated()
        if not is_used.any():
            raise InputError(f"{path}: no report has part of its area's final votes.")
        return cls(
            name,
            snapshot.day + timedelta(1),
            votes[is_used],
            result[areas[is_used]],
            reports["counted"].to_numpy(float)[is_used] / 100,
            _compute_turnout_residuals(ballot, result.sum(axis=1)),
        )

    def compute_deviance(self, hyperparameters: LiveCountHyperparameters) -> float:
        """Return the sum of the deviances of the shares, the implied totals and the turnout."""
        totals, shares = self.votes.sum(axis=1), normalize_shares(self.final_votes)
        fractions = totals / self.final_votes.sum(axis=1)
        share_sd = np.hypot(
            *compute_count_errors(shares, totals, 1 - fractions, hyperparameters.bias_sd)
        )
        errors = np.sqrt(normalize_shares(self.votes)) - np.sqrt(shares)
        is_fitted, has_estimate = shares > MIN_FITTED_SHARE, self.counted > 0
        counted = self.counted[has_estimate].clip(max=1)
        return (
            _compute_deviance(
                errors[is_fitted], (share_sd * compute_noise_damping(shares))[is_fitted]
            )
            + _compute_deviance(
                np.log(fractions[has_estimate] / counted),
                compute_implied_total_sd(counted, hyperparameters.counted_sd),
            )
            + _compute_deviance(self.turnout_residuals, hyperparameters.turnout_sd)
        )


def fit_live_counts(
    nights: Sequence[PastNight], initial: LiveCountHyperparameters
) -> LiveCountHyperparameters:
    """Maximise the marginal likelihood of each error, with at most equal weight on each night."""
    return fit_table(lambda table: sum(each.compute_deviance(table) for each in nights), initial)


def _compute_turnout_residuals(ballot: Ballot, totals: np.ndarray) -> np.ndarray:
    """Return residuals that are corrected for the fitted groups; none without previous votes."""
    if (previous := ballot.previous_votes_cast) is None:
        return np.zeros(0)
    is_known = (totals > 0) & (previous > 0)
    design = np.column_stack([np.ones(len(ballot)), compute_group_basis(ballot.areas)])[is_known]
    changes = np.log(totals[is_known] / previous[is_known])
    effects, _, rank, _ = np.linalg.lstsq(design, changes)
    if rank == len(changes):
        return np.zeros(0)
    return (changes - design @ effects) / np.sqrt(1 - rank / len(changes))


def _compute_deviance(errors: np.ndarray, sd: np.ndarray | float) -> float:
    """Return minus twice the log density of Student's t errors, up to a constant."""
    nu = UPDATE_DEGREES_OF_FREEDOM
    deviances = (nu + 1) * np.log1p((errors / sd) ** 2 / (nu - 2)) + 2 * np.log(sd)
    return float(deviances.sum()) * MAX_NIGHT_WEIGHT / max(len(errors), MAX_NIGHT_WEIGHT)
