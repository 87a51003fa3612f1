"""The legal attributes of lists, and the thresholds that they must reach."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import Rule
from forecast.domain import POOLED_KIND


@dataclass(frozen=True)
class ListAttributes:
    """Each array has one entry for each list."""

    kind: np.ndarray
    alliance: np.ndarray
    """Lists with the same index pool their votes."""
    member_count: np.ndarray
    """The number of parties in a joint list."""

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[str, str, float]]) -> Self:
        """Each row is a list's kind, alliance name (empty for none) and member count."""
        kinds, alliances, member_counts = zip(*rows, strict=True)
        keys = pd.Series([alliance or index for index, alliance in enumerate(alliances)])
        return cls(np.array(kinds, object), pd.factorize(keys)[0], np.array(member_counts, int))

    @cached_property
    def is_independent(self) -> np.ndarray:
        return self.kind == "independent"

    @cached_property
    def is_minority(self) -> np.ndarray:
        return self.kind == "minority"

    @cached_property
    def is_named(self) -> np.ndarray:
        """False for pooled votes, which count toward thresholds but win no list seat."""
        return self.kind != POOLED_KIND

    def compute_seat_caps(self, list_lengths: np.ndarray | float = np.inf) -> np.ndarray:
        """The most seats that each list can fill, with shape (lists, 1)."""
        return np.minimum(np.where(self.is_independent, 1.0, np.inf), list_lengths)[:, None]


def compute_thresholds(
    default: float | str, rule: Rule, lists: ListAttributes, seat_count: int
) -> np.ndarray:
    """Each list's threshold in percent, with shape (lists, 1).

    It is `default` unless `rule` has an exception for the list. "quota" means one seat's share.
    """

    def to_percent(threshold: float | str) -> float:
        return 100 / seat_count if isinstance(threshold, str) else threshold

    by_member_count = np.array([to_percent(default), *rule.coalition_thresholds])
    thresholds = by_member_count[np.clip(lists.member_count, 1, len(by_member_count)) - 1]
    if rule.independent_threshold is not None:
        thresholds[lists.is_independent] = to_percent(rule.independent_threshold)
    thresholds[lists.is_minority] = 0
    return thresholds[:, None]


def meets_threshold(votes: np.ndarray, base: np.ndarray, percent: np.ndarray | float) -> np.ndarray:
    """True where `votes` are at least `percent` of `base`, with a tolerance for rounding error."""
    return votes >= percent * (base * (0.01 - 1e-15))


def find_qualifying_lists(
    votes: np.ndarray, is_over_threshold: np.ndarray, lists: ListAttributes
) -> np.ndarray:
    """The mask (lists, simulations) of those that share the seats.

    If no list other than a minority's is over its threshold, thresholds are waived.
    """
    is_running = (votes > 0) & lists.is_named[:, None]
    is_waived = ~(is_over_threshold & is_running)[~lists.is_minority].any(axis=0)
    return is_running & (is_over_threshold | is_waived)
