"""The polls of races between candidates: the generic ballot, and the polls of single races.

The generic ballot covers the whole country, and so is unrelated to the totals of the ballot's areas.
"""

from dataclasses import replace
from datetime import date

import numpy as np

from forecast.config import PollHyperparameters
from forecast.domain import Ballot, Polls
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.polls.national import (
    NationalProjection,
    estimate_national_projection,
    prepare_national_polls,
)
from forecast.models.polls.subnational import AdjustedLocalPolls, adjust_local_polls


def find_sponsors(polls: Polls, ballot: Ballot) -> np.ndarray:
    """Return a mask (polls, candidates) of the party that sponsored each poll, if any."""
    sponsors = polls.details.get("partisan", np.full(len(polls), ""))
    return np.asarray(sponsors, object)[:, None] == np.array(ballot.candidate_codes, object)


def remove_sponsor_bias(polls: Polls, ballot: Ballot, sponsor_bias: float) -> Polls:
    """Subtract `sponsor_bias` from the log odds of each poll's sponsor, and keep the poll's total."""
    shares = polls.shares * np.exp(-sponsor_bias * find_sponsors(polls, ballot))
    ratios = polls.shares.sum(axis="columns") / shares.sum(axis="columns")
    return Polls(polls.details, shares.mul(ratios, axis="index"))


def project_generic_ballot(
    polls: BallotPolls,
    day: date,
    days_left: int,
    hyperparameters: PollHyperparameters,
    sponsor_bias: float,
) -> NationalProjection:
    """Project the national polls without the previous result, which is not the whole country's."""
    ballot = replace(polls.ballot, previous_votes=None, parent_votes=None)
    national = remove_sponsor_bias(polls.national, ballot, sponsor_bias)
    return estimate_national_projection(
        prepare_national_polls(ballot, national), day, days_left, hyperparameters
    )


def compute_national_margin(
    projection: NationalProjection, party_indices: list[int]
) -> float | None:
    """Return the margin between the two parties, on the arcsine scale; None if either is unpolled."""
    if not projection.polled[party_indices].all():
        return None
    first, second = projection.share[party_indices]
    return float(np.arcsin((first - second) / (first + second)))


def adjust_race_polls(
    polls: BallotPolls,
    party_indices: list[int],
    votes: np.ndarray,
    projection: NationalProjection,
    days_left: int,
    sponsor_bias: float,
) -> AdjustedLocalPolls:
    """Correct the local polls for their sponsors, house effects and the generic ballot's trend.

    `votes` (areas, candidates) are the expected votes. Attenuation is toward a tie between the two
    parties, and no poll is a subsample of a national one, as that asks a different question.
    """
    local = remove_sponsor_bias(polls.local, polls.ballot, sponsor_bias)
    adjusted = adjust_local_polls(
        polls.ballot, local, polls.national, votes, projection, days_left, projection.share
    )
    priors = {}
    for geography, prior in adjusted.priors.items():
        tied_shares = prior.shares.copy()
        if tied_shares[party_indices].all():
            tied_shares[party_indices] = tied_shares[party_indices].mean()
        priors[geography] = replace(prior, uniform_root_shares=np.sqrt(tied_shares))
    return replace(adjusted, details=adjusted.details.assign(is_subsample=False), priors=priors)
