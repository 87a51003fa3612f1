"""Fit the model of single seats in two rounds to the real votes of both rounds."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
from scipy import optimize

from forecast.config import SwingHyperparameters
from forecast.config.hyperparameter_tables.seat_runoffs import SeatRunoffHyperparameters
from forecast.domain import Ballot, get_area_sizes, normalize_shares
from forecast.domain.first_round import FirstRound, Status
from forecast.electoral_systems.components.second_round import (
    SecondRoundModel,
    compute_personal_log_odds,
    infer_alliances,
)
from forecast.electoral_systems.runoff import RunoffInputs, read_seat_first_round
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.models.prior.swing import SwingCovariates, apply_swing
from forecast.models.snapshot import InputSnapshot

INITIAL_SEAT_RUNOFFS = SeatRunoffHyperparameters(
    personal_vote_exponent=0,
    minor_candidate_odds=0.2,
    minor_candidate_sd=1,
    turnout=0.6,
    turnout_shared_sd=0.2,
    turnout_area_sd=0.1,
    withdrawal_rate=0.5,
    ally_odds=4,
    abstention_odds=1,
    incumbency_effect=0,
    national_share_exponent=0,
    shared_sd=0.15,
    area_sd=0.1,
)
MIN_CONTENDER_SHARE = 0.125
"""The division of a party's vote between its candidates is fitted where it has this share."""
PRIOR_WEIGHT = 0.2
"""Of the distance from the initial transfer terms, as a residual. It is about that of one seat."""

type Estimates = dict[str, float]


@dataclass(frozen=True, eq=False)
class SeatRunoffElection:
    name: str
    polling_day: date
    ballot: Ballot
    """With the candidates of the first round."""
    first_round: FirstRound
    final_votes: np.ndarray
    """Shape (areas, parties): the second-round votes of each party's leading candidate."""

    @classmethod
    def from_snapshot(cls, name: str, snapshot: InputSnapshot, inputs: EvaluationInputs) -> Self:
        """`snapshot` is of a day between the rounds."""
        config, static = snapshot.config, snapshot.static
        assert config.polling_day and snapshot.first_round is not None
        assert isinstance(static.system_inputs, RunoffInputs)
        ballot = static.election.apply_withdrawals(snapshot.day).local_ballot
        first = read_seat_first_round(snapshot.first_round, config, ballot, static.system_inputs)
        (result,) = inputs.read_results(config, ballot.areas.codes, round_number=2)
        leading = result.candidates.T.groupby(level=0).max().T
        final_votes = leading.reindex(columns=ballot.candidate_codes, fill_value=0).to_numpy(float)
        return cls(name, config.polling_day, ballot, first, final_votes)

    def find_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Indices of each contested area (n, 1), and of its two strongest finalists' parties (n, 2)."""
        votes = self.first_round.aggregate_votes("max", Status.QUALIFIED) * (self.final_votes > 0)
        areas = np.flatnonzero(np.count_nonzero(votes, axis=1) > 1)
        return areas[:, None], np.argsort(-votes[areas])[:, :2]

    def compute_residuals(self, hyperparameters: SeatRunoffHyperparameters) -> np.ndarray:
        """The real less the predicted log ratio of the votes of each of `find_pairs`."""
        alliances, cells = infer_alliances(self.first_round), self.find_pairs()
        model = SecondRoundModel.create(self.ballot, alliances, None, hyperparameters)
        predicted = model.predict_votes(self.first_round)[0]
        return np.log(self.final_votes[cells] / predicted[cells]) @ [1, -1]


def fit_seat_runoffs(
    elections: list[SeatRunoffElection],
    swing: SwingHyperparameters,
    initial: SeatRunoffHyperparameters = INITIAL_SEAT_RUNOFFS,
) -> SeatRunoffHyperparameters:
    """Fit every key. `initial` counts as one observation of each rate and shared error."""
    fitted = initial.model_copy(update=_fit_transfers(elections, initial))
    for fit_keys in (_fit_errors, _fit_minor_candidates, _fit_turnout, _fit_withdrawals):
        fitted = fitted.model_copy(update=fit_keys(elections, fitted))
    return fitted.model_copy(update=_fit_personal_vote(elections, swing))


def _fit_personal_vote(
    elections: list[SeatRunoffElection], swing: SwingHyperparameters
) -> Estimates:
    """Fit by least squares on the first-round shares, given the true national shares."""
    cases = [
        (each.ballot, normalize_shares(each.first_round.aggregate_votes("sum")))
        for each in elections
        if each.ballot.is_incumbent is not None
    ]

    def compute_loss(exponent: float) -> float:
        loss = 0.0
        for ballot, shares in cases:
            covariates = SwingCovariates(log_odds=compute_personal_log_odds(ballot, exponent))
            national_shares = normalize_shares(ballot.area_weights @ shares)
            votes = apply_swing(ballot, national_shares, swing, covariates)
            loss += np.square(normalize_shares(votes) - shares).sum()
        return loss

    solution = optimize.minimize_scalar(compute_loss, bounds=(0, 1), options={"xatol": 1e-3})
    return {"personal_vote_exponent": solution.x} if cases else {}


def _fit_transfers(
    elections: list[SeatRunoffElection], initial: SeatRunoffHyperparameters
) -> Estimates:
    def build_estimates(terms: np.ndarray) -> Estimates:
        names = "ally_odds", "abstention_odds", "incumbency_effect", "national_share_exponent"
        return dict(zip(names, [*np.exp(terms[:2]), *terms[2:]], strict=True))

    def compute_residuals(terms: np.ndarray) -> np.ndarray:
        trial = initial.model_copy(update=build_estimates(terms))
        residuals = [election.compute_residuals(trial) for election in elections]
        return np.concatenate([*residuals, PRIOR_WEIGHT * (terms - start)])

    odds = initial.ally_odds, initial.abstention_odds
    start = np.array([*np.log(odds), initial.incumbency_effect, initial.national_share_exponent])
    return build_estimates(optimize.least_squares(compute_residuals, start, xtol=1e-4).x)


def _fit_errors(
    elections: list[SeatRunoffElection], fitted: SeatRunoffHyperparameters
) -> Estimates:
    """Split the residuals into an effect of each party in each election, and the rest."""
    shared, remainders = [fitted.shared_sd], []
    for election in elections:
        residuals, (_, pairs) = election.compute_residuals(fitted), election.find_pairs()
        design = np.subtract(*np.eye(election.first_round.shape[1])[pairs.T])
        effects = design @ np.linalg.lstsq(design, residuals)[0]
        shared.append(_compute_rms(list(effects)) / 2**0.5)
        remainders.extend(residuals - effects)
    return {"shared_sd": _compute_rms(shared), "area_sd": _compute_rms(remainders) / 2**0.5}


def _fit_minor_candidates(
    elections: list[SeatRunoffElection], initial: SeatRunoffHyperparameters
) -> Estimates:
    log_odds: list[float] = []
    for election in elections:
        totals, leading, counts = map(election.first_round.aggregate_votes, ("sum", "max", "size"))
        is_contender = totals > MIN_CONTENDER_SHARE * totals.sum(axis=1, keepdims=True)
        cells = is_contender & (totals > leading)
        log_odds.extend(np.log((totals - leading)[cells] / (leading * (counts - 1))[cells]))
    mean = np.mean([*log_odds, np.log(initial.minor_candidate_odds)])
    sd = _compute_rms([*(log_odds - mean), initial.minor_candidate_sd])
    return {"minor_candidate_odds": np.exp(mean), "minor_candidate_sd": sd}


def _fit_turnout(
    elections: list[SeatRunoffElection], initial: SeatRunoffHyperparameters
) -> Estimates:
    levels, shared, local = (
        [initial.turnout],
        [initial.turnout_shared_sd],
        [initial.turnout_area_sd],
    )
    for election in elections:
        ballot, votes = election.ballot, election.first_round.aggregate_votes("sum").sum(axis=1)
        if "electorate" in ballot.areas.table:
            levels.append(votes.sum() / get_area_sizes(ballot.areas.table, "electorate").sum())
        if ballot.previous_votes_cast is not None:
            changes = np.log(votes / ballot.previous_votes_cast)
            shared.append(changes.mean())
            local.extend(changes - changes.mean())
    return {
        "turnout": float(np.mean(levels)),
        "turnout_shared_sd": _compute_rms(shared),
        "turnout_area_sd": _compute_rms(local),
    }


def _fit_withdrawals(
    elections: list[SeatRunoffElection], initial: SeatRunoffHyperparameters
) -> Estimates:
    """Withdrawals follow national pacts, so each election's rate is one observation."""
    rates = [initial.withdrawal_rate]
    for election in elections:
        rows = election.first_round.rows
        trailing = rows[
            (rows["status"] != Status.ELIMINATED) & (rows.groupby("area").cumcount() > 1)
        ]
        if len(trailing):
            rates.append((trailing["status"] == Status.WITHDREW).mean())
    return {"withdrawal_rate": float(np.mean(rates))}


def _compute_rms(values: list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
