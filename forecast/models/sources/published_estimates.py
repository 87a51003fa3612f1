"""Other forecasters' published estimates, as evidence of the differences between areas."""

from dataclasses import dataclass, replace
from typing import Self, override

import numpy as np

from forecast.config import MAX_FITTED_HORIZON_DAYS
from forecast.domain import Ballot, Election, Race, ShareDistribution, normalize_shares
from forecast.ingest.readers.estimate_table import TABLE_KEY, EstimateTable, read_estimate_table
from forecast.models.ballot_estimate import BallotEstimate
from forecast.models.estimate_pooling import EstimateComparison, pool_estimates
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.contenders import compute_contender_thresholds
from forecast.models.polls.subnational import MIN_REPORTED_SHARE
from forecast.models.prior.error_covariance import (
    AreaErrorScales,
    build_swing_errors,
    compute_concentration,
)
from forecast.models.prior.swing_model import SwingModel
from forecast.models.sources.evidence_source import EvidenceSource, SnapshotContext


@dataclass(frozen=True)
class PublishedEstimates(EvidenceSource):
    table_key = step_name = TABLE_KEY

    table: EstimateTable
    context: SnapshotContext

    @classmethod
    @override
    def load(cls, context: SnapshotContext) -> Self | None:
        """None also if no figure is known yet, or if the method or the election cannot use any."""
        config, election = context.config, context.election
        if config.method != "combined":
            return None
        table = read_estimate_table(config, election, context.files, context.day)
        if table is None or not table.shares:
            return None
        return cls(table, context, hashes={cls.table_key: table.fingerprint}, notes=table.notes)

    @override
    def update_election(self, election: Election) -> Election:
        """Let the pooled party win wherever most releases make it a contender, as a poll would."""
        for race in election.modelled_races:
            ballot = race.local_ballot
            if self.has_observations(race, ballot):
                is_contender = self._find_contender_shares(race, ballot).any(axis=1)
                ballot = replace(
                    ballot, has_pooled_contender=is_contender | ballot.has_pooled_contender
                )
                election = election.replace_race(race.replace_ballot(ballot))
        return election

    @override
    def has_observations(self, race: Race, ballot: Ballot) -> bool:
        return (race.id, ballot.id) in self.table.shares

    @override
    def update_prior(self, prior: BallotEstimate, settings: ModelSettings) -> ShareDistribution:
        return pool_estimates(
            self.compare_releases(prior, settings), settings.hyperparameters.published_estimates
        )

    def compare_releases(
        self, prior: BallotEstimate, settings: ModelSettings
    ) -> EstimateComparison:
        """Compare each release with `prior`, after adding the national change since its date."""
        context, ballot, hyperparameters = self.context, prior.ballot, settings.hyperparameters
        means = prior.distribution.means
        expected = SwingModel.from_config(ballot, context.config, settings).remove_absent_shares(
            means
        )
        shares = _remove_absent_figures(self.table.shares[prior.race.id, ballot.id], means, ballot)
        days = np.array([each.day or context.day for each in self.table.releases], "M8[D]")
        roots = np.sqrt(shares) + _compute_national_change(prior, days)[:, None]
        horizon_days = min(context.days_left, MAX_FITTED_HORIZON_DAYS)
        ages = horizon_days + (np.datetime64(context.day) - days).astype(int)
        # Swing knows nothing of a contender, so its error is as large as the disagreement.
        contenders = self._find_contender_shares(prior.race, ballot)
        surprise = (np.sqrt(contenders) - np.sqrt(expected)).clip(0)
        sd = np.hypot(prior.distribution.idiosyncratic_sd, surprise)
        return EstimateComparison(
            replace(prior.distribution, idiosyncratic_sd=sd),
            prior.voters,
            roots - np.sqrt(expected),
            _compute_swing_variance(prior, settings),
            hyperparameters.local_polls.drift_sd**2 * ages / 100,
        )

    def _find_contender_shares(self, race: Race, ballot: Ballot) -> np.ndarray:
        """Return the pooled party's median estimate where it is a contender, and zero elsewhere."""
        figures = np.ma.masked_invalid(self.table.shares[race.id, ballot.id])
        shares = np.ma.median(figures, axis=0).filled(0) * ballot.standing
        threshold = compute_contender_thresholds(shares, normalize_shares(ballot.baseline_votes))
        return np.where(~ballot.is_named & (shares >= threshold), shares, 0)


def _remove_absent_figures(shares: np.ndarray, means: np.ndarray, ballot: Ballot) -> np.ndarray:
    """Rescale `shares` (releases, areas, candidates) to today's candidates, with NaN for the others."""
    stands = ballot.standing & (means > 0)
    valid_totals = 1 - np.nansum(shares * ~stands, axis=2, keepdims=True)
    rescaled = shares / valid_totals.clip(MIN_REPORTED_SHARE)
    return np.where(stands, rescaled.clip(MIN_REPORTED_SHARE, 1), np.nan)


def _compute_swing_variance(prior: BallotEstimate, settings: ModelSettings) -> np.ndarray:
    """Omit the inflation for national change, as a forecaster can measure a party's new geography."""
    change = settings.hyperparameters.change.model_copy(update={"variance_doubling_swing": np.inf})
    scales = AreaErrorScales.from_hyperparameters(prior.ballot, change).apply_overrides(
        settings.error
    )
    return build_swing_errors(prior.ballot, prior.distribution.means, scales, change).variance


def _compute_national_change(prior: BallotEstimate, days: np.ndarray) -> np.ndarray:
    """Return the change (days, candidates) in an area's root share that the poll trend shows since."""
    assert prior.projection
    trend = prior.projection.trend
    change = np.sqrt(trend.current_shares) - np.sqrt(trend.compute_shares_on(days))
    return change * compute_concentration(prior.distribution.means, prior.voters)
