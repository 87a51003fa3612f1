"""Read an `Election` from the tables of either layout of the election file."""

from forecast.config import ElectionConfig
from forecast.domain import Election
from forecast.ingest.readers.ballots import read_ballots
from forecast.ingest.readers.fixed_priors import add_unmodelled_race
from forecast.ingest.readers.holdovers import add_holdovers
from forecast.ingest.readers.list_tables import read_list_election


def read_election(config: ElectionConfig) -> Election:
    """Read the races with their areas, candidates and previous results, before any withdrawal.

    `Race.system` and `Election.contests` are left for `build_systems` to set.
    """
    if config.tables.lists:
        return add_holdovers(read_list_election(config), config)
    election = Election.from_ballots(config, read_ballots(config))
    return add_holdovers(add_unmodelled_race(election, config), config)
