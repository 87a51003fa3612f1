"""The accelerated clock of a rehearsal."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

MAX_GAP_SECONDS = 1800
"""A longer pause between reports passes in this much night time, as a count can last for days."""


class NightClock:
    """It stands at the first of `times` until it is started, and stops at the last."""

    def __init__(self, times: Sequence[datetime], speed: float) -> None:
        """`times` ascend. `speed` is the seconds of night time in each real second."""
        self._timestamps = np.ceil([each.timestamp() for each in times])
        gaps = np.diff(self._timestamps, prepend=self._timestamps[0])
        self._offsets = gaps.clip(max=MAX_GAP_SECONDS).cumsum() / speed
        self._start_time = math.inf

    @property
    def duration_seconds(self) -> float:
        """The real time from start to stop."""
        return float(self._offsets[-1])

    @property
    def has_stopped(self) -> bool:
        return self.get_time().timestamp() >= float(self._timestamps[-1])

    def start(self) -> None:
        self._start_time = time.monotonic()

    def get_time(self) -> datetime:
        elapsed = time.monotonic() - self._start_time
        return datetime.fromtimestamp(np.interp(elapsed, self._offsets, self._timestamps), UTC)
