"""The election file's `[estimates]`: an analyst's shares, which replace the model's in an area."""

from dataclasses import replace

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import Ballot, normalize_shares
from forecast.errors import InputError, suggest_name
from forecast.models.ballot_estimate import BallotEstimate

MIN_REMAINING_SHARE = 0.001


def get_estimated_shares(config: ElectionConfig, ballot: Ballot) -> dict[str, np.ndarray]:
    """Map each estimated area's code to fractions by candidate, which are NaN where not given.

    Raises `InputError` for an unknown area, or a party that does not stand in the area.
    """
    area_codes, candidate_codes = ballot.areas.codes, ballot.candidate_codes
    shares_by_area = {}
    for area, estimate in config.estimates.items():
        if area not in area_codes:
            raise InputError(
                f"estimates: {area!r} is not an area. {suggest_name(area, area_codes)}"
            )
        for code in estimate.shares:
            if not ballot.standing[area_codes.index(area), candidate_codes.index(code)]:
                raise InputError(f"estimates.{area}: {code!r} has no candidate there.")
        percentages = [estimate.shares.get(code, np.nan) for code in candidate_codes]
        shares_by_area[area] = np.array(percentages) / 100
    return shares_by_area


def apply_estimates(estimate: BallotEstimate, config: ElectionConfig) -> BallotEstimate:
    """Override the estimated areas, if this ballot is the one that decides each area's contest.

    The other candidates keep their proportions, and the analyst's error replaces the model's.
    """
    ballot, distribution = estimate.ballot, estimate.distribution
    if not config.estimates or ballot.id != estimate.race.local_ballot.id:
        return estimate
    means, sd = distribution.means.copy(), distribution.idiosyncratic_sd.copy()
    is_modelled = np.ones((len(ballot), 1), bool)
    for area, given in get_estimated_shares(config, ballot).items():
        row, remainder = ballot.areas.codes.index(area), 1 - np.nansum(given)
        others = max(remainder, MIN_REMAINING_SHARE) * normalize_shares(
            means[row] * np.isnan(given)
        )
        means[row] = normalize_shares(np.where(np.isnan(given), others, given))
        sd[row], is_modelled[row] = config.estimates[area].error / 100 * (means[row] > 0), False
    shared = {name: each * is_modelled for name, each in distribution.shared_loadings.items()}
    overridden = replace(
        distribution,
        means=means,
        idiosyncratic_sd=sd,
        factor_loadings=distribution.factor_loadings * is_modelled,
        shared_loadings=shared,
    )
    if estimate.draws is not None:
        estimate = replace(estimate, draws=np.where(is_modelled, estimate.draws, means))
    if not estimate.steps:  # A published method attributes nothing.
        return replace(estimate, distribution=overridden)
    return estimate.add_step("analyst", overridden)
