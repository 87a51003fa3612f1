"""Swing for one ballot, on the areas that its polls cover, and the removal of absent candidates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import Ballot, ShareDistribution, normalize_shares
from forecast.models.ballot_estimate import AttributionStep
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.polls.national import PollTrend
from forecast.models.prior.error_covariance import (
    AreaErrorScales,
    build_swing_errors,
    replace_new_party_errors,
)
from forecast.models.prior.poll_coverage import (
    PollCoverage,
    estimate_support_ratios,
    infer_poll_coverage,
)
from forecast.models.prior.swing import (
    SwingCovariates,
    apply_swing,
    build_swing_covariates,
    compute_baseline_shares,
    redistribute_absent_shares,
)
from forecast.models.prior.tactical_voting import transfer_ally_votes

MEAN_REVERSION_TERMS = (
    "log_exponent",
    "pooled_log_exponent",
    "residual_decay",
    "incumbency_effect",
)
"""The hyperparameters of swing that change an area's shares even if the national shares do not."""


@dataclass(frozen=True)
class SwingModel:
    """Area shares have shape (areas, candidates), and national shares (candidates,)."""

    ballot: Ballot
    """With today's candidates."""
    covered: Ballot
    """With each party standing wherever the national shares count its support."""
    covariates: SwingCovariates
    settings: ModelSettings
    ally_transfer_rate: float

    @classmethod
    def from_config(cls, ballot: Ballot, config: ElectionConfig, settings: ModelSettings) -> Self:
        """Construct the model for national shares that count each party only where it stands."""
        rate = config.ally_transfer_rate
        if rate is None:
            rate = settings.hyperparameters.tactical_voting.transfer_rate
        return cls(ballot, ballot, build_swing_covariates(config, ballot), settings, rate)

    def infer_coverage(
        self, polls: BallotPolls, trend: PollTrend, config: ElectionConfig
    ) -> PollCoverage:
        """Infer where polls count each party, and undo any withdrawals that they already reflect."""
        coverage = infer_poll_coverage(polls, trend, config)
        is_withdrawn = self.ballot.is_listed & ~self.ballot.standing
        remaining = replace(self.ballot, standing=coverage.ballot.standing & ~is_withdrawn)
        model = replace(self, ballot=remaining, covered=coverage.ballot)
        ratios = estimate_support_ratios(polls, trend, model._compute_national_shares)
        return replace(coverage, odds_factors=coverage.odds_factors * ratios)

    def convert_to_ballot(self, polled_shares: np.ndarray, coverage: PollCoverage) -> np.ndarray:
        """Convert polled national shares to those of today's candidates alone."""
        model = replace(self, covered=coverage.ballot)
        return model._compute_national_shares(coverage.convert_shares(polled_shares))

    def compute_area_shares(self, national_shares: np.ndarray, *omitted_terms: str) -> np.ndarray:
        """Apply swing on the covered areas, with the hyperparameters `omitted_terms` set to zero."""
        terms = self.settings.hyperparameters.swing.model_copy(
            update=dict.fromkeys(omitted_terms, 0.0)
        )
        votes = apply_swing(self.covered, national_shares, terms, self.covariates)
        return normalize_shares(
            transfer_ally_votes(votes, self.covariates.ally_indices, self.ally_transfer_rate)
        )

    def build_distribution(self, area_shares: np.ndarray) -> ShareDistribution:
        """Add the errors of swing to `area_shares`. They include no national factor."""
        ballot, hyperparameters = self.covered, self.settings.hyperparameters
        scales = AreaErrorScales.from_hyperparameters(ballot, hyperparameters.change)
        distribution = build_swing_errors(
            ballot, area_shares, scales.apply_overrides(self.settings.error), hyperparameters.change
        )
        return replace_new_party_errors(distribution, ballot, hyperparameters.new_party)

    def remove_absent_shares(self, shares: np.ndarray) -> np.ndarray:
        """Convert area shares of support to shares among today's candidates."""
        return normalize_shares(redistribute_absent_shares(shares, self.ballot, self.covariates))

    def remove_absent_candidates(self, distribution: ShareDistribution) -> ShareDistribution:
        """Do the same for a distribution, whose errors scale with the shares as learned ones do."""
        means = self.remove_absent_shares(distribution.means)
        exponent = self.settings.hyperparameters.change.share_exponent
        scale = (means / distribution.means.clip(1e-9)) ** exponent * (means > 0)
        return ShareDistribution(
            means,
            distribution.idiosyncratic_sd * scale,
            distribution.factor_loadings * scale.T[..., None],
        )

    def compute_candidacy_steps(
        self, unmeasured_shares: np.ndarray, swing_shares: np.ndarray
    ) -> tuple[AttributionStep, ...]:
        """Return the step from any previous result to that result with today's candidates.

        A new party's share is attributed to the evidence that measures it, so `unmeasured_shares`
        is zero for such parties. No new candidate starts above its value in `swing_shares`.
        """
        if self.ballot.previous_votes is None:
            return ()
        shares = compute_baseline_shares(
            self.covered, unmeasured_shares, self.settings.hyperparameters.swing, self.covariates
        )
        shares = np.where(self.covered.stood_previously, shares, np.minimum(shares, swing_shares))
        return (AttributionStep("candidacy", normalize_shares(shares)),)

    def compute_swing_steps(
        self, current_shares: np.ndarray, projected_shares: np.ndarray
    ) -> tuple[AttributionStep, ...]:
        """Return the steps for national change alone, and for everything but tactical voting."""
        model = replace(self, ally_transfer_rate=0.0)
        swung = model.compute_area_shares(current_shares, "tactical_squeeze", *MEAN_REVERSION_TERMS)
        reverted = model.compute_area_shares(projected_shares, "tactical_squeeze")
        return AttributionStep("swing", swung), AttributionStep("mean_reversion", reverted)

    def _compute_national_shares(self, support: np.ndarray) -> np.ndarray:
        area_shares = self.remove_absent_shares(self.compute_area_shares(support))
        return normalize_shares(self.ballot.area_weights @ area_shares)
