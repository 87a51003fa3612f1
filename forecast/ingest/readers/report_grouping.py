"""Group one area's rows into reports, whether the feed gives a time to each report or each row."""

import math
from collections import defaultdict
from collections.abc import Iterator

from forecast.ingest.readers.feed_rows import FeedRow
from forecast.ingest.validation.result_labels import CONTENDER_SHARE


def group_report_rows(rows: list[FeedRow]) -> Iterator[list[FeedRow]]:
    """Yield the rows of each report, all with its time. `rows` have the same unit and ballot."""
    by_time: dict[float, list[FeedRow]] = defaultdict(list)
    for row in rows:
        by_time[math.inf if math.isnan(row.time) else row.time].append(row)
    batches = []
    for time, batch in sorted(by_time.items()):
        if len(by_time) == 1 or time == math.inf or _is_declaration(batch):
            yield batch
        else:
            batches.append(batch)
    report_rows: list[FeedRow] = []
    has_row_times = False
    for update in _merge_batches(batches):
        # If the feed gives one time to each report, an absent row is a fault for screening to find.
        is_single_row_update = len(update) == 1 and len(report_rows) > 2
        has_row_times |= update[0].time != update[-1].time or is_single_row_update
        if not has_row_times:
            yield (report_rows := update)
            continue
        identities = {row.identity for row in update}
        unchanged = [r for r in report_rows if r.identity not in identities and not r.problem]
        report_rows = unchanged + update
        yield _align_rows(report_rows)


def _is_declaration(batch: list[FeedRow]) -> bool:
    """Return whether `batch` is of a joint contest, or marks a winner and has no votes."""
    if not (batch[0].unit and batch[0].unit.race):
        return True
    return any(row.is_winner for row in batch) and not any(row.votes > 0 for row in batch)


def _merge_batches(batches: list[list[FeedRow]]) -> Iterator[list[FeedRow]]:
    """Concatenate consecutive `batches` until a candidate recurs.

    A snapshot is one update, although its anonymous candidates may have the same identity.
    """
    named = [
        each for batch in batches for each in {r.identity for r in batch if not r.is_anonymous}
    ]
    is_history = len(set(named)) < len(named)
    update: list[FeedRow] = []
    for batch in batches:
        if is_history and {row.identity for row in update} & {row.identity for row in batch}:
            yield update
            update = []
        update += batch
    if update:
        yield update


def _align_rows(rows: list[FeedRow]) -> list[FeedRow]:
    """Give `rows` the last one's time, and the lowest `counted` among the contenders.

    An area is thus incomplete while a contender's row is from an earlier stage of the count.
    """
    min_votes = CONTENDER_SHARE * sum(row.votes for row in rows if row.votes > 0)
    last = rows[-1]
    counted = min(
        (row.counted for row in rows if row.votes >= min_votes and row.counted >= 0),
        default=last.counted,
    )
    return [r._replace(time=last.time, utc_offset=last.utc_offset, counted=counted) for r in rows]
