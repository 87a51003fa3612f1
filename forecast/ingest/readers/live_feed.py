"""Read one download of `tables.live_results` as a table of reports."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.config import BallotId, ElectionConfig, TableSource
from forecast.domain import (
    NO_CANDIDATE,
    NO_WINNER,
    Ballot,
    Election,
    FeedReport,
    get_area_sizes,
    tabulate_reports,
)
from forecast.errors import InputError
from forecast.ingest.download.remote_client import redact_url
from forecast.ingest.readers.feed_rows import FeedRow, ReportingUnit, read_feed_rows
from forecast.ingest.readers.report_grouping import group_report_rows
from forecast.ingest.validation.result_labels import (
    CONTENDER_SHARE,
    MIN_MISSPELT_SHARE,
    MIN_PREFIX_LENGTH,
    MIN_SPELLING_RATIO,
)
from forecast.runtime import compute_hash, find_near_misses, normalize_label

ID_LENGTH = 10
MAX_FILE_PROBLEMS = 20
"""A file in the wrong codes has a fault in every row, and the first few explain them all."""
MIN_FRACTION_TURNOUT = 0.1

type Problem = tuple[str, str]
"""A kind and a message."""


def read_reports(
    path: Path, config: ElectionConfig, election: Election, origin: str | None = None
) -> pd.DataFrame:
    """Return one row for each report of an area and ballot, with the fields of `FeedReport`.

    Invalid content raises no error: it sets `problem` in its report, or gives a report without
    an area. `origin` is the path or redacted URL that messages name in place of `path`.
    """
    feed = config.tables.live_results
    source = feed.replace_path(path) if feed else TableSource(path=path)
    origin = origin or describe_feed(config)
    try:
        rows = read_feed_rows(source, config, election)
    except InputError as error:
        return build_failure_reports(str(error).replace(str(path), origin).splitlines()[0])
    groups: dict[tuple, list[FeedRow]] = defaultdict(list)
    unmatched_rows: dict[str, FeedRow] = {}
    for row in _convert_fractions(rows):
        if unit := row.unit:
            groups[unit.race and unit.race.id, unit.code, row.ballot].append(row)
        else:
            unmatched_rows.setdefault(row.message, row)
    reports = [
        report
        for unit_rows in groups.values()
        for report_rows in group_report_rows(unit_rows)
        for report in _build_reports(report_rows)
    ]
    return tabulate_reports([*reports, *_report_unmatched_rows([*unmatched_rows.values()], origin)])


def build_failure_reports(message: str) -> pd.DataFrame:
    """Return the reports of a download that failed. They become an anomaly with `message`."""
    return tabulate_reports([_build_file_problem("download_failed", message)])


def describe_feed(config: ElectionConfig) -> str:
    """Return the path or redacted URL of `tables.live_results`."""
    if (source := config.tables.live_results) is None:
        return "tables.live_results"
    return redact_url(source.address) if source.address else str(source.path)


def _build_file_problem(kind: str, message: str) -> FeedReport:
    return FeedReport(compute_hash(message)[:ID_LENGTH], problem=kind, message=message)


def _report_unmatched_rows(rows: list[FeedRow], origin: str) -> Iterator[FeedReport]:
    """Yield the problems of the first `rows`, after their total if some are omitted."""
    listed = rows[:MAX_FILE_PROBLEMS]
    if len(rows) > len(listed):
        message = (
            f"{len(rows):,} labels or unreadable rows match no area, and are skipped. "
            f"Only {len(listed)} are listed, starting with {rows[0].message}"
        )
        time = np.fmin.reduce([row.time for row in rows])
        listed.insert(0, rows[0]._replace(message=message, time=time))
    for row in listed:
        yield _build_file_problem(row.problem, f"{origin}, {row.message}")._replace(time=row.time)


def _convert_fractions(rows: list[FeedRow]) -> list[FeedRow]:
    """Scale `counted` if it never exceeds 1, and the votes are far too many for 1%.

    A spreadsheet stores 100% as 1.
    """
    if any(row.counted > 1 for row in rows):
        return rows
    turnouts: dict[tuple, float] = defaultdict(float)
    for row in rows:
        if (unit := row.unit) and unit.race and row.counted > 0 and row.votes > 0:
            previous = unit.race.main_ballot.previous_votes_cast
            if previous is not None:
                expected = row.counted * previous[list(unit.area_indices)].sum()
                turnouts[unit.code, row.ballot, str(row.time)] += row.votes / expected
    if not turnouts or np.median(list(turnouts.values())) < MIN_FRACTION_TURNOUT:
        return rows
    return [row._replace(counted=round(100 * row.counted, 6)) for row in rows]


def _build_reports(rows: list[FeedRow]) -> Iterator[FeedReport]:
    """Yield the report that `rows` form, or if they are of a region, one for each of its areas."""
    first = rows[0]
    unit = first.unit
    assert unit
    report = FeedReport(
        "", first.time, first.utc_offset, area=unit.code, is_last=any(row.is_last for row in rows)
    )
    problem = next(((row.problem, row.message) for row in rows if row.problem), None)
    if unit.race is None:
        winners = {row.candidate for row in rows if row.is_winner}
        if NO_CANDIDATE in winners or len(winners) > 1:
            problem = "unreadable", "column 'winner' must mark exactly one of the parties."
        if winners or problem:
            yield _finish_report(report._replace(winner=max(winners, default=NO_WINNER)), problem)
        return
    ballot = unit.race.ballots[BallotId(first.ballot)]
    rows, duplicate_problem = _remove_duplicates(rows)
    report = _sum_rows(report._replace(race=unit.race.id, ballot=first.ballot), rows, ballot, unit)
    problem = problem or _find_inconsistency(rows, report, ballot, unit) or duplicate_problem
    if len(unit.area_indices) == 1 and unit.code == ballot.areas.table.index[unit.area_indices[0]]:
        yield _finish_report(report, problem)
        return
    if ballot is unit.race.local_ballot:
        problem = "unreadable", f"{unit.code!r} is a region, but this ballot is counted by area."
    for index, fractions in zip(unit.area_indices, _divide_region(ballot, unit), strict=True):
        code = ballot.areas.table.index[index]
        yield _finish_report(report._replace(area=code, votes=report.votes * fractions), problem)


def _remove_duplicates(rows: list[FeedRow]) -> tuple[list[FeedRow], Problem | None]:
    """Keep each candidate's last row. Anonymous minor candidates differ by their votes."""
    if len({row.identity for row in rows}) == len(rows):
        return rows, None
    distinct: dict[tuple, FeedRow] = {}
    problem = None
    for row in rows:
        key = row.identity, str(row.votes) if row.is_anonymous else ""
        if key in distinct and str(distinct[key].votes) != str(row.votes):
            problem = (
                "conflicting_rows",
                (
                    f"{row.label!r} has rows with {distinct[key].votes:,.0f} and {row.votes:,.0f} "
                    "votes. If they are two candidates, give their names in a column 'candidate'."
                ),
            )
        elif key in distinct and problem is None:
            problem = "duplicate_rows", f"the row for {row.label!r} is repeated, and counts once."
        distinct[key] = row
    return list(distinct.values()), problem


def _sum_rows(
    report: FeedReport, rows: list[FeedRow], ballot: Ballot, unit: ReportingUnit
) -> FeedReport:
    """Fill in the figures. Unknown labels are pooled, or dropped if there is no pooled party."""
    votes = [math.nan] * len(ballot.candidates)
    counted, unterminated, winners = math.nan, NO_CANDIDATE, []
    leader, leading_rank = NO_CANDIDATE, (0.0, True)
    for row in rows:
        index = ballot.pooled_index if row.candidate == NO_CANDIDATE else row.candidate
        if index is None:
            continue
        vote_count = row.votes if row.votes > 0 else 0.0
        votes[index] = votes[index] + vote_count if votes[index] >= 0 else row.votes
        counted = counted if counted >= 0 else row.counted
        unterminated = index if row.is_unterminated else unterminated
        winners += [index] * row.is_winner
        if (vote_count, row.is_winner) > leading_rank and (row.is_winner or ballot.is_named[index]):
            leader, leading_rank = index, (vote_count, row.is_winner)
    has_winner = len(set(winners)) == 1 and unit.race and ballot is unit.race.local_ballot
    return report._replace(
        votes=np.array(votes),
        counted=counted,
        winner=winners[0] if has_winner else NO_WINNER,
        leader=leader,
        unterminated=unterminated,
    )


def _find_inconsistency(
    rows: list[FeedRow], report: FeedReport, ballot: Ballot, unit: ReportingUnit
) -> Problem | None:
    if len(percentages := {row.counted for row in rows if row.counted >= 0}) > 1:
        return "conflicting_rows", (
            f"column 'counted' has both {min(percentages):g} and {max(percentages):g}."
        )
    if len(winners := {row.candidate for row in rows if row.is_winner}) > 1 and (
        get_area_sizes(ballot.areas.table, "seats")[unit.area_indices[0]] == 1
    ):
        return "conflicting_rows", f"column 'winner' marks {len(winners)} parties for one seat."
    for row in rows:
        if row.candidate == NO_CANDIDATE and row.votes > 0:
            share = row.votes / sum(each.votes for each in rows if each.votes > 0)
            if cause := _explain_unknown_party(row.label, share, report, ballot, unit):
                return "unknown_party", (
                    f"column 'party': {row.label!r} has {share:.0%} of the votes and is not one of "
                    f'the parties{cause}. Map it with recode.party = {{ "{row.label}" = "..." }}.'
                )
    return None


def _explain_unknown_party(
    label: str, share: float, report: FeedReport, ballot: Ballot, unit: ReportingUnit
) -> str | None:
    """Return why `label` must not be pooled or dropped, or None if it may be."""
    if ballot.pooled_index is None and share >= CONTENDER_SHARE:
        return ", none of which is pooled"
    is_absent = np.isnan(report.votes) & ballot.is_named & ballot.standing[unit.area_indices[0]]
    codes = [normalize_label(ballot.candidates[i].code) for i in np.flatnonzero(is_absent)]
    if share >= MIN_MISSPELT_SHARE and (
        matches := find_near_misses(
            normalize_label(label), codes, MIN_SPELLING_RATIO, MIN_PREFIX_LENGTH, match_words=True
        )
    ):
        return f", and {matches[0]!r} has no row"
    return None


def _divide_region(ballot: Ballot, unit: ReportingUnit) -> np.ndarray:
    """Shape (areas of `unit`, candidates): each area's fraction of a candidate's regional votes."""
    indices = list(unit.area_indices)
    previous = ballot.baseline_votes[indices]
    weights = np.where(previous.any(axis=0), previous, ballot.area_weights[indices, None])
    return weights / weights.sum(axis=0)


def _finish_report(report: FeedReport, problem: Problem | None) -> FeedReport:
    """Set `problem`, `message` and `id`. The id omits the message, whose row number can change."""
    kind, message = problem or ("", "")
    fields = *report.key, report.votes.tolist(), report.counted, report.winner, report.leader, kind
    return report._replace(id=compute_hash(str(fields))[:ID_LENGTH], problem=kind, message=message)
