"""Validate a previous result, impute its unopposed areas, and add it to a ballot."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from forecast.config import POOLED_CODE, ElectionConfig, TableSource
from forecast.domain import (
    MIN_UNOPPOSED_SHARE,
    Ballot,
    ElectionResult,
    get_area_sizes,
    holds_shares,
)
from forecast.ingest.validation.result_totals import validate_totals
from forecast.runtime import normalize_label


def apply_previous_result(
    ballot: Ballot, reported: ElectionResult, source: TableSource, config: ElectionConfig
) -> Ballot:
    """Add the result read from `source` to `ballot`.

    A result in shares carries no turnout, so its areas are weighted by any known electorate.
    """
    ballot = replace(ballot, previous_by_candidate=reported.candidates)
    all_areas, has_votes = reported.candidates.index, reported.candidates.to_numpy().any(axis=1)
    reported = ElectionResult(reported.candidates[has_votes])
    system, area_table, codes = config.system, ballot.areas.table[has_votes], ballot.candidate_codes
    is_in_shares = holds_shares(reported.votes)
    if is_in_shares and ballot.pooled_index is not None:
        reported = reported.add_remainder(codes[ballot.pooled_index])
    named_codes = [candidate.code for candidate in ballot.candidates if not candidate.is_pooled]
    is_unopposed = find_unopposed_areas(reported, named_codes) & system.elects_candidates
    result = impute_unopposed_votes(reported, is_unopposed, area_table)
    is_single_member = bool((get_area_sizes(area_table, "seats") == 1).all())
    has_equal_areas = system.has_equal_areas and is_single_member and not system.contest_column
    validate_totals(result, area_table, source, has_equal_areas)
    if is_in_shares:
        electorates = get_area_sizes(area_table, "electorate")
        reported, result = reported.scale_areas(electorates), result.scale_areas(electorates)
    result = ElectionResult(result.candidates.reindex(all_areas, fill_value=0.0))
    at_large = system.find_joint_contests(ballot.areas.table).values()
    ballot = add_previous_votes(ballot, result, at_large)
    if not is_in_shares:
        ballot = replace(ballot, previous_votes_cast=ballot.previous_totals)
    if is_unopposed.any():
        votes = reported.votes[is_unopposed].reindex(all_areas, columns=codes, fill_value=0.0)
        ballot = replace(ballot, unopposed_votes=votes.to_numpy())
    return _add_parent_votes(ballot, [party.parent for party in config.parties.values()])


def add_previous_votes(
    ballot: Ballot, result: ElectionResult, at_large: Iterable[list[str]] = ()
) -> Ballot:
    """Add the votes and winners of `result`, and the predictors derived from them.

    `at_large` has the area codes of each joint contest. A result with none of the ballot's
    candidates gives only totals and the areas' `previous_*` columns. An area with no votes gets the
    median total and no winner.
    """
    codes, totals = ballot.candidate_codes, result.votes.sum(axis="columns").to_numpy()
    shares = result.votes.div(totals, axis="index").rename(
        columns=lambda party: f"previous_{normalize_label(party)}"
    )
    if (is_missing := totals == 0).any():
        totals = np.where(is_missing, np.median(totals[~is_missing]), totals)
        ballot = replace(ballot, lacks_previous_result=is_missing)
    areas = replace(ballot.areas, table=shares.assign(**ballot.areas.table))
    ballot = replace(ballot, areas=areas, previous_totals=totals)
    if not result.votes.columns.drop(POOLED_CODE, errors="ignore").isin(codes).any():
        return ballot
    votes = result.votes.reindex(columns=codes, fill_value=0.0).to_numpy(copy=True)
    winners, stood = result.find_winners(codes, at_large), votes > 0
    winners[np.flatnonzero(is_missing)] = -1
    predictors = {
        "own_share": np.where(stood, np.log(votes / totals[:, None] + 0.01), np.nan),
        "incumbent": (winners[: len(ballot), None] == np.arange(len(codes))).astype(float),
        "new_candidate": (~stood).astype(float),
    }
    return replace(
        ballot,
        previous_votes=votes,
        previous_winners=winners,
        candidate_predictors=predictors | ballot.candidate_predictors,
    )


def apply_holders(ballot: Ballot, config: ElectionConfig) -> Ballot:
    """Replace previous winners by the areas' column `held_by`, which reflects later changes.

    An area with neither is held by the party of its incumbents, if they are all of one party.
    A seat that is held by an incumbent's caucus is held by that incumbent's own party.
    """
    area_table = ballot.areas.table
    if (previous := ballot.previous_winners) is None:
        previous = np.full(len(ballot) + len(config.system.find_joint_contests(area_table)), -1)
    holders = previous.copy()
    area_holders = holders[: len(ballot)]
    if ballot.is_incumbent is not None:
        is_inferred = ballot.lacks_previous_result & (ballot.is_incumbent.sum(axis=1) == 1)
        area_holders[is_inferred] = ballot.is_incumbent[is_inferred].argmax(axis=1)
    if "held_by" in area_table:
        indices = {normalize_label(label): k for label, k in config.party_indices_by_label.items()}
        labels = area_table["held_by"].dropna().astype(str).map(normalize_label)
        area_holders[area_table["held_by"].notna()] = [indices.get(each, -1) for each in labels]
    if ballot.is_incumbent is not None and ballot.caucus_indices is not None:
        sits_with_holder = ballot.is_incumbent & (ballot.caucus_indices == area_holders[:, None])
        is_sole = sits_with_holder.sum(axis=1) == 1
        area_holders[is_sole] = sits_with_holder[is_sole].argmax(axis=1)
    return (
        ballot if np.array_equal(holders, previous) else replace(ballot, previous_winners=holders)
    )


def _add_parent_votes(ballot: Ballot, parents: list[str | None]) -> Ballot:
    if ballot.previous_votes is None or not any(parents):
        return ballot
    indices = [ballot.candidate_codes.index(parent) if parent else 0 for parent in parents]
    has_parent = [parent is not None for parent in parents]
    return replace(ballot, parent_votes=ballot.previous_votes[:, indices] * has_parent)


DONOR_FRACTION = 1 / 3
"""Donors are the contested areas where the winner did best, as unopposed seats are usually safe."""


def find_unopposed_areas(result: ElectionResult, named_parties: list[str]) -> np.ndarray:
    """Return a mask of the areas where one named party had no named rival and nearly all votes."""
    named_votes = result.votes.filter(named_parties)
    is_unopposed = ((named_votes > 0).sum(axis="columns") == 1) & (
        named_votes.sum(axis="columns") >= MIN_UNOPPOSED_SHARE * result.votes.sum(axis="columns")
    )
    return is_unopposed.to_numpy() & ~is_unopposed.all()


def impute_unopposed_votes(
    result: ElectionResult, is_unopposed: np.ndarray, area_table: pd.DataFrame
) -> ElectionResult:
    """Give the masked areas the median turnout, and the median shares of donors in their region."""
    if not is_unopposed.any():
        return result
    votes = result.candidates.to_numpy(float, copy=True)
    totals = votes.sum(axis=1)
    shares = votes / totals[:, None]
    size_columns = () if holds_shares(result.votes) else ("electorate", "seats")
    sizes = get_area_sizes(area_table, *size_columns).clip(1)
    turnout = np.median((totals / sizes)[~is_unopposed])
    regions = np.asarray(area_table.get("region", np.zeros(len(votes))))
    for index in np.flatnonzero(is_unopposed):
        winner = shares[index].argmax()
        is_regional_donor = ~is_unopposed & (regions == regions[index])
        contested = shares[is_regional_donor if is_regional_donor.any() else ~is_unopposed]
        donor_count = math.ceil(DONOR_FRACTION * len(contested))
        imputed = np.median(contested[np.argsort(-contested[:, winner])[:donor_count]], axis=0)
        imputed[winner] = max(imputed[winner], 1.01 * np.delete(imputed, winner).max(), 0.01)
        votes[index] = turnout * sizes[index] * imputed / imputed.sum()
    return ElectionResult(pd.DataFrame(votes, result.candidates.index, result.candidates.columns))
