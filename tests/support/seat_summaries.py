"""Run the counting and summary stages on given votes, without a model."""

import numpy as np

from forecast.config import SiteSettings
from forecast.domain import VoteSimulations
from forecast.electoral_systems.election_count import allocate_election_seats, build_systems
from forecast.electoral_systems.loading import load_system_inputs
from forecast.rendering.wording import get_wording
from forecast.summaries.accumulator import SummaryAccumulator


def build_votes(election, *arrays):
    """`arrays` are the ballots of the only race, each with shape (simulations, areas, parties)."""
    (race,) = election.races
    return VoteSimulations.from_arrays(race.ballots, [np.array(array, float) for array in arrays])


def summarize_votes(config, election, *arrays):
    """Count one batch and return its accumulator. The first simulation is the expected one."""
    election = build_systems(config, election, load_system_inputs(config))
    (race,) = election.races
    votes = {race.id: build_votes(election, *arrays)}
    expected = {race.id: build_votes(election, *(array[:1] for array in arrays))}
    summary = SummaryAccumulator(config, election, expected)
    summary.add_batch(votes, allocate_election_seats(election, votes, np.random.default_rng(0)))
    return summary


def describe_seat_allocation(forecast):
    """The site's statement of the law, for an election in one country."""
    return " ".join(get_wording(forecast, SiteSettings()).describe_seat_allocation(""))
