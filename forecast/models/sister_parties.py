"""Sister parties have the national projection and error of one party, and an error in its division.

`sisters` has the candidate indices of each set, as in `Race.sister_indices`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from forecast.domain import Polls, ShareDistribution, normalize_shares
from forecast.models.ballot_estimate import BallotEstimate
from forecast.models.polls.national import NationalPolls, NationalProjection
from forecast.models.prior.error_covariance import AreaErrorScales, compute_national_loadings

DIVISION_SD_RATIO = 0.5
"""A judgement: the sd of the division where sisters compete, over that of their joint root share."""


def project_sisters_jointly(
    project: Callable[[NationalPolls], NationalProjection],
    prepared: NationalPolls,
    sisters: list[list[int]],
) -> NationalProjection:
    """Apply `project` with each set's polled members merged, and divide its share as polls now do.

    Each member gets the standard deviations of its set, and keeps its own trend.
    """
    separate = project(prepared)
    leaders, is_reported = np.arange(len(separate.share)), prepared.polls.shares.notna()
    for members in sisters:
        polled = [index for index in members if separate.polled[index]]
        if polled and is_reported[polled].all(axis="columns").any():
            leaders[polled] = polled[0]
    if len(set(leaders)) == len(leaders):
        return separate
    membership = np.eye(len(leaders))[leaders]
    joint = project(_merge_candidates(prepared, membership))
    fractions = normalize_shares(membership.T * separate.trend.current_shares).sum(axis=0)
    return replace(
        separate,
        share=joint.share[leaders] * fractions,
        estimation_sd=joint.estimation_sd[leaders],
        total_sd=joint.total_sd[leaders],
    )


def _merge_candidates(prepared: NationalPolls, membership: np.ndarray) -> NationalPolls:
    """Sum polls and previous votes by `membership`, a (candidates, candidates) indicator matrix.

    A sum is unreported if any of its terms is. A column with no members stands nowhere.
    """
    ballot, shares = prepared.ballot, prepared.polls.shares
    is_reported = (shares.isna().to_numpy() @ membership == 0) & membership.any(axis=0)
    merged_ballot = replace(
        ballot,
        standing=ballot.standing @ membership > 0,
        previous_votes=None
        if ballot.previous_votes is None
        else ballot.previous_votes @ membership,
    )
    sums = np.where(is_reported, shares.fillna(0).to_numpy() @ membership, np.nan)
    merged_polls = Polls(prepared.polls.details, pd.DataFrame(sums, shares.index))
    return replace(prepared, ballot=merged_ballot, polls=merged_polls)


def correlate_sister_errors(
    estimate: BallotEstimate, national_sd: np.ndarray, scales: AreaErrorScales | None = None
) -> BallotEstimate:
    """Replace sisters' independent national errors by shared factors for their total and division.

    `national_sd`, shape (candidates,), is the sd of each national root share if it had no sister.
    With `scales`, the areas of each sister also get a regional error.
    """
    distribution, voters = estimate.distribution, estimate.voters
    for members in estimate.race.sister_indices:
        distribution = _remove_national_error(distribution, voters, members)
        variance = national_sd**2 - distribution.compute_national_sd(voters) ** 2
        shares = distribution.means * np.isin(np.arange(len(national_sd)), members)
        joint_sd = np.sqrt(normalize_shares(voters @ shares) @ variance.clip(0))
        prefix = f"sisters:{estimate.race.id}:{estimate.ballot.id}:{members[0]}"
        factors = _compute_shared_loadings(shares, voters, members, joint_sd)
        if scales:
            factors += _compute_regional_loadings(shares, voters, members, scales)
        shared = {f"{prefix}:{index}": loadings for index, loadings in enumerate(factors)}
        distribution = replace(
            distribution, shared_loadings={**distribution.shared_loadings, **shared}
        )
    return replace(estimate, distribution=distribution)


def _remove_national_error(
    distribution: ShareDistribution, voters: np.ndarray, members: list[int]
) -> ShareDistribution:
    """Project out of each member's factors the one direction that moves its national share."""
    loadings = distribution.factor_loadings.copy()
    for index in members:
        direction = distribution.compute_national_gradient(voters)[index] @ loadings[index]
        direction /= max(np.linalg.norm(direction), 1e-12)
        loadings[index] -= np.outer(loadings[index] @ direction, direction)
    return replace(distribution, factor_loadings=loadings)


def _compute_shared_loadings(
    shares: np.ndarray, voters: np.ndarray, members: list[int], joint_sd: float
) -> list[np.ndarray]:
    """Return the loadings (areas, candidates) of the total's factor, then of one for each member.

    The first keeps each area's division. The others keep each area's total, so they are zero where
    one sister stands alone. `shares`, shape (areas, candidates), is zero except for `members`.
    """
    totals = shares.sum(axis=1, keepdims=True)
    total_loadings = compute_national_loadings(totals, voters, np.array([joint_sd]))[0]
    directions, identity = np.sqrt(normalize_shares(shares)), np.eye(shares.shape[1])
    divisions = [(identity[index] - directions * directions[:, [index]]) for index in members]
    return [
        total_loadings * directions,
        *(DIVISION_SD_RATIO * total_loadings * each * (shares > 0) for each in divisions),
    ]


def _compute_regional_loadings(
    shares: np.ndarray, voters: np.ndarray, members: list[int], scales: AreaErrorScales
) -> list[np.ndarray]:
    """Return the loadings (areas, candidates) of a regional factor for each member's areas.

    They keep the national total and each area's division. A member's own factors lack this error,
    because they keep its national share. `shares` is zero except for `members`.
    """
    totals, fractions = shares.sum(axis=1), normalize_shares(shares)
    loadings = scales.region_sd * (2 * totals) ** scales.share_exponent * fractions[:, members].T
    loadings -= loadings @ normalize_shares(np.sqrt(totals) * voters)[:, None]
    return list(loadings[..., None] * np.sqrt(fractions))
