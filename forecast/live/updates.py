"""Store a live update with its calls and history. The caller holds `lock_for_edit`."""

from dataclasses import replace
from typing import Any

from forecast.config import ElectionConfig
from forecast.domain import LiveUpdate
from forecast.review.contest_calls import update_calls
from forecast.storage import NightArchive, UpdateEntry
from forecast.storage.night_archive import UpdateDetails
from forecast.storage.versions import VersionState
from forecast.summaries.live_history import build_history_rows


def is_holding_updates(config: ElectionConfig, night: NightArchive) -> bool:
    """Whether a new forecast must wait for an editor."""
    return config.publish.review or night.read_decisions().is_paused


def save_update(
    config: ElectionConfig, night: NightArchive, draft: LiveUpdate, inputs_hash: str
) -> UpdateEntry:
    """Store a new forecast. The number, calls, projections and history of `draft` are ignored."""
    state: VersionState = "held" if is_holding_updates(config, night) else "released"
    return night.add_update(_complete_update(config, night, draft), state, inputs_hash)


def release_update(
    config: ElectionConfig, night: NightArchive, entry: UpdateEntry, **changes: Any
) -> UpdateEntry:
    """Release the forecast of `entry` with the current calls, and with `changes` to other fields.

    It adds an update, unless the result equals the current release.
    """
    stored = night.read_update(entry)
    update = _complete_update(config, night, replace(stored, **changes))
    is_unchanged = UpdateDetails.from_update(update) == UpdateDetails.from_update(stored)
    if is_unchanged and entry == night.find_release():
        return entry
    return night.add_update(update, revises=entry)


def _complete_update(config: ElectionConfig, night: NightArchive, draft: LiveUpdate) -> LiveUpdate:
    """Calls continue from the release, so a held or withdrawn forecast leaves no projection."""
    entries, release = night.list_entries(), night.find_release()
    previous_calls = night.read_details(release).calls if release else {}
    calls = update_calls(draft.forecast, previous_calls, night.read_decisions().calls, config.live)
    published = [entry for entry in entries if entry.state != "held"]
    projections = night.read_details(published[-1]).projections if published else []
    known = {(code, call.party, call.time) for code, call in projections}
    projections += [
        (code, call)
        for code, call in calls.items()
        if call.status == "projected" and (code, call.party, call.time) not in known
    ]
    number = len(entries) + 1
    history = build_history_rows(config, draft.forecast, number)
    return replace(draft, number=number, calls=calls, projections=projections, history=history)
