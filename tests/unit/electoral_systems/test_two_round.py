"""The count of one office in two rounds, against cases worked by hand."""

import numpy as np
import pytest

from forecast.config import BallotId
from forecast.config.hyperparameter_tables.runoffs import RunoffHyperparameters
from forecast.domain import Contests, VoteSimulations
from forecast.domain.runoffs import RunoffModel
from forecast.electoral_systems.two_round import OutrightRule, TwoRoundSystem, rank_first_round
from forecast.evaluation.learning.runoffs import estimate_transfer_sd
from forecast.models.runoffs import PolledMargin, estimate_gains

MAJORITY = [OutrightRule(over=50)]
THRESHOLD_OR_LEAD = [OutrightRule(over=45), OutrightRule(at_least=40, lead_over=10)]


@pytest.mark.parametrize(
    ("rules", "votes", "expected"),
    [
        (MAJORITY, [501, 300, 199], True),
        (MAJORITY, [500, 300, 200], False),
        (THRESHOLD_OR_LEAD, [451, 449, 100], True),
        (THRESHOLD_OR_LEAD, [450, 440, 110], False),
        (THRESHOLD_OR_LEAD, [400, 299, 151, 150], True),
        (THRESHOLD_OR_LEAD, [400, 300, 300], False),
        (THRESHOLD_OR_LEAD, [399, 201, 200, 200], False),
        ([], [900, 100], False),
    ],
)
def test_outright_rule_at_its_bounds(rules, votes, expected):
    assert rank_first_round(np.array([votes]), np.ones(len(votes), bool), rules)[1] == [expected]


def test_allocation_matches_a_count_of_each_simulation():
    rng = np.random.default_rng(1)
    shares, gains = rng.dirichlet(np.ones(5), 300), np.triu(rng.normal(0, 0.2, (5, 5)), 1)
    gains -= gains.T
    model = RunoffModel(gains, np.zeros((5, 5)), np.zeros((5, 5), int), 5)
    contests = Contests.from_eligibility(np.array([[True] * 4 + [False]]))
    allocation = TwoRoundSystem(contests, MAJORITY, False, model).allocate_seats(
        VoteSimulations({BallotId.SINGLE: shares[:, None]}), rng
    )
    for row, seats, finalists in zip(shares, allocation.seats, allocation.finalists, strict=True):
        first, second = sorted(range(4), key=lambda index: -row[index])[:2]
        is_outright = row[first] > 0.5
        is_reversed = not is_outright and row[first] + gains[first, second] < row[second]
        assert seats.tolist() == np.eye(5)[second if is_reversed else first].tolist()
        assert finalists.tolist() == ([-1, -1] if is_outright else sorted([first, second]))


def test_unpolled_pair_follows_the_polled_pairs_with_a_larger_error():
    polled = {(0, 1): PolledMargin(0.2, 0.04, 5), (1, 2): PolledMargin(0.2, 0.04, 5)}
    errors = RunoffHyperparameters(polled_transfer_sd=0.1, unpolled_transfer_sd=0.5)
    gains, sd = estimate_gains(np.full(5, 0.2), polled, 0.04, errors)
    assert gains[0, 1] == -gains[1, 0] == pytest.approx(0.2)
    assert gains[0, 2] > 0.1
    assert gains[3, 4] == 0
    assert 2 * sd[0, 1] < sd[0, 2] < sd[3, 4]


def test_fit_recovers_a_known_transfer_sd():
    rng = np.random.default_rng(2)
    eliminated = rng.uniform(0.1, 0.6, 500)
    errors = rng.normal(0, np.hypot(0.04, 0.2 * eliminated))
    rows = [(error, 0.04, share) for error, share in zip(errors, eliminated, strict=True)]
    assert estimate_transfer_sd(rows) == pytest.approx(0.2, abs=0.02)
