"""Cached posterior draws, from which a day can be simulated again without a refit."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from forecast.runtime import write_atomically

MAX_CACHED_DAYS = 60


@dataclass(frozen=True)
class DrawCache:
    """The serialised draws of one fit for each of the latest days."""

    directory: Path
    reuse: bool = True
    """If False, draws are written but never read."""

    def read_draws(self, day: date, key: str) -> bytes | None:
        """Return the draws of `day`, if they were written with the same `key`."""
        file = self.directory / f"{day}-{key}.npz"
        return file.read_bytes() if self.reuse and file.exists() else None

    def write_draws(self, day: date, key: str, draws: bytes) -> None:
        """Replace the draws of `day`, and evict those before the latest `MAX_CACHED_DAYS` days."""
        for evicted in [
            *self.directory.glob(f"{day}-*"),
            *sorted(self.directory.glob("*.npz"))[:-MAX_CACHED_DAYS],
        ]:
            evicted.unlink(missing_ok=True)
        write_atomically(self.directory / f"{day}-{key}.npz", draws)
