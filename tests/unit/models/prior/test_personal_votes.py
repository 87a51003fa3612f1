"""The shares of sitting members who are far stronger than their parties."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forecast.config import load_hyperparameters
from forecast.domain import Areas, Ballot, build_plain_candidates, normalize_shares
from forecast.models.polls.unreported_shares import distribute_remainder
from forecast.models.prior.swing import SwingCovariates, apply_swing


def build_ballot(share_elsewhere, seats=1):
    """The third party won the first of 50 areas, with 45%."""
    shares = np.tile([0.5, 0.45 - share_elsewhere, share_elsewhere, 0.05], (50, 1))
    shares[0] = 0.3, 0.2, 0.45, 0.05
    return Ballot.create(
        Areas(pd.DataFrame({"name": "", "seats": seats}, [f"A{i}" for i in range(50)])),
        build_plain_candidates("abcd", pooled_index=3),
        shares > 0,
        previous_votes=1_000 * shares,
        previous_totals=np.full(50, 1_000.0),
        previous_winners=shares.argmax(axis=1),
    )


@pytest.mark.parametrize("change", [-0.01, 0, 0.04])
def test_personal_vote_follows_additive_swing_and_national_shares_are_kept(change):
    ballot = build_ballot(0.03)
    national = ballot.previous_shares + np.array([-change, 0, change, 0])
    votes = apply_swing(ballot, national, load_hyperparameters().swing, SwingCovariates())
    assert normalize_shares(votes)[0, 2] == pytest.approx(0.45 + change, abs=1e-3)
    assert normalize_shares(votes.sum(axis=0)) == pytest.approx(national, abs=1e-4)


def test_only_a_single_seat_far_above_the_party_has_a_personal_vote():
    assert np.argwhere(build_ballot(0.03).has_personal_vote).tolist() == [[0, 2]]
    assert not build_ballot(0.15).has_personal_vote.any()
    assert not build_ballot(0.03, seats=5).has_personal_vote.any()


def test_every_winner_of_a_party_of_independents_has_a_personal_vote():
    ballot = replace(build_ballot(0.03), previous_winners=np.repeat([2, 0], [10, 40]))
    first, second, third, pooled = ballot.candidates
    independents = first, second, replace(third, poll_labels=("ind",)), pooled
    assert not ballot.has_personal_vote.any()
    assert replace(ballot, candidates=independents).has_personal_vote.sum() == 10


def test_unpolled_independent_does_not_grow_with_the_remainder_of_the_polls():
    shares = distribute_remainder(build_ballot(0), np.array([[0.12]]), np.arange(4) >= 2)
    assert shares[0] == pytest.approx([0, 0, 0.45 / 50, 0.12 - 0.45 / 50])
