"""A destination's ledger: its election, and the versions that are released, withdrawn or held.

Every workspace reads it before publishing, and restores what it lacks, so a version and
the decisions on it outlive the workspace that made them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

from pydantic import AwareDatetime, BaseModel

from forecast.domain import ActualResult, NightDecisions, QuarantineOutline
from forecast.publishing.stores import ObjectMetadata, Store
from forecast.rendering.urls import FEED, FRONT_PAGE, RESULT_STATE
from forecast.storage import (
    MIN_TIMESTAMP,
    DayRecord,
    ElectionIdentity,
    Version,
    VersionMetadata,
    Workspace,
    get_run_key,
    get_snapshot_key,
    infer_ledger,
    upgrade_edition_marker,
    upgrade_ledger,
)

LEDGER_KEY = "releases.json"


class LedgerEntry(VersionMetadata):
    """A version without its private fields, which quote a held forecast or name local paths."""

    number: int | None = None
    """None if the destination has no snapshot of it."""

    @classmethod
    def from_version(cls, version: Version) -> Self:
        fields = version.model_dump() | ({"number": None} if version.partial else {})
        if version.has_small_delivery:
            fields["doubted"] = []
        return cls.model_validate(fields)


class NightEntry(BaseModel):
    """The state of election night at a destination."""

    made: AwareDatetime | None
    """Identifies the update on the site. None if every update is withdrawn."""
    as_of: AwareDatetime | None
    decisions: NightDecisions
    round_number: int = 1


class Ledger(BaseModel):
    election: ElectionIdentity | None = None
    edition: int = 0
    """Incremented by every write."""
    entries: list[LedgerEntry] = []
    """The released and withdrawn versions, in order of their keys."""
    holds: list[LedgerEntry] = []
    """The held versions whose evidence other days must exclude. Their tables are not published."""
    night: NightEntry | None = None

    @property
    def live_update_made(self) -> datetime | None:
        """When the live update on the site was made, or None if the site shows none."""
        return self.night.made if self.night else None

    @property
    def released(self) -> list[LedgerEntry]:
        return [entry for entry in self.entries if entry.state == "released"]

    @property
    def withdrawn(self) -> list[LedgerEntry]:
        return [entry for entry in self.entries if entry.state == "withdrawn"]

    def merge_versions(self, versions: list[Version]) -> Self:
        """Return the ledger with a workspace's `versions`. Of two decisions on one, the later wins.

        A local version replaces an earlier release of its `as_of` that only the ledger has.
        """
        local = [
            LedgerEntry.from_version(v)
            for v in versions
            if v.state == "withdrawn" or (v.state == "released" and not v.partial)
        ]
        local_keys, last_made = {e.key for e in local}, {e.as_of: e.made for e in local}
        remote = [
            entry
            for entry in self.entries
            if entry.key in local_keys
            or entry.state == "withdrawn"
            or entry.made >= last_made.get(entry.as_of, MIN_TIMESTAMP)
        ]
        by_key = {entry.key: entry for entry in sorted(remote + local, key=lambda e: e.changed)}
        entries = [by_key[key] for key in sorted(by_key)]
        candidates = [*self.holds, *map(LedgerEntry.from_version, versions), *entries]
        latest = {entry.day: entry for entry in sorted(candidates, key=lambda e: e.key)}
        holds = [e for e in latest.values() if e.state == "held" and (e.jumped or e.doubted)]
        return self.model_copy(update={"entries": entries, "holds": holds})

    def serialize(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


@dataclass(frozen=True)
class EditionMarker:
    """The metadata on a published object: the ledger's edition, and the front page's version."""

    number: int
    day: date
    made: datetime = MIN_TIMESTAMP

    def __str__(self) -> str:
        return f"n{self.number} {self.day} {self.made.isoformat()}"

    @classmethod
    def parse(cls, text: str) -> Self:
        number, day, made = upgrade_edition_marker(text).split()
        return cls(int(number[1:]), date.fromisoformat(day), datetime.fromisoformat(made))

    def identifies_version(self, version: Version) -> bool:
        return (self.day, self.made) == (version.day, version.made)


def read_ledger(store: Store) -> tuple[Ledger, ObjectMetadata | None]:
    """Return the ledger, and the metadata that a conditional write of it must match."""
    if (metadata := store.read_metadata(LEDGER_KEY)) and metadata.edition:
        return Ledger.model_validate(upgrade_ledger(store.read_object(LEDGER_KEY))), metadata
    if all((page := store.read_metadata(key)) and page.edition for key in (FEED, FRONT_PAGE)):
        return Ledger.model_validate(infer_ledger(store.read_object(FEED))), metadata
    return Ledger(), metadata


def hold_uninformed_releases(workspace: Workspace, ledger: Ledger) -> None:
    """Hold each unpublished release that may use the rows of a withdrawal unknown to the workspace.

    Call it before `apply_remote_decisions`, which records every withdrawal.
    """
    versions = {version.key: version for version in workspace.list_versions()}
    for entry in ledger.withdrawn:
        version = versions.get(entry.key)
        if version is None or (version.state != "withdrawn" and version.changed < entry.changed):
            _hold_later_releases(workspace, ledger, entry)


def restore_versions(workspace: Workspace, ledger: Ledger, store: Store) -> None:
    """Record each version in `ledger` that the workspace lacks. Tables are downloaded on first use."""
    known_keys = {version.key for version in workspace.list_versions()}
    missing: dict[date, list[LedgerEntry]] = defaultdict(list)
    for entry in sorted([*ledger.entries, *ledger.holds], key=lambda entry: entry.key):
        if entry.key not in known_keys and entry.made != MIN_TIMESTAMP:
            missing[entry.day].append(entry)
    object_keys = store.list_etags() if missing else {}
    for day, entries in missing.items():
        record = workspace.read_record(day)
        restored = _create_versions(record, entries, store.address, object_keys)
        versions = sorted([*record.versions, *restored], key=lambda version: version.key)
        workspace.update_record(day, versions=versions)


def _create_versions(
    record: DayRecord, entries: list[LedgerEntry], origin: str, object_keys: Collection[str]
) -> Iterator[Version]:
    """Omits superseded entries, and releases whose upload was interrupted before their snapshot."""
    numbers = {version.number for version in record.versions}
    last_made = {version.as_of: version.made for version in record.released}
    for entry in entries:
        is_partial = entry.number is None
        is_superseded = entry.made < last_made.get(entry.as_of, MIN_TIMESTAMP)
        if is_superseded or (is_partial and entry.state != "released"):
            continue
        fields = entry.model_dump()
        if entry.state == "held":
            fields["reasons"] = ["another workspace held it, so run the day again to review it"]
        if is_partial or entry.number in numbers:
            fields["number"] = max(numbers, default=0) + 1
        version = Version(**fields, origin=origin, partial=is_partial)
        required_key = get_run_key(version) if is_partial else get_snapshot_key(version)
        if version.state != "released" or required_key in object_keys:
            numbers.add(version.number)
            yield version


def restore_result(workspace: Workspace, store: Store) -> None:
    """Store the election result that `store` has, if it is newer than the workspace's."""
    if not store.read_metadata(RESULT_STATE):
        return
    remote = ActualResult.model_validate_json(store.read_object(RESULT_STATE))
    local = workspace.read_result()
    if not local or (local.changed or MIN_TIMESTAMP) < (remote.changed or MIN_TIMESTAMP):
        workspace.write_result(remote)


def apply_remote_decisions(workspace: Workspace, ledger: Ledger) -> None:
    """Record the releases and withdrawals in `ledger` that are later than the workspace's own."""
    versions = {version.key: version for version in workspace.list_versions()}
    for entry in ledger.entries:
        if (version := versions.get(entry.key)) and version.changed < entry.changed:
            fields = {"changed": entry.changed, "suspects": entry.suspects, "hashes": entry.hashes}
            workspace.set_state(version, entry.state, **fields)
    releases = ledger.merge_versions(workspace.list_versions()).released
    withdrawals = [entry for entry in ledger.withdrawn if entry.key not in versions]
    for day in {entry.day for entry in withdrawals}:
        last_released = max((e.changed for e in releases if e.day == day), default=MIN_TIMESTAMP)
        outlines = [e.suspects for e in withdrawals if e.day == day and e.changed >= last_released]
        outline = QuarantineOutline.from_outlines(outlines) if outlines else None
        workspace.update_record(day, withdrawn_elsewhere=outline)


def _hold_later_releases(workspace: Workspace, ledger: Ledger, withdrawal: LedgerEntry) -> None:
    day, published_keys = withdrawal.day, {entry.key for entry in ledger.entries}
    is_reversed = any(e.day == day and e.changed > withdrawal.changed for e in ledger.released)
    if workspace.read_record(day).withdrawn_elsewhere or is_reversed:
        return
    reason = f"it was made before this workspace learned that {day} is withdrawn"
    for version in workspace.list_versions():
        is_unpublished = not (version.key in published_keys or version.origin)
        if version.state == "released" and version.as_of >= withdrawal.as_of and is_unpublished:
            workspace.set_state(version, "held", reasons=[reason], released=None)
