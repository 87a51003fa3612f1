"""The table `moves`: the percentage points by which each step changed each share."""

import numpy as np
import pandas as pd

from forecast.domain import TABLE_COLUMNS, Election
from forecast.models.ballot_estimate import BallotEstimate, Posteriors


def build_moves_table(election: Election, posteriors: Posteriors) -> pd.DataFrame:
    """Attribute the change from the previous result, or from zero, to each reported share.

    Rows with a blank `area` are for the whole election, on the main ballot. The other rows are for
    the ballot that decides each area.
    """
    races = posteriors.values()
    steps = (step for race in races for each in race.ballots.values() for step in each.steps)
    step_names = list(dict.fromkeys(step.name for step in steps))
    first_evidence = next(name for name in step_names if name != "candidacy")
    columns = list(dict.fromkeys([*TABLE_COLUMNS["moves"][2:], *step_names]))
    moves_by_ballot = {
        id: _aggregate_moves(election, [r.ballots[id] for r in races], columns, first_evidence)
        for id in election.ballots
    }
    ballot = election.main_ballot
    moves = moves_by_ballot[election.local_ballot.id]
    moves[:, 0] = moves_by_ballot[ballot.id][:, 0]
    by_column = dict(zip(columns, moves, strict=True))
    if ballot.previous_votes is not None:
        # Show the real previous total. One step absorbs the effect of imputation and new turnout.
        reported = 100 * ballot.as_reported.previous_shares
        absorbing_step = "candidacy" if ballot.was_unopposed.any() else first_evidence
        by_column[absorbing_step][0] += by_column["previous"][0] - reported
        by_column["previous"][0] = reported
    index = pd.MultiIndex.from_product([["", *election.areas.codes], election.parties])
    table = pd.DataFrame({name: values.ravel() for name, values in by_column.items()}, index)
    table = table[(table["previous"] > 0) | (table["share"] > 0)]
    return table.rename_axis(["area", "party"]).reset_index()


def _aggregate_moves(
    election: Election, estimates: list[BallotEstimate], columns: list[str], default_step: str
) -> np.ndarray:
    """Return points with shape (columns, 1 + reported areas, parties), the whole election first."""
    totals = election.aggregate_votes([each.expected_votes for each in estimates])
    totals = totals.sum(axis=1, keepdims=True)
    votes = election.aggregate_votes(
        [_compute_moves(each, columns, default_step) * each.voters[:, None] for each in estimates]
    )
    national = votes.sum(axis=1, keepdims=True) / totals.sum()
    return 100 * np.concatenate([national, votes / totals], axis=1)


def _compute_moves(estimate: BallotEstimate, columns: list[str], default_step: str) -> np.ndarray:
    """Return fractions with shape (columns, areas, candidates).

    An estimate without steps, such as a fixed prior, is attributed entirely to `default_step`.
    """
    reported = estimate.ballot.as_reported
    moves = {name: np.zeros(reported.standing.shape) for name in columns}
    if reported.previous_votes is not None:
        moves["previous"] = reported.previous_votes / reported.area_weights[:, None]
    current = moves["previous"]
    for name, shares in estimate.steps or [(default_step, estimate.distribution.means)]:
        moves[name] += shares - current
        current = shares
    return np.array(list((moves | {"share": current}).values()))
