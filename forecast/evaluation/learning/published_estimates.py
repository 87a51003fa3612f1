"""Fit the errors of other forecasters' final estimates, conditional on the true national shares.

Forecasters differ more between elections than within one, so each election has equal weight.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from forecast.config import Hyperparameters, PublishedEstimateHyperparameters, load_hyperparameters
from forecast.config.sources import ConfigSection
from forecast.domain import ShareDistribution, compute_noise_damping, normalize_shares
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.likelihood import fit_table
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.estimate_table import EstimateTable
from forecast.models.estimate_pooling import EPSILON, EstimateComparison, pool_reported_shares
from forecast.models.sources.published_estimates import PublishedEstimates
from forecast.pipeline import compute_posterior

INITIAL_PUBLISHED_ESTIMATES = PublishedEstimateHyperparameters(
    shared_variance_ratio=1.0,
    forecaster_variance_ratio=1.0,
    level_sd=0.02,
)
DEPENDENCIES = ("polls", "swing", "tactical_voting", "change", "new_party", "local_polls")
"""The tables that determine the forecast with which the estimates are pooled."""
ELECTION_WEIGHT = 100
"""The number of independent figures that one election counts as, against the weak prior."""


@dataclass(frozen=True)
class PeerSample:
    """One file of peers, beside the model's forecast and the result."""

    comparison: EstimateComparison
    actual_shares: np.ndarray

    def compute_deviance(self, hyperparameters: PublishedEstimateHyperparameters) -> float:
        """Return the mean marginal Gaussian deviance of the pooled root shares."""
        pooled = pool_reported_shares(self.comparison, hyperparameters)
        z_squared, log_variance = self._score_distribution(pooled)
        return z_squared / self._prior_z_squared + log_variance

    def compute_level_variance(self) -> float:
        """Average the squared levels over the releases and parties, weighted by the votes covered."""
        comparison = self.comparison
        votes = comparison.prior.means * comparison.voters[:, None]
        weights = (votes * np.isfinite(comparison.deviations)).sum(axis=1)
        return float(np.average(comparison.levels**2, weights=weights))

    @cached_property
    def _prior_z_squared(self) -> float:
        """Rescales the variances, so that an unusually easy or hard election does not bias the fit."""
        return self._score_distribution(self.comparison.prior)[0]

    def _score_distribution(self, distribution: ShareDistribution) -> tuple[float, float]:
        """Return the mean squared z-score and log variance of the figures, weighted by share."""
        comparison, actual = self.comparison, self.actual_shares
        raked = distribution.rake_to(
            comparison.voters, normalize_shares(comparison.voters @ actual)
        )
        errors = (np.sqrt(actual) - np.sqrt(raked.means)) / compute_noise_damping(raked.means)
        variance = replace(comparison, prior=distribution).gap_errors.variance.clip(EPSILON)
        weights = comparison.prior.means * np.isfinite(comparison.deviations).any(axis=0)
        return (
            float(np.average(errors**2 / variance, weights=weights)),
            float(np.average(np.log(variance), weights=weights)),
        )


def has_published_estimates(election: AreaElection) -> bool:
    """Return whether `election` has one ballot, and peers with shares by area and party."""
    return bool(_read_peer_tables(election))


def fit_published_estimate_errors(
    elections: list[AreaElection],
    *tables: ConfigSection,
    initial: PublishedEstimateHyperparameters = INITIAL_PUBLISHED_ESTIMATES,
) -> PublishedEstimateHyperparameters:
    """Fit by penalised maximum likelihood. `tables` are those that `DEPENDENCIES` names."""
    others = load_hyperparameters().model_copy(update=dict(zip(DEPENDENCIES, tables, strict=True)))
    samples = [
        PeerSample(_compare_peers(election, table, others), election.actual_shares)
        for election in elections
        for table in _read_peer_tables(election)
    ]

    def compute_total_deviance(values: PublishedEstimateHyperparameters) -> float:
        return ELECTION_WEIGHT * sum(each.compute_deviance(values) for each in samples)

    level_variances = [each.compute_level_variance() for each in samples]
    level_sd = float(np.sqrt(np.mean(level_variances))) or initial.level_sd
    initial = initial.model_copy(update={"level_sd": level_sd})
    return fit_table(compute_total_deviance, initial).model_copy(update={"level_sd": level_sd})


@cache
def _read_peer_tables(election: AreaElection) -> list[EstimateTable]:
    snapshot = election.snapshot
    if len(snapshot.election.races) > 1 or len(snapshot.election.ballots) > 1:
        return []
    tables = []
    for source in election.peers:
        table = Table(source, [], header_hints=["area", "party", "share"])
        if all(column in table for column in ("area", "party", "share")):
            if "forecaster" not in table:
                table = table.replace_column("forecaster", [source.path.stem] * len(table))
            tables.append(
                EstimateTable.from_table(table, snapshot.config, snapshot.election, snapshot.day)
            )
    return [table for table in tables if table.shares]


def _compare_peers(
    election: AreaElection, table: EstimateTable, hyperparameters: Hyperparameters
) -> EstimateComparison:
    """Compare `table` with the eve's forecast from polls, without any published estimates."""
    snapshot = election.snapshot
    evidence = [each for each in snapshot.evidence if not isinstance(each, PublishedEstimates)]
    snapshot = replace(snapshot, evidence=evidence)
    adjusted = snapshot.config.system.adjust_hyperparameters(hyperparameters)
    settings = replace(snapshot.settings, method="combined", hyperparameters=adjusted)
    (race,) = snapshot.election.races
    posterior = compute_posterior(race, snapshot, None, settings, np.random.default_rng(0))
    return PublishedEstimates(table, snapshot, hashes={}).compare_releases(posterior.main, settings)
