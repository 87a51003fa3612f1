"""Polls of regions and single areas, as observations of their deviations from the national shares.

Each poll is compared with the national trend on its fieldwork dates, so an old poll still informs
the deviation. Shares and errors are on the square-root scale.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from forecast.config import LocalPollHyperparameters
from forecast.domain import Ballot, Observation, Polls, normalize_shares
from forecast.errors import InputError, suggest_name
from forecast.models.polls.national import NationalProjection
from forecast.models.polls.normalization import normalize_to_valid_votes
from forecast.models.polls.sample_sizes import compute_effective_sample_sizes
from forecast.models.prior.error_covariance import (
    REFERENCE_VOTER_COUNT,
    VOTER_COUNT_RANGE,
    compute_concentration,
)
from forecast.runtime import normalize_label

MIN_REPORTED_SHARE = 0.003
"""A floor on a reported fraction, because a published 0 has been rounded down."""
DEGREES_OF_FREEDOM = 5
DIFFUSE_SD = 1.0
"""A standard deviation so large that the observation says nothing about the national level."""
MIN_NATIONAL_COVERAGE = 0.8


@dataclass(frozen=True)
class PollGeography:
    """The set of areas that a poll covers."""

    level: str
    """`area`, `joint` or a column of the areas table. Geographies of one level are disjoint."""
    area_indices: tuple[int, ...]


def resolve_geographies(
    labels: pd.Series, ballot: Ballot, joint: Mapping[str, list[str]]
) -> pd.Series:
    """Map each label to an area code, a `joint` contest, a text column's value or an area name.

    Earlier kinds take precedence. Raises `InputError` for a label that matches none.
    """
    if labels.empty:
        return labels.astype(object)
    known: dict[str, PollGeography] = {}
    columns = {"area": ballot.areas.table["name"], **dict(ballot.areas.label_columns.items())}
    for level, column in columns.items():
        for value, rows in column.groupby(column.to_numpy()).indices.items():
            known[normalize_label(str(value))] = PollGeography(str(level), tuple(rows))
    for code, parts in joint.items():
        known[normalize_label(code)] = PollGeography(
            "joint", tuple(ballot.areas.table.index.get_indexer(parts))
        )
    known |= {
        normalize_label(code): PollGeography("area", (row,))
        for row, code in enumerate(ballot.areas.codes)
    }
    if unknown := [label for label in labels.unique() if normalize_label(label) not in known]:
        raise InputError(
            f"column 'area': {unknown[0]!r} is not an area or a group of areas. "
            f"{suggest_name(unknown[0], known)} Leave it blank for a national poll, or drop such rows."
        )
    return labels.map(lambda label: known[normalize_label(label)])


@dataclass(frozen=True)
class GeographyPrior:
    """A geography's expected votes before its own polls are used."""

    weights: sparse.csr_array
    """Shape (1, areas): each area's fraction of the geography's voters."""
    shares: np.ndarray
    uniform_root_shares: np.ndarray
    """Shape (lists,): the root shares here if each list had one share wherever it stands."""
    predictors: np.ndarray
    """Shape (predictors,): the standardised area predictors, less their national means."""
    voter_fraction: float
    voter_count: float
    """The votes cast here at the previous election, clipped to the range that is fitted."""

    @classmethod
    def from_votes(cls, geography: PollGeography, ballot: Ballot, votes: np.ndarray) -> Self:
        """Aggregate the expected `votes` (areas, lists) over `geography`."""
        rows, voters, stands = list(geography.area_indices), votes.sum(axis=1), votes > 0
        weights = sparse.csr_array(
            (normalize_shares(voters[rows]), rows, [0, len(rows)]), (1, len(votes))
        )
        cast = ballot.previous_votes_cast
        voter_count = REFERENCE_VOTER_COUNT * len(rows) if cast is None else cast[rows].sum()
        where_standing = votes.sum(axis=0) / (voters @ stands).clip(1e-12)
        return cls(
            weights,
            normalize_shares(votes[rows].sum(axis=0)),
            np.sqrt(where_standing * (weights @ stands)[0]),
            (weights @ ballot.areas.predictors)[0]
            - normalize_shares(voters) @ ballot.areas.predictors,
            voters[rows].sum() / voters.sum(),
            float(np.clip(voter_count, *VOTER_COUNT_RANGE)),
        )


@dataclass(frozen=True)
class AdjustedLocalPolls:
    """Local polls, corrected for house effects and for national change since their fieldwork."""

    details: pd.DataFrame
    """Columns: `geography`, `pollster`, `age` (days to polling day), `size` and `is_subsample`."""
    root_shares: np.ndarray
    """Shape (polls, lists), NaN where a list is not observed."""
    priors: dict[PollGeography, GeographyPrior]


def adjust_local_polls(
    ballot: Ballot,
    local: Polls,
    national: Polls,
    votes: np.ndarray,
    projection: NationalProjection,
    days_left: int,
    national_shares: np.ndarray | None = None,
) -> AdjustedLocalPolls:
    """Project `local` polls to polling day, holding each one's deviation from the nation constant.

    `votes` (areas, lists) are the expected votes. `national` identifies which polls are subsamples.
    `national_shares` (lists,) are those expected on polling day, by default the totals of `votes`.
    """
    details = local.details
    priors = {
        geography: GeographyPrior.from_votes(geography, ballot, votes)
        for geography in details["geography"].unique()
    }
    expected = np.array([priors[geography].shares for geography in details["geography"]])
    # A party with no candidate in a geography is not observed there, and keeps its expected support.
    stands = np.array(
        [
            ballot.standing[list(geography.area_indices)].any(axis=0)
            for geography in details["geography"]
        ]
    )
    shares, expected = local.shares.where(stands).to_numpy(float), expected * stands
    valid = (
        normalize_to_valid_votes(shares, normalize_shares(expected), ballot.is_named)
        * expected.sum(axis=1)[:, None]
    )

    span = details["end"] - details["start"]
    fieldwork_shares = projection.trend.compute_shares_on((details["end"] - span / 2).to_numpy())
    if national_shares is None:
        national_shares = normalize_shares(votes.sum(axis=0))
    concentration = compute_concentration(normalize_shares(votes), votes.sum(axis=1))
    trend_change = (
        (np.sqrt(national_shares) - np.sqrt(fieldwork_shares)) * concentration * projection.polled
    )
    house_effects = (
        projection.trend.house_effects.reindex(details["pollster"]).fillna(0).to_numpy(float)
    )
    surveys = [
        pd.MultiIndex.from_frame(polls.details[["pollster", "end"]]) for polls in (local, national)
    ]
    columns = {
        "age": days_left + details["age"] + span.dt.days / 2,
        "size": compute_effective_sample_sizes(details),
        "is_subsample": surveys[0].isin(surveys[1]),
    }
    root_shares = np.where(
        expected > 0, np.sqrt(valid.clip(MIN_REPORTED_SHARE)) + trend_change - house_effects, np.nan
    )
    polls = details[["geography", "pollster"]].assign(**columns).reset_index(drop=True)
    return AdjustedLocalPolls(polls, root_shares, priors)


def build_error_components(polls: pd.DataFrame) -> np.ndarray:
    """Return the terms (components, polls, polls) of the covariance of one geography's polls.

    They are for sampling, the poll, the pollster, the geography and drift, and their coefficients
    are given by `compute_error_variances`.
    """
    pollster_index, age = pd.factorize(polls["pollster"])[0], polls["age"].to_numpy()
    return np.stack(
        [
            np.diag(0.25 / polls["size"].to_numpy()),
            np.eye(len(polls)),
            pollster_index[:, None] == pollster_index,
            np.ones((len(polls), len(polls))),
            np.minimum.outer(age, age) / 100,
        ]
    )


def compute_error_variances(
    voter_counts: np.ndarray, hyperparameters: LocalPollHyperparameters
) -> np.ndarray:
    """Return the coefficients (geographies, components) of `build_error_components`."""
    sds = [
        hyperparameters.poll_sd,
        hyperparameters.house_effect_sd,
        hyperparameters.area_bias_sd,
        hyperparameters.drift_sd,
    ]
    scales = (voter_counts / 1e6) ** hyperparameters.voter_exponent
    return np.column_stack([np.ones(len(scales)), np.outer(scales, sds) ** 2])


def compute_shared_loadings(
    bias_sd: float,
    deviations: np.ndarray,
    predictors: np.ndarray,
    hyperparameters: LocalPollHyperparameters,
) -> np.ndarray:
    """Return one list's loadings (geographies, factors) on the errors that all local polls share.

    `deviations` (geographies,) are its root shares, less the roots of its uniform shares.
    """
    predictor_sd = hyperparameters.predictor_sd / np.sqrt(max(predictors.shape[1], 1))
    level = np.full(len(deviations), bias_sd)
    return np.column_stack(
        [level, hyperparameters.slope_sd * deviations, predictor_sd * predictors]
    )


def build_local_observations(
    adjusted: AdjustedLocalPolls,
    unpolled_bias: np.ndarray,
    hyperparameters: LocalPollHyperparameters,
) -> Iterator[Observation]:
    """Yield one observation per geographic level, with subsamples apart from stand-alone polls.

    `unpolled_bias` (lists,) is the sd of the shared bias for lists that national polls omit, and
    zero for the others. Subsamples that cover the nation add no information on the national level
    of polled lists, whereas those that cover only part of it do.
    """
    details = adjusted.details
    levels = details["geography"].map(lambda geography: geography.level)
    for (_, is_subsample), group in details.groupby([levels, "is_subsample"]):
        polls_by_geography = dict(list(group.groupby("geography", sort=False)))
        priors = [adjusted.priors[geography] for geography in polls_by_geography]
        voter_counts = np.array([prior.voter_count for prior in priors])
        variances = compute_error_variances(voter_counts, hyperparameters)
        averages = [
            _compute_robust_mean(
                adjusted.root_shares[polls.index], build_error_components(polls).T @ each
            )
            for polls, each in zip(polls_by_geography.values(), variances, strict=True)
        ]
        root_shares, errors = map(np.array, zip(*averages, strict=True))
        uniform_root_shares = np.array([prior.uniform_root_shares for prior in priors])
        is_national = sum(prior.voter_fraction for prior in priors) >= MIN_NATIONAL_COVERAGE
        polled_bias = DIFFUSE_SD if is_subsample and is_national else hyperparameters.shared_bias_sd
        bias_sd = np.where(unpolled_bias > 0, unpolled_bias, polled_bias)
        expected_deviations = np.sqrt([prior.shares for prior in priors]) - uniform_root_shares
        predictors = np.array([prior.predictors for prior in priors])
        loadings = [
            compute_shared_loadings(sd, each, predictors, hyperparameters)
            for sd, each in zip(bias_sd, expected_deviations.T, strict=True)
        ]
        deviations = (root_shares - uniform_root_shares) / hyperparameters.attenuation
        yield Observation(
            sparse.vstack([prior.weights for prior in priors], format="csr"),
            (uniform_root_shares + deviations).clip(0),
            errors / hyperparameters.attenuation,
            np.stack(loadings) / hyperparameters.attenuation,
        )


def _compute_robust_mean(
    root_shares: np.ndarray, error_covariance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each list's generalised least-squares mean and its sd, downweighting outliers."""
    mean, error = np.full((2, root_shares.shape[1]), np.nan)
    for index in np.flatnonzero(np.isfinite(root_shares).any(axis=0)):
        is_reported = np.isfinite(root_shares[:, index])
        values = root_shares[is_reported, index]
        covariance = error_covariance[np.ix_(is_reported, is_reported)]
        squared_deviations = (values - np.median(values)) ** 2 * (len(values) > 2)
        outlier_variance = (squared_deviations / DEGREES_OF_FREEDOM) ** 2 / covariance.diagonal()
        weights = np.linalg.solve(covariance + np.diag(outlier_variance), np.ones(len(values)))
        mean[index], error[index] = weights @ values / weights.sum(), weights.sum() ** -0.5
    return mean, error
