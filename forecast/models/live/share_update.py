"""Update the distribution of one ballot's final shares by an observation of its count."""

from dataclasses import replace

import numpy as np

from forecast.domain import Observation, ShareDistribution
from forecast.models.ballot_estimate import BallotEstimate
from forecast.models.live.count_errors import compute_group_basis
from forecast.models.live.error_scales import rescale_errors
from forecast.models.live.position_curves import center_basis, compute_position_basis
from forecast.models.live.prior_conflicts import inflate_posterior, inflate_prior
from forecast.models.update import update_distribution

MIN_ROOT_FRACTION = 0.02
"""The lower bound on a root share, as a fraction of its value before the count."""
ONSET_AREA_COUNT = 5
"""The added errors have half of their variance once the equivalent of this many areas is counted."""
SELECTION_SD_RATIO = 0.5
"""A judgement: the sd of an error that no count reduces, over the remaining idiosyncratic sd."""


def update_shares(
    estimate: BallotEstimate, observation: Observation, counted_fractions: np.ndarray
) -> ShareDistribution:
    """Condition the estimate's distribution on `observation`, whose sets are single areas.

    Curves by position are added, the errors rescaled and outliers inflated first. Afterwards an error is added that
    similar areas share, because votes are not counted in random order. Both additions grow from
    zero with `counted_fractions` (areas,), so that the first few votes change nothing.
    """
    ballot, means = estimate.ballot, estimate.distribution.means
    onset = np.sqrt(counted_fractions.sum() / (counted_fractions.sum() + ONSET_AREA_COUNT))
    curves = onset * compute_position_basis(ballot, means)
    prior = _add_area_factors(
        _unshare_factors(estimate.distribution), center_basis(curves, means, estimate.voters)
    )
    prior = inflate_prior(rescale_errors(prior, observation), observation, counted_fractions)
    posterior = update_distribution(prior, [observation], 1, MIN_ROOT_FRACTION)
    groups = onset * compute_group_basis(ballot.areas) * (counted_fractions[:, None] > 0)
    for basis in (curves, groups):
        posterior = _add_area_factors(posterior, SELECTION_SD_RATIO * basis)
    posterior = inflate_posterior(posterior, observation, counted_fractions)
    return _share_factors(posterior, list(estimate.distribution.shared_loadings))


def _add_area_factors(distribution: ShareDistribution, basis: np.ndarray) -> ShareDistribution:
    """Add a factor for each function of `basis`, in units of the idiosyncratic sd."""
    return distribution.add_factors(distribution.idiosyncratic_sd.T[..., None] * basis)


def _unshare_factors(distribution: ShareDistribution) -> ShareDistribution:
    """Make the shared factors each candidate's first factors, as candidates are updated separately."""
    columns = [
        np.broadcast_to(each, distribution.means.shape).T[..., None]
        for each in distribution.shared_loadings.values()
    ]
    loadings = np.dstack([*columns, distribution.factor_loadings])
    return replace(distribution, factor_loadings=loadings, shared_loadings={})


def _share_factors(distribution: ShareDistribution, names: list[str]) -> ShareDistribution:
    """Share the first factors again under `names`, and drop those that move no open area.

    Each candidate's variance is exact. The update rotates factors by a symmetric root, so the
    correlations between candidates are approximate, and tend to the prior's for a small count.
    """
    shared, own = np.split(distribution.factor_loadings, [len(names)], axis=2)
    return replace(
        distribution,
        factor_loadings=own[..., np.abs(own).max(axis=(0, 1)) > 1e-6],
        shared_loadings=dict(zip(names, shared.T, strict=True)),
    )
