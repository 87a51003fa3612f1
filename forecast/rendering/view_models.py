"""The value objects that views, charts and wording share. Shares are in percent."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from forecast.config import POOLED_COLOUR

type SeatRow = dict[str, Any]
"""A row of the `seats` table, with its `party` as a PartyView, `modelled` and `previous`."""

LUMINANCE_WEIGHTS = [0.2126, 0.7152, 0.0722]


@dataclass(frozen=True)
class PartyView:
    code: str
    name: str
    colour: str
    number: int
    """The party's column in the forecast's arrays, or -1 if it has none."""
    letter: str = ""
    full_name: str = ""
    pooled: bool = False
    members: tuple[PartyView, ...] = ()
    """The sisters, if this is their joint party. Its `number` is then the first member's."""
    is_sister: bool = field(default=False, compare=False)
    """True in a ranked list, where the party's row follows that of its joint party."""

    @classmethod
    def from_label(cls, code: str, name: str, colour: str = POOLED_COLOUR) -> Self:
        """Create a row or column heading that is not one of the forecast's parties."""
        return cls(code, name, colour, -1)

    @property
    def indices(self) -> list[int]:
        """The columns of the forecast's arrays that sum to this party's figures."""
        return [party.number for party in self.members or [self]]

    @cached_property
    def has_long_word(self) -> bool:
        """Whether the name may need a line break inside a word on a narrow screen."""
        return bool(re.search(r"\w{15}", self.name))

    @property
    def ink(self) -> str:
        """Black or white, whichever has more contrast with `colour`."""
        channels = np.array([int(self.colour[i : i + 2], 16) for i in (1, 3, 5)]) / 255
        return "#000" if channels**2.2 @ LUMINANCE_WEIGHTS > 0.18 else "#fff"


@dataclass(frozen=True)
class EstimateRow:
    """A party's seats or share, with its 95% interval."""

    party: PartyView
    central: float
    low: float
    high: float
    previous: float | None = None

    @property
    def modelled(self) -> bool:
        return self.party.number >= 0


@dataclass(frozen=True)
class Standing:
    """A party's share and win probability, nationally or in one contest.

    `share` and `chance` are rounded for display, jointly with those of the other parties.
    """

    party: PartyView
    share: float
    low: float
    high: float
    chance: float
    previous: float | None
    candidate: str = ""
    final: dict[str, float] | None = None
    """Under ranked ballots, the `chance` of reaching the final count and the `share` in it."""
    own_name: str = ""
    """The name of a list within a group, or of the pooled party's candidate."""
    can_win: bool = True
    """False for a pool of several candidates or lists."""
    unrounded_share: float = 0
    unrounded_chance: float = 0

    @property
    def name(self) -> str:
        return self.own_name or self.party.name

    @property
    def estimate(self) -> EstimateRow:
        return EstimateRow(self.party, self.share, self.low, self.high)


@dataclass(frozen=True)
class OutcomeView:
    label: str
    chance: float
    party: PartyView | None = None
