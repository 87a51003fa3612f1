"""Read a result for each of an election's ballots."""

import numpy as np
import pandas as pd

from forecast.config import BallotId, ElectionConfig, TableSource
from forecast.domain import ElectionResult, holds_shares
from forecast.ingest.readers.area_table import read_area_table, read_region_labels
from forecast.ingest.readers.ballot_column import match_ballot_rows
from forecast.ingest.readers.results import open_result_table, parse_result, require_votes


def read_ballot_results(
    source: TableSource, config: ElectionConfig, require_all_areas: bool
) -> dict[BallotId, ElectionResult]:
    """Read the list and constituency results. If the file has only one, it is used for both.

    List votes given by region are distributed over its areas in proportion to constituency votes.
    """
    areas, regions = read_area_table(config), read_region_labels(config)
    labels = [*areas.index, *regions]
    table, parsed = open_result_table(source, labels), {}
    for ballot_id in (BallotId.LIST, BallotId.CONSTITUENCY):
        if (mask := match_ballot_rows(table, ballot_id, default=BallotId.LIST)).any():
            parsed[ballot_id] = parse_result(
                table.select_rows(mask), labels, config, config.tables.boundaries
            ).candidates
    list_votes = parsed.get(BallotId.LIST, next(iter(parsed.values())))
    local_votes = parsed.get(BallotId.CONSTITUENCY, list_votes).loc[areas.index]
    by_area = list_votes.loc[areas.index]
    if regions:
        by_region = list_votes.loc[list(regions)].groupby(list(regions.values())).sum()
        by_area += _distribute_regional_votes(by_region, local_votes, areas["region"])
    votes_by_ballot = {
        BallotId.LIST: by_area,
        BallotId.CONSTITUENCY: local_votes if local_votes.any(axis=None) else by_area,
    }
    parties, results = pd.Index([*by_area.columns, *local_votes.columns]).unique(), {}
    for ballot_id, votes in votes_by_ballot.items():
        require_votes(votes, source, require_all_areas)
        absent_parties = dict.fromkeys(parties.difference(votes.columns), 0.0)
        results[ballot_id] = ElectionResult(votes.assign(**absent_parties))
    return results


def _distribute_regional_votes(
    by_region: pd.DataFrame, local_votes: pd.DataFrame, regions: pd.Series
) -> np.ndarray:
    """Shape (areas, candidates). Shares are repeated in each of a region's areas, not divided."""
    totals = local_votes.sum(axis="columns").replace(0, 1)
    fractions = totals / totals.groupby(regions).transform("sum")
    repeated = by_region.reindex(regions, fill_value=0).to_numpy()
    return repeated * np.where(holds_shares(by_region), 1, fractions.to_numpy()[:, None])
