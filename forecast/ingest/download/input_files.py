"""The downloaded files from which one day's evidence is read."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class InputFiles:
    """Paths in the workspace's download store. Each path contains the hash of its file's content."""

    respondents: list[Path]
    polls: list[Path]
    evidence: dict[str, Path] = field(default_factory=dict)
    """The file of each further source of evidence, by its key in `[tables]`."""
    origins: dict[Path, str] = field(default_factory=dict, repr=False, compare=False)
    """The path or redacted URL from which each file was downloaded."""

    @property
    def paths(self) -> list[Path]:
        return [*self.respondents, *self.polls, *self.evidence.values()]

    def restore_origins(self, message: str) -> str:
        """Replace each stored path in `message` by its origin, which is what the user can correct."""
        for path, origin in self.origins.items():
            message = message.replace(str(path), origin)
        return message
