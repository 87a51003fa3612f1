"""Read each race's poll file, and select the polls of each ballot that count on one day."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig, PollSource
from forecast.domain import (
    TABLE_COLUMNS,
    Ballot,
    Election,
    Polls,
    Race,
    ReviewDecisions,
    ScreeningResult,
)
from forecast.errors import InputError, suggest_name
from forecast.ingest.readers.poll_file import PollFile
from forecast.ingest.readers.poll_list_shares import ListShares, build_list_shares
from forecast.ingest.validation.poll_checks import validate_polls
from forecast.ingest.validation.poll_screening import screen_polls
from forecast.models.polls.contenders import find_contender_shares
from forecast.models.polls.lineup import transfer_withdrawn_shares
from forecast.models.polls.national import NationalPolls, prepare_national_polls
from forecast.models.polls.outliers import find_outliers
from forecast.models.polls.selection import select_polls
from forecast.models.polls.subnational import resolve_geographies
from forecast.runtime import compute_hash, normalize_label

MAX_OUTLIER_POLL_COUNT = 3
"""If more than this many of the newest national polls are all outliers, they may be correct."""


@dataclass(frozen=True)
class BallotPolls:
    """The polls of one ballot of one race. Shares are percentages, by candidate index."""

    race: Race
    ballot: Ballot
    known: Polls
    """Every poll that is known on the day and not quarantined, however old."""
    recent: Polls
    """The polls within `polls.reach_days`. Their details include `used` and `reason`."""
    screening: ScreeningResult
    published: pd.DataFrame
    """The file's figures as published, by candidate code or by the joint name of sister parties."""
    notes: list[str] = field(default_factory=list)
    """How the file was interpreted, for `forecast check`."""

    @property
    def is_main_ballot(self) -> bool:
        return self.ballot.id == self.race.main_ballot.id

    @cached_property
    def used(self) -> Polls:
        return self.recent.select_rows(self.recent.details["used"])

    @cached_property
    def national(self) -> Polls:
        return self.used.select_rows(self.used.details["area"] == "")

    @cached_property
    def local(self) -> Polls:
        """The used polls of regions and areas. The `geography` in their details is a `PollGeography`."""
        return self.used.select_rows(self.used.details["area"] != "")

    @cached_property
    def prepared(self) -> NationalPolls:
        """The national polls, converted to the current line-up of candidates."""
        return prepare_national_polls(self.ballot, self.national)

    @cached_property
    def contender_shares(self) -> np.ndarray:
        return find_contender_shares(self.ballot, self.local, self.national)

    @property
    def unmeasured_parties(self) -> list[str]:
        """The codes of the standing parties that are in neither a poll nor the previous result."""
        ballot, is_unpolled = self.ballot, self.used.shares.isna().all().to_numpy()
        is_new = ballot.is_named & (ballot.previous_shares == 0) & ballot.standing.any(axis=0)
        indices = np.flatnonzero(is_new & is_unpolled)
        return [party for index in indices if (party := ballot.candidates[index].party)]

    @property
    def table(self) -> pd.DataFrame:
        """This ballot's rows of the stored table `polls`."""
        details = self.recent.details.assign(country=self.race.country, file=self.race.poll_file)
        return details[TABLE_COLUMNS["polls"]]


@dataclass
class PollFileCache:
    """Keeps each race's last parsed file, which consecutive days mostly share."""

    _entries: dict[str, tuple[str, PollFile]] = field(default_factory=dict, repr=False)

    def read_file(self, source: PollSource, config: ElectionConfig, race: Race) -> PollFile:
        key = compute_hash(source.path, source.path.name, race.main_ballot.standing.tobytes())
        if race.id not in self._entries or self._entries[race.id][0] != key:
            self._entries[race.id] = key, PollFile.read(source, config, race)
        return replace(self._entries[race.id][1], path=source.path)


def load_polls(
    config: ElectionConfig,
    election: Election,
    paths: Sequence[Path],
    day: date,
    decisions: ReviewDecisions,
    cache: PollFileCache,
) -> list[BallotPolls]:
    """Return one entry for each ballot of each modelled race, whether or not it has any polls."""
    races, source = election.modelled_races, config.tables.published_polls
    paths_by_stem = {normalize_label(path.name.partition(".")[0]): path for path in paths}
    if len(paths) == 1 and not any(race.poll_file for race in races):
        paths_by_stem = {"": paths[0]}
    ballot_polls = []
    for race in races:
        path = paths_by_stem.get(normalize_label(race.poll_file))
        if source and path:
            file = cache.read_file(source.replace_path(path), config, race)
            polls, notes = validate_polls(file, config, race, day)
            shares, notes = file.list_shares, file.notes + notes
        elif source and (race.poll_file or len(races) == 1):
            hint = suggest_name(race.poll_file, paths_by_stem)
            raise InputError(f"{source.path}: there is no poll file {race.poll_file!r}. {hint}")
        else:
            polls, notes = Polls.create_empty(), []
            shares = build_list_shares(race, polls.shares, polls.shares)
        try:
            for ballot in race.ballots.values():
                selected = select_ballot_polls(config, race, ballot, polls, shares, day, decisions)
                selected.notes.extend(notes if selected.is_main_ballot else [])
                if not config.uses_europe_elects:
                    selected.notes.extend(_validate_national_polls(selected))
                ballot_polls.append(selected)
        except InputError as error:
            raise InputError(f"{path}, {error}") from None
    return ballot_polls


def select_ballot_polls(
    config: ElectionConfig,
    race: Race,
    ballot: Ballot,
    polls: Polls,
    shares: ListShares,
    day: date,
    decisions: ReviewDecisions,
) -> BallotPolls:
    """Screen the `polls` of `ballot`, whose figures are `shares`, and select those that count on `day`."""
    details = polls.details[polls.details["ballot"].isin(["", ballot.id.value])]
    relevant = _find_relevant_polls(config, ballot, details, shares.reported)
    screened, screening = screen_polls(relevant, ballot.candidate_codes, day, decisions)
    recent = _select_recent_polls(config, ballot, screened, shares.totals, day)
    return BallotPolls(race, ballot, screened, recent, screening, shares.published)


def _find_relevant_polls(
    config: ElectionConfig, ballot: Ballot, details: pd.DataFrame, reported: pd.DataFrame
) -> Polls:
    """Return the polls in `details` that compare at least two standing candidates."""
    shares = reported.loc[details.index] * np.where(ballot.standing.any(axis=0), 1, np.nan)
    is_reported = shares.to_numpy() > 0
    is_relevant = (is_reported.sum(axis=1) > 1) & is_reported[:, ballot.is_named].any(axis=1)
    if len(details) and not is_relevant.any():
        names = "the poll_columns of lists" if config.tables.lists else "parties"
        raise InputError(f"at least two columns of numbers must be named after {names}.")
    return Polls(details[is_relevant], shares[is_relevant])


def _select_recent_polls(
    config: ElectionConfig, ballot: Ballot, polls: Polls, totals: pd.DataFrame, day: date
) -> Polls:
    """Select the polls, transfer withdrawn parties' shares in `totals`, and exclude outliers."""
    details = select_polls(polls, day, config.polls, config.uses_europe_elects)
    labels = details["area"][details["used"] & (details["area"] != "")]
    joint_contests = config.system.find_joint_contests(ballot.areas.table)
    geographies = resolve_geographies(labels, ballot, joint_contests)
    recent = Polls(details.assign(geography=geographies), polls.shares.loc[details.index])
    recent = transfer_withdrawn_shares(
        ballot, recent, totals.loc[details.index], config.ally_indices
    )
    return _exclude_outliers(ballot, recent)


def _exclude_outliers(ballot: Ballot, polls: Polls) -> Polls:
    details = polls.details.assign(doubted=False)
    reasons = find_outliers(ballot, polls.select_rows(polls.details["used"]))
    if len(reasons):
        details.loc[reasons.index, ["used", "doubted"]] = False, True
        details.loc[reasons.index, "reason"] = reasons
    return Polls(details, polls.shares)


def _validate_national_polls(polls: BallotPolls) -> list[str]:
    """Raise `InputError` if they are contradictory. Return a note for each list that dropped out."""
    details, codes = polls.recent.details, polls.ballot.candidate_codes
    is_outlier = details["doubted"].to_numpy()
    is_considered = (details["area"].to_numpy() == "") & (details["used"].to_numpy() | is_outlier)
    indices = np.flatnonzero(is_considered)[: MAX_OUTLIER_POLL_COUNT + 1]
    if is_outlier[indices].sum() > MAX_OUTLIER_POLL_COUNT:
        newest = details.iloc[indices[0]]
        raise InputError(
            f"the newest {len(indices)} national polls are all implausible. {newest['pollster']}, "
            f"to {newest['end']:%Y-%m-%d}: {newest['reason']}. Correct the figures; or "
            "if the missing votes are real, give them in a column 'undecided' or a party's column."
        )
    if alternatives := polls.prepared.alternatives:
        index, parts = max(alternatives, key=lambda each: len(each[1]))
        raise InputError(
            f"party {codes[index]!r}: some polls give it in place of "
            f"{', '.join(repr(codes[part]) for part in parts)}, and no poll has room for both. Remove "
            "from the parties whichever will not stand, and put its column under ignore for this "
            "table; or if one is the others' joint figure, name it under system.sisters."
        )
    return [
        f"Polls no longer name {codes[index]} and leave no room for it, so it shares the others' "
        "total. If it has left the race, give its withdrawn date in tables.candidates."
        for index in polls.prepared.dropouts
    ]
