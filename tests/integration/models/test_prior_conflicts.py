"""A partial count that contradicts the prior determines the estimate, on any ballot."""

from dataclasses import replace

import numpy as np
import pytest

from forecast.domain import normalize_shares
from forecast.models.ballot_estimate import RacePosterior
from forecast.models.live import apply_counts
from forecast.models.simulation import simulate_votes
from tests.support.live_counts import build_baseline, build_counts
from tests.support.random_elections import generate_election

MAX_ROOT_BIAS = 0.2
"""The bound on the difference between uncounted and counted root shares: 1.5 times `bias_sd`."""


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return build_baseline(generate_election("mixed", 1), tmp_path_factory.mktemp("mixed"))


def replace_first_share(shares, rows, share):
    """Give the first candidate `share` in `rows`, and rescale the other candidates."""
    result = shares.copy()
    result[rows, 0] = share
    result[rows, 1:] = (1 - share) * normalize_shares(shares[rows, 1:])
    return result


def replace_prior_share(estimate, rows, share):
    """A `share` of zero means that the first candidate is not expected to stand in `rows`."""
    means = replace_first_share(estimate.distribution.means, rows, share)
    distribution = replace(estimate.distribution, means=means).scale_errors(means > 0)
    split_ticket = estimate.split_ticket and replace(
        estimate.split_ticket,
        standing=means > 0,
        retention=estimate.split_ticket.retention * (means > 0),
        gains=estimate.split_ticket.gains * (means > 0),
    )
    return replace(estimate, distribution=distribution, split_ticket=split_ticket)


@pytest.mark.parametrize("counted_fraction", [0.35, 0.7])
@pytest.mark.parametrize(("prior_share", "final_share"), [(0, 0.35), (0.02, 0.45), (0.6, 0.1)])
@pytest.mark.parametrize("rows", [slice(1), slice(None)], ids=["one_area", "all_areas"])
@pytest.mark.parametrize("ballot_index", [0, 1], ids=["main", "follower"])
def test_remainder_follows_a_count_that_contradicts_the_prior(
    baseline, ballot_index, rows, prior_share, final_share, counted_fraction
):
    race_id, ballot_id = key = list(baseline.expected_shares)[ballot_index]
    ballots = baseline.posteriors[race_id].ballots
    prior = replace_prior_share(ballots[ballot_id], rows, prior_share)
    final_shares = baseline.expected_shares | {
        key: replace_first_share(prior.distribution.means, rows, final_share)
    }
    rng = np.random.default_rng(0)
    fractions = counted_fraction + rng.uniform(-0.1, 0.1, len(prior.voters))
    final_votes = {each: 40_000 * shares for each, shares in final_shares.items()}
    counts = build_counts(baseline, final_votes, fractions)

    priors = {race_id: RacePosterior(ballots | {ballot_id: prior})}
    posteriors = apply_counts(priors, counts, baseline.settings)
    votes = next(simulate_votes(posteriors, 400, 5, rng))[race_id][ballot_id]
    uncounted_shares = normalize_shares((votes - counts.ballots[key].votes).mean(axis=0))
    assert np.sqrt(uncounted_shares[rows, 0]) == pytest.approx(
        np.sqrt(final_share), abs=MAX_ROOT_BIAS
    )
    low, high = np.quantile(normalize_shares(votes)[:, rows, 0], [0.025, 0.975], axis=0)
    assert np.mean((low <= final_share) & (final_share <= high)) >= 0.9
