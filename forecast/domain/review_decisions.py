"""The effect of earlier holds, releases and withdrawals on the evidence of other days."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from forecast.runtime import compute_hash

MIN_REPLACED_FRACTION = 0.02
"""A date's interviews count as replaced once this fraction of them is changed or removed."""


def build_evidence_rows(
    kind: Literal["interviews", "polls"], dates: np.ndarray, digests: np.ndarray
) -> pd.DataFrame:
    """Build the table that identifies rows of evidence: `date` (NaT if undated), `digest`, `kind`."""
    columns = {"date": np.asarray(dates, "M8[s]"), "digest": np.asarray(digests, np.uint64)}
    return pd.DataFrame(columns).assign(kind=kind)


def describe_rows(rows: pd.DataFrame) -> str:
    """Describe evidence rows, as in `1,500 interviews dated 2031-05-06`."""
    parts = []
    for kind, group in rows.groupby("kind"):
        days = sorted(set(group["date"].dropna().dt.date))
        span = ", ".join(map(str, days)) if len(days) < 4 else f"between {days[0]} and {days[-1]}"
        noun = str(kind).removesuffix("s") if len(group) == 1 else kind
        parts.append(f"{len(group):,} {noun}" + (f" dated {span}" if span else ""))
    return " and ".join(parts)


class QuarantineOutline(BaseModel):
    """Quarantined rows in a form that is safe to publish: interview dates and poll digests."""

    dates: list[date] = []
    polls: list[int] = []

    @classmethod
    def from_summary(cls, summary: pd.DataFrame) -> Self:
        is_poll = summary["kind"] == "polls"
        dates = summary["date"][~is_poll].dropna().dt.date
        return cls(dates=dates.tolist(), polls=summary["digest"][is_poll].tolist())

    @classmethod
    def from_outlines(cls, outlines: list[Self]) -> Self:
        return cls(
            dates=sorted({day for outline in outlines for day in outline.dates}),
            polls=sorted({digest for outline in outlines for digest in outline.polls}),
        )


@dataclass(frozen=True)
class QuarantinedRows:
    """The rows that a withdrawn or held version introduced, and that no release has used."""

    day: date
    withdrawn: bool
    rows: pd.DataFrame | QuarantineOutline
    """Evidence rows, in which `altered` marks those that replaced released rows; or an outline,
    if this workspace does not have the version's rows."""
    excludes_own_day: bool = False
    """True on election night. Otherwise `day` keeps these rows, so that an editor can preview them."""

    def applies_to(self, day: date) -> bool:
        return self.excludes_own_day or self.day != day

    @property
    def fingerprint(self) -> str:
        rows = self.rows
        content = rows.model_dump_json() if isinstance(rows, QuarantineOutline) else rows.to_csv()
        return compute_hash(f"{self.day} {self.withdrawn}", content)

    def match_rows(self, rows: pd.DataFrame) -> np.ndarray:
        """Return a mask of the quarantined `rows`, except interviews of a date that was replaced."""
        is_interview = rows["kind"] == "interviews"
        if isinstance(quarantined := self.rows, QuarantineOutline):
            has_date = is_interview & rows["date"].isin(pd.to_datetime(quarantined.dates))
            has_digest = rows["digest"].isin(np.array(quarantined.polls, np.uint64))
            return (has_date | has_digest).to_numpy()
        kinds, dates = quarantined["kind"], quarantined["date"]
        is_present = quarantined["digest"].isin(rows["digest"])
        present_fraction = is_present.groupby([kinds, dates], dropna=False).transform("mean")
        intact = quarantined[(kinds == "polls") | (present_fraction > 1 - MIN_REPLACED_FRACTION)]
        # Excluding only the altered rows of a date would bias the remainder.
        has_altered_date = is_interview & rows["date"].isin(intact["date"][intact["altered"]])
        return (rows["digest"].isin(intact["digest"]) | has_altered_date).to_numpy()

    def are_replaced_in(self, rows: pd.DataFrame) -> bool:
        """An outline's dates match any interviews, so only its polls can be replaced."""
        if isinstance(self.rows, QuarantineOutline):
            is_empty = not (self.rows.polls or self.rows.dates)
        else:
            is_empty = self.rows.empty
        return not (is_empty or self.match_rows(rows).any())

    def build_outline(self, used_rows: pd.DataFrame) -> QuarantineOutline:
        """List the polls, and each date for which most of the version's `used_rows` are quarantined."""
        if isinstance(self.rows, QuarantineOutline):
            return self.rows
        rows = used_rows.assign(is_quarantined=self.match_rows(used_rows))
        fractions = rows[rows["kind"] == "interviews"].groupby("date")["is_quarantined"].mean()
        polls = rows["digest"][rows["is_quarantined"] & (rows["kind"] == "polls")]
        return QuarantineOutline(
            dates=[day.date() for day in fractions.index[fractions > 0.5]], polls=polls.tolist()
        )


@dataclass(frozen=True)
class ReviewDecisions:
    """Which evidence is excluded or accepted.

    Deliveries are identified by their content hashes, so one that changes is screened again.
    """

    quarantines: list[QuarantinedRows] = field(default_factory=list)
    flagged_deliveries: Mapping[str, date] = field(default_factory=dict)
    """For each delivery with an anomaly, the day that is held or withdrawn with it."""
    accepted_deliveries: frozenset[str] = frozenset()
    """The deliveries that an editor has released despite an anomaly."""
    replay_rows: pd.DataFrame | None = None
    """To reproduce a forecast: the rows that it used. All others are excluded."""
    original_codes: Mapping[str, str] = field(default_factory=dict)
    """Polls are hashed under these party codes, so that renaming a party changes no digest."""

    @property
    def fingerprint(self) -> str:
        deliveries = sorted(self.flagged_deliveries.items()), sorted(self.accepted_deliveries)
        return compute_hash(repr(deliveries), *(each.fingerprint for each in self.quarantines))

    def find_excluded_rows(self, rows: pd.DataFrame, day: date) -> np.ndarray:
        """Return a mask of the `rows` that the forecast of `day` must not use."""
        if self.replay_rows is not None:
            return ~rows["digest"].isin(self.replay_rows["digest"]).to_numpy()
        masks = [each.match_rows(rows) for each in self.quarantines if each.applies_to(day)]
        return np.any([np.zeros(len(rows), bool), *masks], axis=0)

    def describe_holds(self, rows: pd.DataFrame, day: date) -> str:
        """Name each hold or withdrawal that excludes some of `rows` from the forecast of `day`."""
        return " ".join(
            f"The {'withdrawal' if each.withdrawn else 'hold'} of {each.day} has set aside "
            f"{describe_rows(rows[is_quarantined])}. Replace them, or release that day with "
            f"`forecast publish --date {each.day}`."
            for each in self.quarantines
            if each.applies_to(day) and (is_quarantined := each.match_rows(rows)).any()
        )

    def excludes_delivery(self, delivery_hash: str, day: date) -> bool:
        is_flagged_on_other_day = self.flagged_deliveries.get(delivery_hash, day) != day
        return is_flagged_on_other_day and delivery_hash not in self.accepted_deliveries

    def drop_accepted(self, anomalies: Mapping[str, str]) -> dict[str, str]:
        return {key: text for key, text in anomalies.items() if key not in self.accepted_deliveries}


@dataclass(frozen=True)
class ScreeningResult:
    """The evidence rows that a forecast uses and excludes, and the anomalies among the former."""

    used_rows: pd.DataFrame
    excluded_rows: pd.DataFrame
    anomalies: dict[str, str]
    """Reasons to hold the forecast, by the hash of the delivery that each concerns."""

    @classmethod
    def from_mask(
        cls, rows: pd.DataFrame, is_excluded: np.ndarray, anomalies: dict[str, str] | None = None
    ) -> Self:
        return cls(rows[~is_excluded], rows[is_excluded], anomalies or {})

    @classmethod
    def from_results(cls, results: Iterable[Self]) -> Self:
        results = list(results)
        return cls(
            pd.concat([result.used_rows for result in results], ignore_index=True),
            pd.concat([result.excluded_rows for result in results], ignore_index=True),
            {key: text for result in results for key, text in result.anomalies.items()},
        )

    @property
    def notes(self) -> list[str]:
        if self.excluded_rows.empty:
            return []
        return [
            f"Set aside until an editor has reviewed them: {describe_rows(self.excluded_rows)}."
        ]
