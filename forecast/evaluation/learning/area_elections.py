"""Past elections with results by area, and their inputs as known on the day before polling day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

import numpy as np

from forecast.config import Hyperparameters, SwingHyperparameters, TableSource
from forecast.config.sources import ConfigSection
from forecast.domain import Ballot, normalize_shares
from forecast.errors import InputError
from forecast.evaluation.scoring.backtest import EvaluationInputs, to_vote_array
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.prior.swing import SwingCovariates, apply_swing
from forecast.models.snapshot import InputSnapshot

MAX_MISSING_FRACTION = 0.05
"""The largest fraction of an election's areas that may have no result."""


@dataclass(frozen=True, eq=False)
class AreaElection:
    """An election with one modelled race."""

    name: str
    snapshot: InputSnapshot
    actual_shares: np.ndarray
    """The result on `ballot`, as fractions with shape (areas, parties)."""
    peers: Sequence[TableSource] = ()
    """Other forecasters' final estimates by area."""

    @classmethod
    def from_snapshot(cls, name: str, snapshot: InputSnapshot, inputs: EvaluationInputs) -> Self:
        """Read the result. The swing model imputes the shares of an area that has none."""
        (race,) = snapshot.election.modelled_races
        shares = normalize_shares(
            read_race_votes(snapshot, inputs)[-1] * race.local_ballot.standing
        )
        is_missing = ~shares.any(axis=1)
        election = cls(name, snapshot, shares, inputs.peers)
        if not is_missing.any():
            return election
        predicted = election.predict_shares(snapshot.static.hyperparameters.swing)
        return replace(election, actual_shares=np.where(is_missing[:, None], predicted, shares))

    @property
    def ballot(self) -> Ballot:
        """The ballot that decides each area's own contest."""
        return self.snapshot.election.modelled_races[0].local_ballot

    @property
    def polls(self) -> BallotPolls:
        """The polls of `ballot`."""
        return self.snapshot.get_polls(self.snapshot.election.modelled_races[0], self.ballot)

    @property
    def polling_day(self) -> date:
        return self.snapshot.day + timedelta(1)

    @property
    def national_shares(self) -> np.ndarray:
        """The mean of `actual_shares`, weighted by the ballot's `area_weights`."""
        return normalize_shares(self.ballot.area_weights @ self.actual_shares)

    def adjust_tables(self, **tables: ConfigSection) -> Hyperparameters:
        """Return hyperparameters with `tables`, as this election's electoral system applies them."""
        hyperparameters = self.snapshot.static.hyperparameters.model_copy(update=tables)
        return self.snapshot.config.system.adjust_hyperparameters(hyperparameters)

    def predict_shares(self, swing: SwingHyperparameters) -> np.ndarray:
        """Return the swing model's shares (areas, parties), given the true national shares."""
        swing = self.adjust_tables(swing=swing).swing
        votes = apply_swing(self.ballot, self.national_shares, swing, SwingCovariates())
        return normalize_shares(votes)


def read_race_votes(snapshot: InputSnapshot, inputs: EvaluationInputs) -> list[np.ndarray]:
    """Return each ballot's votes or shares (areas, parties) in the election's only modelled race.

    An area with no result has zeros. Raises `InputError` if the result omits a party that stood, or
    more than `MAX_MISSING_FRACTION` of the areas.
    """
    config, (race,) = snapshot.config, snapshot.election.modelled_races
    results = inputs.read_results(config, snapshot.election.areas.codes)
    arrays = [to_vote_array(each, list(config.parties))[race.area_indices] for each in results]
    ballot = race.main_ballot
    is_missing = np.isnan(arrays).any(axis=(0, 2))
    if is_missing.mean() > MAX_MISSING_FRACTION:
        raise InputError(
            f"{inputs.results.path}: there is no result for {is_missing.sum():,} of "
            f"{len(ballot):,} areas, such as {ballot.areas.codes[is_missing.argmax()]!r}."
        )
    has_stood = ballot.standing[~is_missing].any(axis=0)
    for code, is_required in zip(ballot.candidate_codes, has_stood, strict=True):
        if is_required and code not in results[0].votes:
            raise InputError(
                f"{inputs.results.path}: there is no result for {code!r}. "
                "If it got no votes, give 0."
            )
    return [np.nan_to_num(votes) for votes in arrays]
