"""Derive from a workspace the evidence that is excluded until it is accepted or replaced."""

from collections.abc import Iterator
from datetime import date

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import QuarantinedRows, QuarantineOutline, ReviewDecisions
from forecast.storage import DayRecord, Version, Workspace, find_shared_dates

CODING_HASHES = ("areas", "settings", "method")
"""The inputs that determine which party each figure of a poll is counted for."""


def read_decisions(config: ElectionConfig, workspace: Workspace) -> ReviewDecisions:
    """Collect the effects of the workspace's holds, releases and withdrawals on new forecasts."""
    records = workspace.list_records()
    latest = [record.versions[-1] for record in reversed(records) if record.versions]
    return ReviewDecisions(
        _find_quarantines(workspace, records),
        flagged_deliveries={k: v.day for v in latest if v.state != "released" for k in v.doubted},
        accepted_deliveries=frozenset(k for r in records for v in r.released for k in v.doubted),
        original_codes=workspace.find_original_codes(config),
    )


def store_quarantine_outline(workspace: Workspace, version: Version) -> None:
    """Record what other workspaces need to exclude the evidence of a held or withdrawn version."""
    if (rows := workspace.read_rows(version)) is not None:
        quarantines = _find_quarantines(workspace, workspace.list_records())
        outlines = [each.build_outline(rows) for each in quarantines if each.day == version.day]
        workspace.update_version(version, suspects=QuarantineOutline.from_outlines(outlines))
    elif version.partial or not version.origin:
        workspace.update_version(version, suspects=QuarantineOutline(dates=[version.day]))


def _find_quarantines(workspace: Workspace, records: list[DayRecord]) -> list[QuarantinedRows]:
    """A row is attributed to the earliest day that introduced it."""
    releases = [record.released[-1] for record in records if record.released]
    quarantines: list[QuarantinedRows] = []
    for record in records:
        quarantines += list(_find_day_quarantines(workspace, record, releases, quarantines))
    return quarantines


def _find_day_quarantines(
    workspace: Workspace, record: DayRecord, releases: list[Version], earlier: list[QuarantinedRows]
) -> Iterator[QuarantinedRows]:
    day = record.day
    if record.withdrawn_elsewhere:
        yield QuarantinedRows(day, True, record.withdrawn_elsewhere)
    for version in record.versions:
        is_withdrawn = version.state == "withdrawn"
        if not (is_withdrawn or (version is record.held and version.jumped)):
            continue
        is_superseded = any(release.key > version.key for release in record.released)
        neighbours = list(_find_neighbouring_releases(releases, day))
        if (rows := workspace.read_rows(version)) is not None:
            rows = _drop_released_rows(workspace, version, rows, neighbours)
            for quarantine in earlier:
                rows = rows[~quarantine.match_rows(rows)]
            if len(rows) or not is_superseded:
                content = QuarantineOutline.from_summary(rows) if version.origin else rows
                yield QuarantinedRows(day, is_withdrawn, content)
        elif is_superseded:
            continue
        elif version.origin:
            yield QuarantinedRows(day, is_withdrawn, version.suspects)
        # A later release whose rows are also unknown is assumed to have used this day's.
        elif not any(v.day > day and workspace.read_rows(v) is None for v in neighbours):
            yield QuarantinedRows(day, is_withdrawn, QuarantineOutline(dates=[day]))


def _find_neighbouring_releases(releases: list[Version], day: date) -> Iterator[Version]:
    """Any row that `day` shares with some release, it shares with one of these.

    An earlier day that was corrected, or released from a hold, may have rows that later days lack.
    """
    last_changed = None
    for version in reversed(releases):
        if version.day < day and (last_changed is None or version.changed > last_changed):
            last_changed = version.changed
            yield version
    yield from [version for version in releases if version.day >= day][:2]


def _drop_released_rows(
    workspace: Workspace, version: Version, version_rows: pd.DataFrame, releases: list[Version]
) -> pd.DataFrame:
    """Keep the `version_rows` that none of `releases` used, and add the column `altered`."""
    rows = version_rows.assign(altered=False)
    for release in releases:
        if (released_rows := workspace.read_rows(release)) is None:
            rows = rows[rows["date"] > pd.Timestamp(release.day)]
            continue
        if release.day <= version.day:
            rows = _mark_altered_rows(rows, version_rows, released_rows)
        rows = rows[~rows["digest"].isin(released_rows["digest"][released_rows["kind"] != "dates"])]
        if version.origin or release.origin:
            is_shared = rows["date"].isin(find_shared_dates(version_rows, released_rows))
            rows = rows[(rows["kind"] == "polls") | ~is_shared]
        hashes, released_hashes = (workspace.read(v).record.hashes for v in (version, release))
        if any(hashes.get(name) != released_hashes.get(name) for name in CODING_HASHES):
            rows = _drop_recoded_polls(rows, version_rows, released_rows)
    return rows


def _mark_altered_rows(
    rows: pd.DataFrame, version_rows: pd.DataFrame, released_rows: pd.DataFrame
) -> pd.DataFrame:
    """Mark the interviews of each date on which a released interview is missing from the version."""
    interviews = released_rows[released_rows["kind"] == "interviews"]
    dates = interviews["date"][~interviews["digest"].isin(version_rows["digest"])]
    is_altered = (rows["kind"] == "interviews") & rows["date"].isin(dates)
    return rows.assign(altered=rows["altered"] | is_altered)


def _drop_recoded_polls(
    rows: pd.DataFrame, version_rows: pd.DataFrame, released_rows: pd.DataFrame
) -> pd.DataFrame:
    """Adding or removing a party changes most digests, so polls are then matched by their dates."""
    polls, released = (each[each["kind"] == "polls"] for each in (version_rows, released_rows))
    if released["digest"].isin(polls["digest"]).mean() > 0.5:
        return rows
    added = polls["date"].value_counts().sub(released["date"].value_counts(), fill_value=0)
    return rows[(rows["kind"] != "polls") | rows["date"].isin(added.index[added > 0])]
