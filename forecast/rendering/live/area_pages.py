"""The area pages' shards, and the rule for when a static area page is rewritten.

Every declaration moves every open estimate a little. A browser reads the exact figures from a
shard, so the static page, which states its own time, is rewritten only after a material change.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from forecast.rendering.live.live_contest import LiveContestView
from forecast.rendering.live.live_view import LiveView
from forecast.runtime import compute_hash

MAX_SHARD_ROWS = 600
"""A row is one party or one member of a contest, and compresses to at most about 30 bytes."""
SHARE_TOLERANCE, CHANCE_TOLERANCE, PROGRESS_TOLERANCE = 2, 10, 10
"""In percentage points."""


class PageSignature(BaseModel):
    """What a static area page shows. It is stored in the page, so it needs no cache."""

    number: int
    """Of the update that the page was rendered from."""
    digest: str
    """A hash of the layout and the call, whose change cannot be deferred."""
    count_digest: str
    """A hash of the counted votes and the state of the count."""
    estimates: list[float]
    """Each in units of its tolerance."""

    @classmethod
    def from_contest(cls, view: LiveView, contest: LiveContestView, layout: str) -> Self:
        shown = [contest, *list_members(view, contest)]
        counts = [(c.count.votes, c.count.time, c.status, c.has_quarantined_report) for c in shown]
        estimates = [contest.percent_counted / PROGRESS_TOLERANCE]
        for standing in sorted([*contest.standings, *contest.lists], key=lambda s: s.name):
            shares = standing.share, standing.low, standing.high
            estimates += [share / SHARE_TOLERANCE for share in shares]
            estimates.append(100 * standing.chance * contest.has_chance / CHANCE_TOLERANCE)
        estimates.append(100 * contest.vacancy_chance / CHANCE_TOLERANCE)
        call = contest.call.model_dump_json() if contest.call else ""
        return cls(
            number=view.update.number,
            digest=compute_hash(layout, call)[:12],
            count_digest=compute_hash(repr(counts))[:12],
            estimates=[round(value, 2) for value in estimates],
        )

    @classmethod
    def read(cls, page: Path) -> Self | None:
        """Return None if `page` is missing, or is not a live page."""
        with suppress(FileNotFoundError, ValidationError):
            if match := re.search(rb'data-signature="([^"]*)"', page.read_bytes()):
                return cls.model_validate_json(unescape(match[1].decode()))
        return None

    def measure_drift(self, other: Self) -> float:
        """Return the largest change in an estimate, plus 1 if the count differs.

        It is infinite if `digest` or the number of estimates differs.
        """
        if self.digest != other.digest or len(self.estimates) != len(other.estimates):
            return math.inf
        changes = (abs(a - b) for a, b in zip(self.estimates, other.estimates, strict=True))
        return max(changes) + (self.count_digest != other.count_digest)


def list_members(view: LiveView, contest: LiveContestView) -> list[LiveContestView]:
    """List the areas whose votes an at-large contest sums, by name."""
    members = (view.contests[code] for code in view.run.at_large.get(contest.code, ()))
    return sorted(members, key=lambda member: member.name)


def split_into_shards(view: LiveView) -> Iterator[list[LiveContestView]]:
    """Partition the contests. The partition depends on nothing that changes during the night."""
    shard: list[LiveContestView] = []
    row_count = 0
    for contest in view.contests.values():
        contest_rows = len(view.parties) + 1 + len(view.run.at_large.get(contest.code, ()))
        if shard and row_count + contest_rows > MAX_SHARD_ROWS:
            yield shard
            shard, row_count = [], 0
        shard.append(contest)
        row_count += contest_rows
    yield shard
