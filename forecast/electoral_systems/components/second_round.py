"""The second round of single seats, predicted from the first. docs/two-rounds.md has the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forecast.config.hyperparameter_tables.seat_runoffs import SeatRunoffHyperparameters
from forecast.domain import Ballot, normalize_shares
from forecast.domain.first_round import FirstRound, Status
from forecast.electoral_systems.components.transfer_flows import TransferFlows

MIN_NATIONAL_SHARE = 0.03
"""The effect of a party's national share is not extrapolated below this."""
PRIOR_WITHDRAWAL_CASES = 5
"""The number of cases without a withdrawal that are added to those of each pair of parties."""


@dataclass(frozen=True)
class SecondRoundModel:
    weights: np.ndarray
    """Shape (parties, parties): the relative transfers from each party to a finalist of each."""
    abstention_weights: np.ndarray
    """Shape (parties,): the transfers from each party to nobody, on the same scale."""
    incumbency_factors: np.ndarray
    """Shape (parties, areas): multiplies the second-round vote."""
    national_share_exponent: float

    @classmethod
    def create(
        cls,
        ballot: Ballot,
        alliances: np.ndarray,
        flows: TransferFlows | None,
        hyperparameters: SeatRunoffHyperparameters,
    ) -> Self:
        """Use `flows` if they are given, and otherwise `alliances` (parties, parties), from 0 to 1."""
        factors = np.exp(hyperparameters.incumbency_effect * _find_incumbents(ballot).T)
        if flows is None:
            weights = hyperparameters.ally_odds ** np.maximum(alliances, np.diag(ballot.is_named))
            abstention_weights = np.full(len(weights), hyperparameters.abstention_odds)
            return cls(
                weights, abstention_weights, factors, hyperparameters.national_share_exponent
            )
        shares = flows.shares[0, flows.groups]
        weights = shares[:, flows.groups]
        # Flows to the pooled party describe minor candidates, so its finalist gets at least the mean.
        weights = np.maximum(weights, weights.mean(axis=1, keepdims=True) * ~ballot.is_named)
        return cls(weights, shares[:, -1], factors, 0)

    def compute_transfers(self, released: np.ndarray, finalist_counts: np.ndarray) -> np.ndarray:
        """The votes that a finalist of each party gets of those `released` by all other candidates.

        All three arrays have shape (parties, contests).
        """
        weights = self.weights.astype(released.dtype)
        totals = weights @ finalist_counts
        totals += self.abstention_weights.astype(released.dtype)[:, None]
        return weights.T @ np.divide(released, totals, out=totals)

    def compute_party_factors(self, national_shares: np.ndarray) -> np.ndarray:
        """The factor on the second-round vote of a party with each of `national_shares`."""
        return national_shares.clip(MIN_NATIONAL_SHARE) ** self.national_share_exponent

    def predict_votes(self, first_round: FirstRound) -> tuple[np.ndarray, np.ndarray]:
        """The second-round votes of each party's leading finalist, and of all of its finalists.

        Both have shape (areas, parties), and an arbitrary scale in each area.
        """
        votes = first_round.aggregate_votes("sum")
        leading, retained, counts = (
            first_round.aggregate_votes(function, Status.QUALIFIED, Status.ELECTED)
            for function in ("max", "sum", "size")
        )
        transfers = self.compute_transfers((votes - retained).T, counts.T).T
        party_factors = self.compute_party_factors(normalize_shares(votes.sum(axis=0)))
        factors = self.incumbency_factors.T * party_factors * (counts > 0)
        return factors * (leading + transfers), factors * (retained + counts * transfers)


def build_alliances(party_count: int, ally_indices: list[list[int]]) -> np.ndarray:
    """Shape (parties, parties): 1 for two different parties in a set of `ally_indices`, else 0."""
    alliances = np.zeros((party_count, party_count))
    for indices in ally_indices:
        alliances[np.ix_(indices, indices)] = 1
    np.fill_diagonal(alliances, 0)
    return alliances


def infer_alliances(first_round: FirstRound) -> np.ndarray:
    """Shape (parties, parties): the lower of the rates at which two parties withdraw for each other.

    A case is a seat in which one was the last to qualify, and the other has a finalist. Only
    seats with over two qualifiers count, as elsewhere a withdrawal cannot defeat a third party.
    """
    statuses = Status.QUALIFIED, Status.WITHDREW
    is_crowded = first_round.count_candidates(*statuses).sum(axis=1) > 2
    qualified = first_round.aggregate_votes("max", *statuses)[is_crowded]
    finalists = first_round.aggregate_votes("max", Status.QUALIFIED)[is_crowded]
    is_last = qualified == np.where(qualified > 0, qualified, np.inf).min(axis=1, keepdims=True)
    cases = is_last[:, :, None] & (finalists[:, None, :] > qualified[:, :, None])
    withdrawals = cases & (finalists == 0)[:, :, None]
    rates = withdrawals.sum(axis=0) / (cases.sum(axis=0) + PRIOR_WITHDRAWAL_CASES)
    return np.minimum(rates, rates.T)


def compute_personal_log_odds(ballot: Ballot, exponent: float) -> np.ndarray | float:
    """A sitting member's gain in the first round. It is larger if the party is nationally small."""
    if ballot.is_incumbent is None:
        return 0.0
    return -exponent * np.log(ballot.previous_shares.clip(MIN_NATIONAL_SHARE)) * ballot.is_incumbent


def _find_incumbents(ballot: Ballot) -> np.ndarray:
    """The mask (areas, parties) of sitting members, or else of the parties that hold each seat."""
    if ballot.is_incumbent is not None:
        return ballot.is_incumbent
    if ballot.previous_winners is None:
        return np.zeros_like(ballot.standing)
    return ballot.previous_winners[:, None] == np.arange(len(ballot.candidates))
