"""The append-only log of a feed: each report once, in the order in which it was received."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from forecast.domain import FeedReport, parse_report_table, tabulate_reports

MAX_CLOCK_SKEW_SECONDS = 300
REMOVED = "removed"
"""The `problem` of an entry which records that an area, or a fault of the file, has left the feed."""

type Signature = tuple[str, bool, int, str]


class ReportLog:
    """An entry is a report whose `time` is when it takes effect, which is never after its receipt.

    In a table of entries, `received` is the time of receipt and `feed_time` is the feed's own
    time in seconds since the Unix epoch, or NaN.
    """

    def __init__(self) -> None:
        self.entries: list[FeedReport] = []
        self.times, self._receipt_times = np.zeros(0), np.zeros(0)
        """Shape (entries,), in seconds since the Unix epoch."""
        self.is_report = np.zeros(0, bool)
        """Shape (entries,): False for a fault that the file alone shows."""
        self._signatures: dict[tuple, dict[float | None, Signature]] = defaultdict(dict)
        """The logged version of each subject's reports, by the feed's time."""
        self._latest: dict[tuple, FeedReport] = {}
        """The last entry of each subject that is still in the feed."""

    def add_download(self, reports: pd.DataFrame, received_at: datetime) -> pd.DataFrame:
        """Log what `reports` has changed, and return those entries."""
        now = received_at.timestamp() // 1
        by_subject = defaultdict(list)
        for report in parse_report_table(reports):
            by_subject[_get_subject(report)].append(_mark_future(report, now))
        changes = [each for group in by_subject.values() for each in self._select_changes(group)]
        has_failed = (reports["problem"] == "download_failed").any()
        changes += [
            FeedReport(latest.id, math.nan, 0, *latest.key, problem=REMOVED)
            for subject, latest in self._latest.items()
            if subject not in by_subject and latest.time <= now and not (has_failed and latest.area)
        ]
        changes.sort(key=lambda report: now if math.isnan(report.time) else report.time)
        entries = tabulate_reports(
            each if each.time <= now else each._replace(time=now) for each in changes
        ).assign(feed_time=[each.time for each in changes], received=received_at.astimezone(UTC))
        self.extend(entries)
        return entries

    def extend(self, table: pd.DataFrame) -> None:
        """Append entries that `add_download` returned."""
        if table.empty:
            return
        entries = parse_report_table(table)
        for entry, feed_time in zip(entries, table["feed_time"].tolist(), strict=True):
            subject = _get_subject(entry)
            if entry.problem == REMOVED:
                self._signatures.pop(subject, None)
                self._latest.pop(subject, None)
            else:
                self._signatures[subject][_replace_nan(feed_time)] = _get_signature(entry)
                self._latest[subject] = entry
        receipt_times = (table["received"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        self.entries += entries
        self.times = np.append(self.times, [entry.time for entry in entries])
        self._receipt_times = np.append(self._receipt_times, receipt_times)
        self.is_report = np.append(self.is_report, table["problem"].isin(["", "duplicate_rows"]))

    def get_batch_key(self, index: int) -> tuple[float, float]:
        """Return what the entries of one download that take effect together have in common."""
        return self.times[index], self._receipt_times[index]

    def _select_changes(self, reports: list[FeedReport]) -> Iterator[FeedReport]:
        """Yield those of one subject's `reports` that are not yet in the log."""
        subject = _get_subject(reports[0])
        signatures, latest = self._signatures.get(subject, {}), self._latest.get(subject)
        # Figures that have not changed keep their first time, whatever time a snapshot gives them.
        first = reports[0]
        if (
            len(reports) == 1
            and latest
            and (latest.id, latest.problem) == (first.id, first.problem)
        ):
            if _get_signature(latest) != _get_signature(first):
                yield first._replace(time=latest.time)
            return
        for report in reports:
            if signatures.get(_replace_nan(report.time)) != _get_signature(report):
                yield report


def _get_subject(report: FeedReport) -> tuple:
    """Return what a later report replaces: an area's ballot, or one fault of the file."""
    return report.key if report.area else (report.id,)


def _get_signature(report: FeedReport) -> Signature:
    return report.id, report.is_last, report.unterminated, report.problem


def _replace_nan(time: float) -> float | None:
    return None if math.isnan(time) else time


def _mark_future(report: FeedReport, now: float) -> FeedReport:
    if (
        not report.time > now + MAX_CLOCK_SKEW_SECONDS
        or report.problem == "unreadable"
        or not report.area
    ):
        return report
    time = pd.Timestamp(report.time, unit="s")
    return report._replace(
        problem="future_time",
        message=f"column 'time': {time} UTC is in the future. Check the election's timezone.",
    )
