"""Assemble a race's ballots from `tables.areas`, `tables.previous` and `tables.candidates`.

The three steps are public so that `forecast check` can report the errors of each.
"""

from forecast.config import BallotId, ElectionConfig
from forecast.domain import Areas, Ballot, build_candidates
from forecast.ingest.readers.area_table import read_area_table
from forecast.ingest.readers.ballot_results import read_ballot_results
from forecast.ingest.readers.candidates import (
    apply_candidate_table,
    infer_standing,
    read_candidate_rows,
)
from forecast.ingest.readers.previous_result import apply_holders, apply_previous_result
from forecast.ingest.readers.results import read_result

type Ballots = dict[BallotId, Ballot]


def read_ballots(config: ElectionConfig) -> Ballots:
    """Read one ballot for each of `config.system.ballot_ids`."""
    return apply_candidacies(apply_previous_results(read_blank_ballots(config), config), config)


def read_blank_ballots(config: ElectionConfig) -> Ballots:
    """Read the areas alone: every party stands everywhere, and there is no previous result."""
    areas = Areas(read_area_table(config), config.system.contest_column)
    candidates = build_candidates(config)
    return {id: Ballot.create(areas, candidates, id=id) for id in config.system.ballot_ids}


def apply_previous_results(ballots: Ballots, config: ElectionConfig) -> Ballots:
    """Add each ballot's votes from `tables.previous`, if it is given."""
    if (source := config.tables.previous) is None:
        return ballots
    if ballot := ballots.get(BallotId.SINGLE):
        # A relative margin gives every area a prior, so a new or uncounted one needs no rows.
        require_all_areas = config.prior.relative_margin is None
        results = {
            ballot.id: read_result(
                source, ballot.areas.codes, config, config.tables.boundaries, require_all_areas
            )
        }
    else:
        results = read_ballot_results(source, config, require_all_areas=True)
    return {id: apply_previous_result(ballots[id], results[id], source, config) for id in ballots}


def apply_candidacies(ballots: Ballots, config: ElectionConfig) -> Ballots:
    """Set who holds each seat, and who stands where, from `tables.candidates` or the previous result.

    Without that table, every party stands everywhere on a ballot that respondents are asked about.
    """
    is_new = sum(ballot.previous_shares for ballot in ballots.values()) == 0

    def apply_to_ballot(ballot: Ballot) -> Ballot:
        if (table := read_candidate_rows(config, ballot)) is not None:
            return apply_candidate_table(ballot, table, config)
        is_surveyed = config.tables.respondents and ballot.id == config.system.ballot_ids[0]
        return ballot if is_surveyed else infer_standing(ballot, is_new | ~ballot.is_named)

    ballots = {id: apply_to_ballot(ballot) for id, ballot in ballots.items()}
    local_id = config.system.ballot_ids[-1]
    return ballots | {local_id: apply_holders(ballots[local_id], config)}
