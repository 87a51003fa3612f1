"""Versions of a forecast and their states. Field names are the keys of day.json."""

from datetime import UTC, date, datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, computed_field

from forecast.domain import QuarantineOutline

MIN_TIMESTAMP = datetime.min.replace(tzinfo=UTC)
"""Represents an unknown time, which sorts before every other."""

type VersionState = Literal["held", "released", "withdrawn"]
type VersionKey = tuple[datetime, datetime]


class VersionMetadata(BaseModel):
    """The fields of a version that a destination's public ledger also stores."""

    as_of: AwareDatetime
    """The moment up to which it used evidence. A correction has the same value as its original."""
    made: datetime
    state: VersionState
    released: datetime | None = None
    changed: datetime
    """When `state` was last set."""
    backfilled: bool = False
    doubted: list[str] = []
    """The hashes of the deliveries whose anomalies held it."""
    jumped: bool = False
    """True if it was held for a jump that no anomaly explains, which quarantines its new rows."""
    suspects: QuarantineOutline = QuarantineOutline()
    """The rows that it introduced, if it was withdrawn or held for a jump."""
    hashes: dict[str, str] = {}
    """The hashes of its inputs, if it was withdrawn."""
    geography: str | None = Field(default=None, pattern="^[0-9a-f]+$")
    original_codes: dict[str, str] = {}
    """For each party whose code has changed, the code that it was first archived under."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def day(self) -> date:
        return self.as_of.date()

    @property
    def key(self) -> VersionKey:
        """Identifies and orders versions across workspaces, which number them independently."""
        return self.as_of, self.made


class Version(VersionMetadata):
    """One stored forecast. Its files are immutable, and only its metadata changes."""

    number: int
    """Its directory's name, unique within its day in this workspace."""
    reasons: list[str] = []
    """Why it was held."""
    has_small_delivery: bool = False
    """True if the day has so few interviews that their hash must not be published."""
    unfinished: bool = False
    """True until the rollback that withdrew it has completed."""
    pulled: list[str] = []
    """The stored input files that it read, relative to the workspace."""
    origin: str | None = None
    """The destination that it was restored from, if another workspace made it."""
    partial: bool = False
    """True if `origin` has no snapshot of it. Its figures are known, but it cannot be rendered."""

    @property
    def is_readable(self) -> bool:
        """A destination stores no tables for a held or withdrawn version."""
        return self.origin is None or self.state == "released"

    def get_original_code(self, code: str) -> str:
        return self.original_codes.get(code, code)


class DayRecord(BaseModel):
    """A day's versions in order of their keys, and the outcome of its last run."""

    day: date
    versions: list[Version] = []
    failure: str | None = None
    stale: bool = False
    withdrawn_elsewhere: QuarantineOutline | None = None
    """The quarantined rows, if another workspace withdrew this day and it is not yet re-released."""

    @property
    def released(self) -> list[Version]:
        """Omits partial versions once a later release has overwritten their published files."""
        is_overwritten = any(version.released and not version.partial for version in self.versions)
        return [
            version
            for version in self.versions
            if version.state == "released" and not (version.partial and is_overwritten)
        ]

    @property
    def held(self) -> Version | None:
        """The latest version, if it awaits review."""
        return self.versions[-1] if self.versions and self.versions[-1].state == "held" else None

    @property
    def state(self) -> Literal["withdrawn", "failed", "held", "stale", "done"]:
        latest = self.versions[-1].state if self.versions else None
        if latest == "withdrawn" or (self.withdrawn_elsewhere and latest is None):
            return "withdrawn"
        if self.failure or latest is None:
            return "failed"
        return "held" if latest == "held" else "stale" if self.stale else "done"

    @property
    def reason(self) -> str:
        """The cause of `state`, and the action that resolves it."""
        parts = [self.failure or "", "; ".join(self.held.reasons) if self.held else ""]
        if self.state == "withdrawn" and self.released:
            parts.append(f"Only a correction: version {self.released[-1].number} stands.")
        elif self.state == "withdrawn":
            parts.append("Correct its input and run it again, or release it with publish --date.")
        if self.stale:
            parts.append("Its inputs have changed since: run it again.")
        return " ".join(filter(None, parts))
