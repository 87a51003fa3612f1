"""Preference flows: where a group's ballots go when its candidates leave a ranked count."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from forecast.runtime import normalize_label

EXHAUSTED = "exhausted"


@dataclass(frozen=True)
class Transfers:
    file: Path
    shares: pd.DataFrame
    """Fractions from each row's group to each column's group. Labels are normalised."""

    def find_group(self, names: Sequence[str]) -> str | None:
        """Return the first of a party's `names` that has flows, normalised, or None."""
        return next((key for key in map(normalize_label, names) if key in self.shares.index), None)
