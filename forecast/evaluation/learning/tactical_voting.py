"""Fit the rate of transfers between allies, conditional on swing and the true national shares."""

import numpy as np
from scipy import optimize

from forecast.config import SwingHyperparameters
from forecast.config.hyperparameter_tables.tactical_voting import TacticalVotingHyperparameters
from forecast.domain import normalize_shares
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.models.prior.tactical_voting import transfer_ally_votes

INITIAL_TACTICAL_VOTING = TacticalVotingHyperparameters(transfer_rate=0.2)
PRIOR_WEIGHT = 1e-3
"""Of the squared distance from the initial rate. It matters only if no transfer changes a share."""


def has_allies(election: AreaElection) -> bool:
    """Return whether the election file declares `allies`."""
    return bool(election.snapshot.config.allies)


def fit_tactical_voting(
    elections: list[AreaElection],
    swing: SwingHyperparameters,
    initial: TacticalVotingHyperparameters = INITIAL_TACTICAL_VOTING,
) -> TacticalVotingHyperparameters:
    """Fit by least squares on the shares of every party in every area."""
    predictions = [election.predict_shares(swing) for election in elections]

    def compute_loss(transfer_rate: float) -> float:
        loss = PRIOR_WEIGHT * (transfer_rate - initial.transfer_rate) ** 2
        for election, shares in zip(elections, predictions, strict=True):
            transferred = add_ally_transfers(election, shares, transfer_rate)
            loss += np.square(transferred - election.actual_shares).sum()
        return loss

    solution = optimize.minimize_scalar(compute_loss, bounds=(0, 1), options={"xatol": 1e-4})
    return TacticalVotingHyperparameters(transfer_rate=solution.x)


def add_ally_transfers(
    election: AreaElection, shares: np.ndarray, transfer_rate: float
) -> np.ndarray:
    """Return `shares` (areas, parties) after the transfers between the election's allies."""
    votes = shares * election.ballot.area_weights[:, None]
    ally_indices = election.snapshot.config.ally_indices
    return normalize_shares(transfer_ally_votes(votes, ally_indices, transfer_rate))
