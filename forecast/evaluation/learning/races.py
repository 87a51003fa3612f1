"""Fit the prior and the poll errors of races between candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import (
    LocalPollHyperparameters,
    PollHyperparameters,
    RaceAverageHyperparameters,
    RacePriorHyperparameters,
)
from forecast.domain import compute_noise_damping, normalize_shares
from forecast.evaluation.learning.area_elections import AreaElection, read_race_votes
from forecast.evaluation.learning.likelihood import fit_table
from forecast.evaluation.learning.local_polls import (
    INITIAL_LOCAL_POLLS,
    PollSeries,
    fit_poll_series,
    split_into_series,
)
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.models.polls.national import NationalProjection
from forecast.models.polls.race_polls import (
    adjust_race_polls,
    compute_national_margin,
    find_sponsors,
    project_generic_ballot,
)
from forecast.models.prior.race_margins import MarginRegression, RaceCovariates, compute_margins
from forecast.models.prior.race_prior import MARGIN_PER_ROOT_SD, find_third_contenders
from forecast.models.snapshot import InputSnapshot

INITIAL_RACE_AVERAGES = RaceAverageHyperparameters(
    candidate_scale=0.1,
    unpolled_sd=0.1,
    minor_share=0.03,
    minor_sd=0.05,
    one_sided_minor_share=0.2,
    one_sided_minor_sd=0.1,
    sponsor_bias=0.0,
)
INITIAL_RACE_PRIOR = RacePriorHyperparameters(
    national_slope=1.0,
    lean_halving_scale=0.5,
    incumbency=0.5,
    incumbent_retention=0.5,
    open_retention=0.2,
    area_sd=0.03,
    candidate_sd=0.5,
    region_sd=0.02,
    predictor_sd=0.02,
    lean_slope_sd=0.1,
    candidate_slope_sd=0.2,
)


@dataclass(frozen=True, eq=False)
class RaceElection(AreaElection):
    """An election with `prior.relative_margin`."""

    @classmethod
    def from_snapshot(cls, name: str, snapshot: InputSnapshot, inputs: EvaluationInputs) -> Self:
        """Read the result. An area that has none has shares of zero."""
        standing = snapshot.election.modelled_races[0].local_ballot.standing
        votes = read_race_votes(snapshot, inputs)[-1]
        return cls(name, snapshot, normalize_shares(votes * standing))

    @cached_property
    def covariates(self) -> RaceCovariates:
        return RaceCovariates.from_config(self.ballot, self.snapshot.config)

    @cached_property
    def is_conventional(self) -> np.ndarray:
        """Shape (areas,): whether the area has a result and no independent contender."""
        covariates = self.covariates
        is_major = covariates.sides.any(axis=0) | (
            find_third_contenders(covariates, self.polls.contender_shares) > 0
        )
        has_independent = np.delete(is_major, covariates.party_indices, axis=1).any(axis=1)
        return self.actual_shares.any(axis=1) & ~has_independent

    @cached_property
    def actual_margins(self) -> np.ndarray:
        """Shape (areas,): NaN unless the race is conventional and has both sides."""
        margins = compute_margins(self.actual_shares, self.covariates.sides)
        return np.where(self.is_conventional, margins, np.nan)

    def project_polls(
        self, national: PollHyperparameters, averages: RaceAverageHyperparameters
    ) -> NationalProjection:
        """Project the generic ballot from the day before polling day."""
        return project_generic_ballot(
            self.polls, self.snapshot.day, 1, national, averages.sponsor_bias
        )


def fit_race_averages(
    elections: list[RaceElection], initial: RaceAverageHyperparameters = INITIAL_RACE_AVERAGES
) -> RaceAverageHyperparameters:
    """Estimate each value in closed form. One that no race informs keeps its `initial` value."""
    covariates = [each.covariates for each in elections]
    log_scales = pd.Series(
        np.log([each.estimate_candidate_scale(initial.candidate_scale) for each in covariates])
    ).repeat([each.residual_degrees_of_freedom for each in covariates])
    levels = pd.Series(
        [pd.Series(each.actual_margins - each.covariates.lean).mean() for each in elections]
    )
    values = {
        "candidate_scale": np.exp(log_scales.mean()),
        "unpolled_sd": np.sqrt((levels**2).mean()),
        "sponsor_bias": _estimate_sponsor_bias(elections),
    }
    for prefix, side_count in ("", 2), ("one_sided_", 1):
        shares = pd.Series(np.hstack([_select_minor_shares(e, side_count) for e in elections]))
        values[f"{prefix}minor_share"] = shares.mean()
        values[f"{prefix}minor_sd"] = np.sqrt(shares).std() / compute_noise_damping(shares.mean())
    return initial.model_copy(update=pd.Series(values, dtype=float).dropna().to_dict())


def _select_minor_shares(election: RaceElection, side_count: int) -> np.ndarray:
    """Return the pooled party's shares where it stands against `side_count` sides."""
    ballot = election.ballot
    is_selected = election.is_conventional & (election.covariates.side_counts == side_count)
    return election.actual_shares[is_selected[:, None] & ballot.standing & ~ballot.is_named]


def _estimate_sponsor_bias(elections: list[RaceElection]) -> float:
    """Regress race polls' errors in log odds on their sponsors, with an intercept by election."""
    cross_product = sum_of_squares = 0.0
    for election in elections:
        local, party_indices = election.polls.local, election.covariates.party_indices
        area_indices = [each.area_indices for each in local.details["geography"]]
        margins = np.array(
            [election.actual_margins[each] if len(each) == 1 else np.nan for each in area_indices]
        )
        first, second = local.shares[party_indices].where(local.shares > 0).to_numpy(float).T
        errors = np.log(first / second) - 2 * np.arctanh(np.sin(margins))
        signs = find_sponsors(local, election.ballot)[:, party_indices] @ [1, -1]
        if (is_used := np.isfinite(errors)).any():
            centered_signs = signs[is_used] - signs[is_used].mean()
            cross_product += centered_signs @ errors[is_used]
            sum_of_squares += centered_signs @ centered_signs
    return cross_product / sum_of_squares if sum_of_squares else np.nan


def fit_race_prior(
    elections: list[RaceElection],
    national: PollHyperparameters,
    averages: RaceAverageHyperparameters,
    initial: RacePriorHyperparameters = INITIAL_RACE_PRIOR,
) -> RacePriorHyperparameters:
    """Fit the real margins by penalised maximum likelihood, given the generic ballot on the eve."""
    national_estimates = []
    for election in elections:
        projection = election.project_polls(national, averages)
        party_indices = election.covariates.party_indices
        margin = compute_national_margin(projection, party_indices)
        sd = MARGIN_PER_ROOT_SD * projection.total_sd[party_indices].mean()
        national_estimates.append((0.0, averages.unpolled_sd) if margin is None else (margin, sd))

    def compute_total_deviance(table: RacePriorHyperparameters) -> float:
        total = 0.0
        for election, (margin, sd) in zip(elections, national_estimates, strict=True):
            scale = election.covariates.estimate_candidate_scale(averages.candidate_scale)
            regression = MarginRegression(election.covariates, table, scale)
            total += _compute_deviance(election.actual_margins, regression, margin, sd)
        return total

    return fit_table(compute_total_deviance, initial)


def _compute_deviance(
    margins: np.ndarray, regression: MarginRegression, national_margin: float, national_sd: float
) -> float:
    """Return the Gaussian deviance of the finite `margins`, with the factors integrated out."""
    is_scored = np.isfinite(margins)
    sd = regression.idiosyncratic_sd[is_scored]
    z_scores = (margins - regression.predict_terms(national_margin).sum(axis=0))[is_scored] / sd
    loadings = np.column_stack([regression.factor_loadings, np.full(len(margins), national_sd)])
    loadings = loadings[is_scored] / sd[:, None]
    information, score = np.eye(loadings.shape[1]) + loadings.T @ loadings, z_scores @ loadings
    log_determinant = 2 * np.log(sd).sum() + np.linalg.slogdet(information).logabsdet
    return z_scores @ z_scores - score @ np.linalg.solve(information, score) + log_determinant


def fit_race_poll_errors(
    elections: list[RaceElection],
    national: PollHyperparameters,
    averages: RaceAverageHyperparameters,
    initial: LocalPollHyperparameters = INITIAL_LOCAL_POLLS,
) -> LocalPollHyperparameters:
    """Fit the errors in the two parties' shares as for local polls. Each election has race polls."""
    all_series: list[PollSeries] = []
    for election in elections:
        party_indices = election.covariates.party_indices
        adjusted = adjust_race_polls(
            election.polls,
            party_indices,
            election.actual_shares * election.ballot.area_weights[:, None],
            election.project_polls(national, averages),
            1,
            averages.sponsor_bias,
        )
        is_scored = np.isin(np.arange(len(election.ballot.candidates)), party_indices)
        all_series += split_into_series(adjusted, is_scored)
    return fit_poll_series(all_series, initial)
