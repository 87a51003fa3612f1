"""A ballot's national shares on polling day, from its national polls and its previous result."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import MAX_FITTED_HORIZON_DAYS, PollHyperparameters
from forecast.domain import Ballot, Polls, normalize_shares
from forecast.models.polls.lineup import OmissionPattern, reserve_entrant_shares
from forecast.models.polls.normalization import normalize_national_polls
from forecast.models.polls.outliers import find_outliers
from forecast.models.polls.projection import (
    apply_mean_reversion,
    compute_total_sd,
    compute_undecided_sd,
    compute_unpolled_sd,
)
from forecast.models.polls.random_walk import Fieldwork, RandomWalkFit, fit_random_walk
from forecast.models.polls.unreported_shares import distribute_remainder, get_baseline_shares

MIN_SHARE = 1e-4
UNDECIDED_HALF_LIFE_DAYS = 10
MAX_UNPOLLED_RELATIVE_SD = 0.5
"""Upper bound on sd / sqrt(share) for an unpolled list. At 0.5, +2 sd is four times the share."""
MAX_RELATIVE_VARIANCE = 0.75
"""Upper bound on sd**2 / share. Above it, `subtract_noise_bias` cannot keep the simulated mean."""


@dataclass(frozen=True)
class NationalPolls:
    """A ballot's national polls as the trend uses them, and the line-up changes found in them."""

    ballot: Ballot
    polls: Polls
    """Without outliers or the values of dropouts, and rescaled for later entrants."""
    dropouts: list[int]
    """The indices of the lists that polls have stopped naming."""
    alternatives: list[tuple[int, list[int]]]
    """Each list that polls name only in place of some others, with the indices of those."""


@dataclass(frozen=True)
class PollTrend:
    """The estimated national shares up to `day`, as fractions of the valid vote."""

    ballot: Ballot
    day: date
    polled: np.ndarray
    """Shape (lists,): whether any poll names the list. It is False for the pool."""
    random_walk: RandomWalkFit | None
    """Its columns are the polled lists and then the remainder. None if no list is polled."""
    house_effects: pd.DataFrame
    """Shape (pollsters, lists), on the square-root scale."""
    valid_shares: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Shape (polls, polled lists): the fractions that `random_walk` was fitted to."""
    undecided: float = 0.0
    """The undecided fraction, as an exponentially weighted mean over the polls."""

    def compute_shares_on(self, days: np.ndarray) -> np.ndarray:
        """Return the shares on `days`, which are dates or datetimes. Shape (days, lists)."""
        if self.random_walk is None:
            return np.tile(normalize_shares(get_baseline_shares(self.ballot)), (len(days), 1))
        ages = np.datetime64(self.day) - np.asarray(days, "M8[s]")
        levels = self.random_walk.compute_level(ages / np.timedelta64(1, "D")).clip(MIN_SHARE)
        shares = np.zeros((len(days), len(self.polled)))
        shares[:, self.polled] = levels[:, :-1]
        shares += distribute_remainder(self.ballot, levels[:, -1:], ~self.polled)
        return normalize_shares(shares.clip(MIN_SHARE) * self.ballot.standing.any(axis=0))

    @property
    def current_shares(self) -> np.ndarray:
        """The shares on `day`, shape (lists,)."""
        return self.compute_shares_on(np.array([self.day]))[0]

    @property
    def level_sd(self) -> np.ndarray:
        """The sd of each current root share, shape (lists,). Unpolled lists have the remainder's."""
        assert self.random_walk
        level_sd = np.full(len(self.polled), self.random_walk.level_sd[-1])
        level_sd[self.polled] = self.random_walk.level_sd[:-1]
        return level_sd


@dataclass(frozen=True)
class NationalProjection:
    """The national shares on polling day. Arrays have shape (lists,).

    Standard deviations are of independent errors on the square-root scale.
    """

    trend: PollTrend
    share: np.ndarray
    """The expected fraction of the valid vote, after mean reversion."""
    estimation_sd: np.ndarray
    """The error in estimating the current polled level, which other evidence can reduce.

    For an unpolled list it is `total_sd`, at a horizon of at most `MAX_FITTED_HORIZON_DAYS`.
    """
    total_sd: np.ndarray
    """The error against the result."""

    @property
    def polled(self) -> np.ndarray:
        return self.trend.polled

    def limit_errors(self) -> Self:
        """Bound `total_sd` by `MAX_RELATIVE_VARIANCE`, and `estimation_sd` by `total_sd`."""
        total_sd = np.minimum(self.total_sd, np.sqrt(MAX_RELATIVE_VARIANCE * self.share))
        estimation_sd = np.minimum(self.estimation_sd, total_sd)
        return replace(self, estimation_sd=estimation_sd, total_sd=total_sd)


def prepare_national_polls(ballot: Ballot, polls: Polls) -> NationalPolls:
    """Remove outliers and dropouts from the selected national `polls`, and allow for entrants.

    The columns of `polls.shares` are indices into `ballot.candidates`. There may be no polls.
    """
    polls = Polls(polls.details, polls.shares.reindex(columns=range(len(ballot.candidates))))
    polls = polls.select_rows(
        polls.details.index.difference(find_outliers(ballot, polls).index, sort=False)
    )
    omissions = OmissionPattern.from_polls(ballot, polls)
    is_obsolete = omissions.find_dropouts()
    if is_obsolete.any():
        polls = Polls(polls.details, polls.shares.mask(is_obsolete))
        omissions = OmissionPattern.from_polls(ballot, polls)
    return NationalPolls(
        ballot,
        reserve_entrant_shares(polls, omissions.estimate_entrant_shares() / 100),
        dropouts=np.flatnonzero(is_obsolete.any(axis=0)).tolist(),
        alternatives=list(omissions.find_alternative_lists()),
    )


def estimate_national_projection(
    prepared: NationalPolls, day: date, days_left: int, hyperparameters: PollHyperparameters
) -> NationalProjection:
    """Fit the trend up to `day`, and project it `days_left` days ahead."""
    return project_to_polling_day(
        fit_poll_trend(prepared, day, hyperparameters), days_left, hyperparameters
    )


def fit_poll_trend(
    prepared: NationalPolls, day: date, hyperparameters: PollHyperparameters
) -> PollTrend:
    """Fit the random walk and the house effects to the polls' shares of the valid vote."""
    ballot, polls = prepared.ballot, prepared.polls
    polled = polls.shares.notna().any().to_numpy() & ballot.is_named & ballot.standing.any(axis=0)
    if not polled.any():
        return PollTrend(
            ballot, day, polled, None, pd.DataFrame(columns=range(len(polled)), dtype=float)
        )

    fieldwork = Fieldwork.from_details(polls.details, day)
    fractions, undecided = normalize_national_polls(ballot, polls, polled)
    random_walk = fit_random_walk(fractions, fieldwork, hyperparameters)
    level = random_walk.level[:-1].clip(0)
    pollster_levels = (level + random_walk.house_effects[:, :-1]).clip(0)
    house_effects = np.zeros((len(fieldwork.pollsters), len(polled)))
    house_effects[:, polled] = np.sqrt(pollster_levels) - np.sqrt(level)
    weights = 0.5 ** ((fieldwork.age - fieldwork.age.min()) / UNDECIDED_HALF_LIFE_DAYS)
    return PollTrend(
        ballot,
        day,
        polled,
        random_walk,
        house_effects=pd.DataFrame(house_effects, fieldwork.pollsters),
        valid_shares=pd.DataFrame(fractions[:, :-1], polls.details.index, np.flatnonzero(polled)),
        undecided=float(np.average(undecided, weights=weights)),
    )


def project_to_polling_day(
    trend: PollTrend, days_left: int, hyperparameters: PollHyperparameters
) -> NationalProjection:
    """Apply mean reversion to the current shares, and add the error of `days_left` more days."""
    current, polled = trend.current_shares, trend.polled
    if trend.random_walk is None:
        total_sd = compute_unpolled_sd(current, hyperparameters)
        return NationalProjection(trend, current, total_sd, total_sd)

    previous = trend.ballot.previous_shares * polled
    reverted = apply_mean_reversion(current * polled, previous, days_left, hyperparameters)
    share = np.where(polled, reverted, current)

    # Polls measure only the remainder's total. Its division comes from the previous result, with
    # a bounded error, because polls would name a list that had grown far beyond its old share.
    remainder = share[~polled].sum().clip(MIN_SHARE)
    unpolled_sd = np.minimum(
        compute_unpolled_sd(share, hyperparameters), MAX_UNPOLLED_RELATIVE_SD * np.sqrt(share)
    )
    division_sd = unpolled_sd * np.sqrt((1 - share / remainder).clip(0))
    additional_sd = np.where(polled, compute_undecided_sd(trend.undecided), division_sd)

    def compute_sd(days: int) -> np.ndarray:
        sd = compute_total_sd(share, previous, polled, trend.level_sd, days, hyperparameters)
        return np.hypot(sd, additional_sd)

    prior_sd = compute_sd(min(days_left, MAX_FITTED_HORIZON_DAYS))
    estimation_sd = np.where(polled, trend.level_sd, prior_sd)
    return NationalProjection(trend, share, estimation_sd, compute_sd(days_left))


def compute_single_poll_sd(
    share: np.ndarray, previous: np.ndarray, days_left: int, hyperparameters: PollHyperparameters
) -> np.ndarray:
    """Return the total sd, shape (lists,), given one current poll with no sampling error."""
    poll_sd = np.hypot(hyperparameters.house_effect_sd, hyperparameters.min_poll_sd)
    return compute_total_sd(share, previous, share > 0, poll_sd, days_left, hyperparameters)
