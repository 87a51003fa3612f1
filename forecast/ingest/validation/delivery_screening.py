"""Exclude quarantined interviews, and find anomalies in each delivery of the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from statistics import median

import numpy as np
import pandas as pd

from forecast.domain import ReviewDecisions, ScreeningResult, build_evidence_rows
from forecast.ingest.readers.responses import Responses
from forecast.ingest.validation.distribution_shift import DeliverySample, find_shifted_samples
from forecast.runtime import compute_hash

MAX_POSTDATED_FRACTION = 0.05
MAX_ID_CONFLICT_FRACTION = 0.25
MIN_COMPARED_ROWS = 50
"""Fewer distinct rows could match by chance."""
MAX_WEIGHT_OUTLIER_FACTOR = 20
"""Relative to the delivery's 99th percentile."""
MAX_WEIGHT_SCALE_FACTOR = 5
"""Of a delivery's mean weight, relative to the median of earlier deliveries' means."""


@dataclass(frozen=True)
class DeliveryRows:
    """The rows of one daily file or, from any other source, of one date."""

    day: date | None
    rows: pd.DataFrame
    postdated_count: int

    def __str__(self) -> str:
        return f"the delivery of {self.day}" if self.day else "the survey"

    @cached_property
    def row_counts(self) -> pd.Series:
        """The number of occurrences of each distinct row, by its hash, ignoring dates."""
        content = self.rows.drop(columns=["day", "delivered", "digest"])
        return pd.util.hash_pandas_object(content, index=False).value_counts().sort_index()

    @cached_property
    def fingerprint(self) -> str:
        arrays = self.row_counts.index.to_numpy(), self.row_counts.to_numpy()
        return compute_hash(f"{self.day} {self.postdated_count}", *(a.tobytes() for a in arrays))


def screen_deliveries(
    responses: Responses,
    regions: np.ndarray,
    min_delivery_fraction: float,
    decisions: ReviewDecisions,
) -> tuple[Responses, ScreeningResult]:
    """Return the responses that `decisions` allow, and the anomalies among their deliveries.

    `regions` has each area's region index. `min_delivery_fraction` is the minimum size of the
    day's own delivery, relative to the median of the window's others.
    """
    day, deliveries = responses.day, _split_deliveries(responses)
    rows = build_evidence_rows("interviews", responses.dates, responses.rows["digest"].to_numpy())
    is_excluded = decisions.find_excluded_rows(rows, day)
    for delivery in deliveries:
        if decisions.excludes_delivery(delivery.fingerprint, day):
            is_excluded[delivery.rows.index] = True

    has_id_conflict = _find_id_conflicts(responses)
    used, anomalies, samples = dict[str, DeliveryRows](), {}, {}
    for index, delivery in enumerate(deliveries):
        used_rows, key = delivery.rows[~is_excluded[delivery.rows.index]], delivery.fingerprint
        if used_rows.empty:
            continue
        used[key] = delivery
        if anomaly := next(_check_delivery(delivery, deliveries[:index], has_id_conflict), None):
            anomalies[key] = f"{delivery} {anomaly}"
        else:
            samples[key] = DeliverySample.from_rows(used_rows, responses.variables, regions)
    for key, anomaly in find_shifted_samples(samples, decisions.accepted_deliveries).items():
        anomalies[key] = f"{used[key]} {anomaly}"

    remaining = responses.exclude_rows(is_excluded)
    if responses.has_daily_files and (anomaly := _check_size(remaining, min_delivery_fraction)):
        empty = DeliveryRows(day, responses.rows[:0], 0)
        latest = next((delivery for delivery in used.values() if delivery.day == day), empty)
        anomalies.setdefault(latest.fingerprint, anomaly)
    anomalies = decisions.drop_accepted(anomalies)
    return remaining, ScreeningResult.from_mask(rows, is_excluded, anomalies)


def _split_deliveries(responses: Responses) -> list[DeliveryRows]:
    """Oldest first."""
    deliveries = []
    for age_days, rows in responses.rows.groupby("delivered"):
        day = responses.day - timedelta(int(age_days))
        postdated_count = responses.postdated_counts.get(day, 0)
        deliveries.append(DeliveryRows(day if responses.is_dated else None, rows, postdated_count))
    return deliveries[::-1]


def _check_delivery(
    delivery: DeliveryRows, earlier: list[DeliveryRows], has_id_conflict: pd.Series
) -> Iterator[str]:
    rows, counts = delivery.rows, delivery.row_counts
    if delivery.postdated_count > MAX_POSTDATED_FRACTION * len(rows):
        yield f"has {delivery.postdated_count:,} rows dated weeks or more after the day in its name"
    if len(counts) >= MIN_COMPARED_ROWS:
        if any((counts % copies == 0).mean() > 0.9 for copies in (2, 3)):
            yield "holds its rows more than once"
        for other in earlier:
            if counts.eq(other.row_counts.reindex(counts.index)).mean() > 0.98:
                yield f"repeats the rows of {other}"
    is_large = len(rows) >= MIN_COMPARED_ROWS
    if is_large and (fraction := has_id_conflict[rows.index].mean()) > MAX_ID_CONFLICT_FRACTION:
        yield (
            f"gives {fraction:.0%} of its rows an id that another person has, so their answers "
            'replace each other (if ids do not identify people, set ignore = ["id"])'
        )
    for column in ("weight", "count"):
        values = rows[column][rows[column] > 0]
        if values.max() > MAX_WEIGHT_OUTLIER_FACTOR * values.quantile(0.99, interpolation="lower"):
            yield f"has a {column} of {values.max():,g}, far above its 99th percentile"
    if earlier and (median_weight := median(other.rows["weight"].mean() for other in earlier)):
        ratio = rows["weight"].mean() / median_weight
        if is_large and not 1 / MAX_WEIGHT_SCALE_FACTOR < ratio < MAX_WEIGHT_SCALE_FACTOR:
            yield f"has weights {ratio:.3g} times the size of earlier days'"


def _find_id_conflicts(responses: Responses) -> pd.Series:
    """Mark each row whose id was first used by another person.

    That takes two differences, as one person can move or change one answer.
    """
    rows = responses.rows.sort_values("delivered", ascending=False, kind="stable")
    codes = rows[["area", *responses.variables]]
    first_codes = codes.groupby(rows["id"]).transform("first")
    differences = ((codes != first_codes) & (codes >= 0) & (first_codes >= 0)).sum(axis="columns")
    return (differences >= min(2, codes.shape[1])) & (rows["id"] != "")


def _check_size(responses: Responses, min_fraction: float) -> str | None:
    row_count, *earlier = responses.daily_row_counts
    if any(earlier) and row_count < min_fraction * (median_count := median(filter(None, earlier))):
        return (
            f"the day has {row_count:,} interviews, against a usual {median_count:,.0f} "
            "(see publish.shortest_delivery)"
        )
    return None
