"""Decide whose live update a destination shows, and share editors' decisions between workspaces."""

from forecast.publishing.ledger import Ledger, NightEntry
from forecast.storage import MIN_TIMESTAMP, Workspace


def restore_night_decisions(workspace: Workspace, ledger: Ledger) -> None:
    """Store the decisions in `ledger`, if they are later than the workspace's."""
    if remote := ledger.night:
        night = workspace.nights[remote.round_number]
        local_time = night.read_decisions().changed or MIN_TIMESTAMP
        if (remote.decisions.changed or MIN_TIMESTAMP) > local_time:
            night.write_decisions(remote.decisions)


def drop_earlier_night(workspace: Workspace, ledger: Ledger) -> Ledger:
    """Return `ledger` without the night of a round that the workspace's site has superseded."""
    is_earlier = ledger.night and ledger.night.round_number < workspace.round_number
    return ledger.model_copy(update={"night": None}) if is_earlier else ledger


def claim_live_pages(workspace: Workspace, ledger: Ledger, is_rehearsal: bool) -> NightEntry | None:
    """Return the workspace's entry for `ledger`, or None if it must leave the live pages alone.

    An update replaces another workspace's only if it was made later and its `as_of` is no earlier.
    A rehearsal, which only a rehearsal's destination accepts, always replaces the one before it.
    """
    night = workspace.night
    if not (entries := night.list_entries()):
        return None
    release, remote = night.find_release(), ledger.night
    is_foreign = remote and remote.made not in (None, *(entry.made for entry in entries))
    if remote and is_foreign and not is_rehearsal:
        assert remote.made and remote.as_of
        if not release or release.as_of < remote.as_of or release.made < remote.made:
            return None
    return NightEntry(
        made=release.made if release else None,
        as_of=release.as_of if release else None,
        decisions=night.read_decisions(),
        round_number=workspace.round_number,
    )
