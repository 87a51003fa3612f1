"""Find anomalies in a frame by comparing it with the areas' electorates and previous results."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import PAST_VOTE, Ballot, Frame, find_past_voters
from forecast.runtime import normalize_label

# The largest factor by which an area's ratio may differ from the median. Turnout varies widely.
MAX_ELECTORATE_FACTOR, MAX_VOTES_FACTOR, MAX_PAST_VOTERS_FACTOR = 1.5, 2.2, 1.5
MAX_PAST_VOTERS_PER_VOTE = 1.08
MAX_PAST_VOTE_DIFFERENCE = 0.2
MIN_COMMON_LEVEL_SHARE = 0.05


def find_frame_anomalies(config: ElectionConfig, frame: Frame, ballot: Ballot) -> list[str]:
    """Describe each implausible area size, past vote distribution and missing level of `frame`."""
    anomalies = [
        *_check_area_sizes(config, frame, ballot),
        *_check_past_votes(config, frame, ballot),
        *_check_missing_levels(frame, ballot),
    ]
    return [f"the frame {anomaly}" for anomaly in anomalies]


def _check_area_sizes(config: ElectionConfig, frame: Frame, ballot: Ballot) -> Iterator[str]:
    people, votes, areas = frame.sum_by_area(), ballot.previous_votes_cast, ballot.areas

    def check_ratio(
        sizes: np.ndarray, references: np.ndarray, max_factor: float, unit: str
    ) -> Iterator[str]:
        denominators = np.where(references > 0, references, np.nan)
        ratios = pd.Series(sizes, areas.codes).clip(lower=1e-9) / denominators
        deviations = np.abs(np.log(ratios / ratios.median()))
        if deviations.max() > np.log(max_factor):
            area = deviations.idxmax()
            yield f"has {ratios[area]:.2f} {unit} in {area!r}, against a usual {ratios.median():.2f}"

    if "electorate" in areas.table:
        electorate = pd.to_numeric(areas.table["electorate"], errors="coerce").to_numpy()
        yield from check_ratio(people, electorate, MAX_ELECTORATE_FACTOR, "people for each elector")
    if votes is None:
        return
    if (has_voted := find_past_voters(config, frame)) is None:
        yield from check_ratio(people, votes, MAX_VOTES_FACTOR, "people for each previous vote")
        return
    voters = np.bincount(frame.area, frame.weight * has_voted[frame.profile])
    unit = "past voters for each previous vote"
    yield from check_ratio(voters, votes, MAX_PAST_VOTERS_FACTOR, unit)
    if voters.sum() > MAX_PAST_VOTERS_PER_VOTE * votes.sum():
        yield f"has {voters.sum():,.0f} past voters, but only {votes.sum():,.0f} votes were cast"


def _check_past_votes(config: ElectionConfig, frame: Frame, ballot: Ballot) -> Iterator[str]:
    if ballot.previous_votes is None or PAST_VOTE not in frame.variables:
        return
    indices = {normalize_label(label): i for label, i in config.party_indices_by_label.items()}
    levels = frame.get_levels(PAST_VOTE)
    parties = np.array([indices.get(normalize_label(level), -1) for level in levels])
    is_named = (parties >= 0) & (parties != config.pooled_index)
    frame_votes = frame.sum_by_area_and_level(PAST_VOTE)[:, is_named]
    actual_votes = ballot.previous_votes[:, parties[is_named]]
    frame_shares, actual_shares = (
        votes / votes.sum(axis=1, keepdims=True).clip(1e-9) for votes in (frame_votes, actual_votes)
    )
    errors = np.abs(frame_shares - actual_shares).max(axis=1, initial=0) * actual_votes.any(axis=1)
    if errors.max() > MAX_PAST_VOTE_DIFFERENCE:
        yield (
            f"has a past vote in {ballot.areas.codes[errors.argmax()]!r} that is "
            f"{100 * errors.max():.0f} points from the previous result"
        )


def _check_missing_levels(frame: Frame, ballot: Ballot) -> Iterator[str]:
    """Past votes are exempt, as a party may not have stood in an area."""
    for name in (name for name in frame.variables if not name.endswith("_vote")):
        shares = frame.sum_by_area_and_level(name) / frame.sum_by_area()[:, None]
        is_common = np.quantile(shares, 0.05, axis=0, method="higher") >= MIN_COMMON_LEVEL_SHARE
        for area, level in np.argwhere((shares == 0) & is_common)[:1]:
            yield (
                f"has nobody with {name} {frame.get_levels(name)[level]!r} in "
                f"{ballot.areas.codes[area]!r}, though other areas have many"
            )
