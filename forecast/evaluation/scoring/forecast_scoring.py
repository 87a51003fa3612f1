"""Score a forecast by whichever measures its tables and the result allow."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Areas, Ballot, Election, Forecast, VoteSimulations, build_candidates
from forecast.electoral_systems.base import WinnerCounter, get_definition
from forecast.electoral_systems.election_count import build_winner_counter, count_result_seats
from forecast.electoral_systems.loading import load_system_inputs
from forecast.evaluation.scoring.areas import score_areas
from forecast.evaluation.scoring.backtest import Backtest, EvaluationInputs, to_vote_array
from forecast.evaluation.scoring.evidence_peers import mark_evidence_peers
from forecast.evaluation.scoring.list_seats import is_seat_result, score_lists
from forecast.evaluation.scoring.party_seats import (
    add_allocated_seat_scores,
    add_winner_seat_scores,
    is_seat_projection,
)
from forecast.evaluation.scoring.predictions import pivot_by_contest
from forecast.evaluation.scoring.result_plausibility import find_result_doubts

logger = logging.getLogger(__name__)


def score_forecast(
    config: ElectionConfig, forecast: Forecast, inputs: EvaluationInputs
) -> Backtest:
    """Score `forecast` against real votes by area, or against each list's real seats.

    Real votes are counted by the system of `config` if the forecast was, and otherwise by plurality.
    """
    count_winners = None
    if forecast.record.kind == config.system.kind:
        tables = forecast.tables
        if tables.lists is not None and (config.tables.lists or is_seat_result(inputs.results)):
            return score_lists(forecast, inputs)
        can_win = pivot_by_contest(forecast, tables.candidates, "can_win") > 0
        count_winners = build_winner_counter(config, load_system_inputs(config), can_win)
        if tables.seats is not None and not get_definition(config).has_unit_rule:
            return _score_allocated_seats(config, forecast, inputs, count_winners)
    backtest = score_areas(config, forecast, inputs, count_winners)
    return add_winner_seat_scores(backtest, inputs.groups)


def score_with_warnings(
    config: ElectionConfig, forecast: Forecast, inputs: EvaluationInputs
) -> Backtest:
    """Call `score_forecast`, disclose the peers that were evidence, and log the notes.

    Each failed plausibility check adds a note, as does a nowcast from before the eve.
    """
    backtest = mark_evidence_peers(score_forecast(config, forecast, inputs))
    notes = [*backtest.notes] + [
        f"Warning: {inputs.results.path} {doubt}. The scores are valid only if that is correct."
        for doubt in find_result_doubts(config, backtest, inputs)
    ]
    record = forecast.record
    if record.target == "today" and record.days_to_polling_day > 1:
        notes.append(
            f'Warning: the forecast of {record.day} has target = "today", so its intervals exclude '
            f"any change in the {record.days_to_polling_day} days to polling day."
        )
    for note in notes:
        logger.warning("%s", note)
    return replace(backtest, notes=notes)


def _score_allocated_seats(
    config: ElectionConfig,
    forecast: Forecast,
    inputs: EvaluationInputs,
    count_winners: WinnerCounter | None,
) -> Backtest:
    """Score the areas, and the seats against those that the system allocates for the real votes."""
    seat_peers = [source for source in inputs.peers if is_seat_projection(source)]
    area_peers = [source for source in inputs.peers if source not in seat_peers]
    backtest = score_areas(config, forecast, replace(inputs, peers=area_peers), count_winners)
    real_seats = _count_real_seats(config, forecast, inputs)
    return add_allocated_seat_scores(backtest, real_seats, inputs.groups, seat_peers)


def _count_real_seats(
    config: ElectionConfig, forecast: Forecast, inputs: EvaluationInputs
) -> pd.Series | None:
    """Each party's seats for the real votes in the forecast's areas; None if an area has no votes."""
    contests, parties = (
        forecast.tables.contests.query("not at_large").set_index("area"),
        list(config.parties),
    )
    results = inputs.read_results(config, list(contests.index))
    votes = np.array([to_vote_array(result, parties) for result in results])
    if np.isnan(votes).any():
        return None
    areas = Areas(contests[["name", "region", *(["seats"] if contests["seats"].any() else [])]])
    ballot_ids, candidates = config.system.ballot_ids, build_candidates(config)
    # The real winners are passed as holders, so that the pooled party is eligible where it won.
    winners = results[-1].find_winners(parties, forecast.record.at_large.values())
    ballots = {
        ballot_id: Ballot.create(areas, candidates, ballot_votes > 0, previous_winners=winners)
        for ballot_id, ballot_votes in zip(ballot_ids, votes, strict=True)
    }
    seats = count_result_seats(
        config,
        Election.from_ballots(config, ballots),
        load_system_inputs(config),
        VoteSimulations.from_arrays(ballot_ids, votes[:, None]),
    )
    return pd.Series(seats, parties)
