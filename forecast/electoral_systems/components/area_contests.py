"""Contests with a single winner in each area, and the rule for where the pooled party can win."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from forecast.config import ConfigSection, ElectionConfig
from forecast.domain import Ballot, Contests
from forecast.errors import InputError, suggest_name

MAX_GROUPED_CONTESTS = 1_000
"""Each contest is a factor of the errors, which has a loading for every area and party."""


class AtLargeContest(ConfigSection):
    """Seats that go to the leader of several areas together."""

    name: str | None = None
    areas: list[str] = Field(min_length=1)
    seats: PositiveInt


def group_areas_by_column(areas: pd.DataFrame, column: str) -> dict[str, AtLargeContest]:
    """One contest for each value of `column`, with the seats that the column `seats` gives it.

    An area is a contest by itself if its value is blank, or is its own code and no other area's value.
    """
    if column not in areas:
        raise InputError(f"system.contest_column: no area has a value in the column {column!r}.")
    if (count := areas[column].nunique()) > MAX_GROUPED_CONTESTS:
        raise InputError(
            f"tables.areas, column {column!r}: it has {count:,} contests, and the limit is "
            f"{MAX_GROUPED_CONTESTS:,}."
        )
    contests, area_codes = {}, areas.index.to_numpy()
    area_seats = np.broadcast_to(areas.get("seats", 1), len(areas))
    for code, indices in areas.groupby(column).indices.items():
        if (members := area_codes[indices].tolist()) == [code]:
            continue
        prefix = f"tables.areas, column {column!r}: the contest {code!r}"
        if code in areas.index:
            raise InputError(f"{prefix} has the code of an area. Change one of the codes.")
        if len(seats := sorted(set(area_seats[indices].astype(int).tolist()) - {0})) != 1:
            raise InputError(
                f"{prefix} has {' and '.join(map(str, seats)) or 0} in the column 'seats'. Give the "
                "seats of the whole contest for each of its areas, or for one with 0 for the others."
            )
        contests[str(code)] = AtLargeContest(areas=members, seats=seats[0])
    return contests


def expand_contest_codes(codes: list[str], contests: Mapping[str, AtLargeContest]) -> list[str]:
    """Replace each of `codes` that is a key of `contests` by the codes of its areas."""
    return [
        area for code in codes for area in (contests[code].areas if code in contests else [code])
    ]


def build_area_contests(
    config: ElectionConfig,
    ballot: Ballot,
    seats: np.ndarray | int | None = None,
    at_large: Mapping[str, AtLargeContest] = {},
) -> Contests:
    """One contest for each area of `ballot`, then those of `at_large`.

    The areas' `seats` default to the column of that name in their table, or else to 1.
    """
    areas = ballot.areas.table
    table = areas[["name"]].assign(seats=areas.get("seats", 1) if seats is None else seats)
    at_large_areas = []
    for code, contest in at_large.items():
        if code in areas.index:
            raise InputError(f"system.at_large.{code}: that code is already an area's.")
        key = f"system.at_large.{code}.areas"
        at_large_areas.append(np.unique(_get_area_indices(contest.areas, ballot, key)))
        table.loc[code] = [contest.name or code, contest.seats]
    standing, pooled = ballot.standing, config.pooled_index
    is_eligible = np.vstack([standing, *(standing[rows].any(axis=0) for rows in at_large_areas)])
    if pooled is not None and config.system.elects_candidates:
        is_eligible[:, pooled] &= ~_find_pooled_exclusions(
            config, ballot, pooled, at_large, at_large_areas
        )
    if (caucuses := ballot.caucus_indices) is not None:
        # A joint contest takes each party's caucus from the first of its areas where that stands.
        parties = np.arange(standing.shape[1])
        joint = (caucuses[rows[standing[rows].argmax(axis=0)], parties] for rows in at_large_areas)
        caucuses = np.vstack([caucuses, *joint])
    return Contests(
        table.astype({"seats": int}),
        is_eligible,
        ballot.previous_winners,
        at_large_areas,
        caucus_indices=caucuses,
    )


def _find_pooled_exclusions(
    config: ElectionConfig,
    ballot: Ballot,
    pooled: int,
    at_large: Mapping[str, AtLargeContest],
    at_large_areas: list[np.ndarray],
) -> np.ndarray:
    """The mask of contests that the pooled party cannot win, as its votes are of many candidates.

    It can win where it is unopposed, where the settings or local polls allow it, where it won last
    time, and where the previous winner's party no longer stands.
    """
    code = ballot.candidate_codes[pooled]
    estimated = [area for area, estimate in config.estimates.items() if code in estimate.shares]
    is_excluded = ballot.standing[:, pooled] & (ballot.standing.sum(axis=1) > 1)
    can_win = expand_contest_codes(config.parties[code].can_win, at_large)
    allowed = _get_area_indices(can_win, ballot, f"parties.{code}.can_win")
    is_excluded[allowed] = is_excluded[_get_area_indices(estimated, ballot, "estimates")] = False
    is_excluded &= ~(ballot.is_incumbent_absent | ballot.has_pooled_contender)
    is_excluded = np.hstack([is_excluded, *(is_excluded[rows].any() for rows in at_large_areas)])
    if ballot.previous_winners is not None:
        is_excluded &= ballot.previous_winners != pooled
    return is_excluded


def _get_area_indices(codes: list[str], ballot: Ballot, key: str) -> np.ndarray:
    indices = ballot.areas.table.index.get_indexer(codes)
    if (indices < 0).any():
        unknown = codes[indices.argmin()]
        raise InputError(
            f"{key}: {unknown!r} is not an area. {suggest_name(unknown, ballot.areas.codes)}"
        )
    return indices
