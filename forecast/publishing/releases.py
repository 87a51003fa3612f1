"""Publish the site, release a held forecast, withdraw a release, and report what is live."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from tempfile import TemporaryDirectory

from forecast.config import ElectionConfig
from forecast.domain import describe_rows
from forecast.errors import InputError, PublishError
from forecast.publishing.digest_cache import compute_md5
from forecast.publishing.ledger import (
    EditionMarker,
    Ledger,
    apply_remote_decisions,
    hold_uninformed_releases,
    read_ledger,
    restore_result,
    restore_versions,
)
from forecast.publishing.night_ledger import drop_earlier_night, restore_night_decisions
from forecast.publishing.stores import open_store
from forecast.publishing.sync import SiteChanges, read_manifest, require_latest_release, sync_site
from forecast.rendering.manifest import SiteManifest
from forecast.rendering.site_builder import render_site, require_renderable
from forecast.rendering.urls import FRONT_PAGE, RESULT_PAGE
from forecast.review.hold_rules import hold_unchecked_jumps, is_past_cutoff
from forecast.review.quarantine import read_decisions, store_quarantine_outline
from forecast.review.result_review import is_result_due, is_vote_over, update_result
from forecast.storage import MIN_TIMESTAMP, Version, Workspace


def merge_remote_ledger(
    config: ElectionConfig, workspace: Workspace, destination: str | None = None
) -> Ledger:
    """Record in `workspace` the versions, decisions and result that a destination has.

    `destination` defaults to `publish.to`. Raises InputError if it belongs to another election.
    """
    if (destination := destination or config.publish.to) is None:
        return Ledger()
    ledger, _ = read_ledger(store := open_store(destination))
    if ledger.election:
        ledger.election.require_match(config, destination)
    with workspace.lock_for_edit():
        hold_uninformed_releases(workspace, ledger)
        restore_versions(workspace, ledger, store)
        apply_remote_decisions(workspace, ledger)
        hold_unchecked_jumps(config, workspace, {entry.key for entry in ledger.entries})
        workspace.update_round(config)
        if not config.is_rehearsal:  # each one starts with no decisions
            restore_night_decisions(workspace, ledger)
        if is_result_due(config):
            restore_result(workspace, store)
    return drop_earlier_night(workspace, ledger)


def read_restored_manifest(workspace: Workspace, destination: str | None) -> SiteManifest | None:
    """Read which parts of restored versions `destination` has, so that rendering can skip them."""
    has_restored = any(version.origin for version in workspace.list_versions())
    return read_manifest(open_store(destination)) if destination and has_restored else None


def publish_site(config: ElectionConfig, workspace: Workspace, destination: str) -> SiteChanges:
    """Upload the rendered site. It is rendered again if the destination has new decisions."""
    with workspace.lock_for_edit():
        rendered_state = workspace.list_records(), workspace.read_result()
        merge_remote_ledger(config, workspace, destination)
        is_outdated = (workspace.list_records(), workspace.read_result()) != rendered_state
        if is_outdated and workspace.has_complete_release():
            render_site(config, workspace, None, read_restored_manifest(workspace, destination))
        return sync_site(config, workspace, open_store(destination))


def release_and_publish(
    config: ElectionConfig,
    workspace: Workspace,
    day: date | None,
    destination: str | None,
    dry_run: bool,
    release_result: bool = False,
) -> SiteChanges:
    """Render and upload the site, after releasing `day`, and with `release_result` a held result.

    After `publish.cutoff`, it only publishes, corrects or removes the result of a finished vote,
    or publishes election night.
    """
    destination, is_closed = destination or config.publish.to, is_past_cutoff(config)
    is_live = workspace.night.find_release() is not None
    if is_closed and (day or not (is_live or is_vote_over(config))):
        raise _create_cutoff_error(config)
    with open_for_edit(workspace, dry_run) as workspace:
        merge_remote_ledger(config, workspace, destination)
        decisions, notes = [], []
        if day and (version := _release_day(config, workspace, day)):
            decisions.append(f"{day} released")
            notes += [f"It had been held because {reason}." for reason in version.reasons]
        if (versions := workspace.list_versions()) and versions[-1].state == "held":
            notes.append(f"{versions[-1].day}: held. {describe_hold(versions[-1])}")
        if not (workspace.list_releases() or is_live):
            raise InputError(
                " ".join([f"{workspace.directory}: no forecast is released yet.", *notes])
            )
        if hold := update_result(config, workspace, release_result).hold:
            notes.append(hold)
        if is_closed and not (is_live or _has_result(workspace, destination)):
            raise _create_cutoff_error(config)
        changes = render_and_sync(config, workspace, destination, dry_run)
        return replace(changes, decisions=decisions, notes=notes + changes.notes)


def withdraw_release(
    config: ElectionConfig,
    workspace: Workspace,
    day: date | None,
    destination: str | None,
    dry_run: bool,
) -> SiteChanges:
    """Withdraw the release of `day`, by default the latest, or complete an unfinished withdrawal."""
    destination = destination or config.publish.to
    with open_for_edit(workspace, dry_run) as workspace:
        local_releases = workspace.list_releases()
        ledger = merge_remote_ledger(config, workspace, destination)
        if ledger.live_update_made and not day:
            raise InputError(
                f"{destination} shows election night from another workspace. Run `forecast "
                "rollback` in that one, or give --date to withdraw a daily forecast."
            )
        require_latest_release(workspace, ledger)
        version = _select_withdrawal(workspace, ledger, local_releases, day, destination)
        if version in workspace.read_record(version.day).released:
            _withdraw_version(workspace, version)
        store_quarantine_outline(workspace, version)
        changes = render_and_sync(config, workspace, destination, dry_run)
        workspace.update_version(version, unfinished=False)
        remaining = workspace.read_record(version.day).released[-1:]
        notes = [f"Version {each.number} of that day stands." for each in remaining]
        last = max(workspace.list_releases(), key=lambda each: each.changed)
        if not day and last.day < version.day and last.changed > version.changed:
            notes.append(f"{last.day} was released more recently. To withdraw that, give --date.")
        return replace(changes, decisions=[f"{version.day} withdrawn"], notes=notes)


def describe_hold(version: Version) -> str:
    """State why `version` is held, and how to release it."""
    return (
        f"Not published, because {'; '.join(version.reasons)}. See it with `forecast preview`, "
        f"and release it with `forecast publish --date {version.day}`."
    )


def describe_live_site(config: ElectionConfig, workspace: Workspace) -> str:
    """State the latest release, and what is live according to the destination's front page."""
    releases, destination = workspace.list_releases(), config.publish.to
    status = f"Released: {releases[-1].day}." if releases else "Nothing is released."
    if unfinished := _find_unfinished_withdrawal(workspace):
        status += f" The rollback of {unfinished.day} was interrupted: run it again."
    front_page = workspace.public / FRONT_PAGE
    if releases and not front_page.exists():
        status += " The site is not built: run `forecast render`."
    if destination is None:
        return f"{status} publish.to is not set, so the site is only in {workspace.public}."
    store, is_live = open_store(destination), f"is live at {destination}"
    if read_ledger(store)[0].live_update_made:
        return f"{status} An election-night update {is_live}."
    metadata = store.read_metadata(FRONT_PAGE)
    if metadata is None or metadata.edition is None:
        return f"{status} No forecast {is_live}."
    marker = EditionMarker.parse(metadata.edition)
    if marker.made == MIN_TIMESTAMP:  # it identifies no version
        is_same = front_page.exists() and metadata.digest == compute_md5(front_page.read_bytes())
        return f"{status} {'It' if is_same and not unfinished else 'Another edition'} {is_live}."
    if releases and marker.identifies_version(releases[-1]):
        return f"{status} It {is_live}."
    live = next(filter(marker.identifies_version, workspace.list_versions()), None)
    if live is None:
        return f"{status} Another workspace's forecast {is_live}: one of {marker.day}."
    kind = "A withdrawn" if live.state == "withdrawn" else "An earlier"
    return f"{status} {kind} forecast {is_live}: one of {marker.day}. Run `forecast publish`."


def _create_cutoff_error(config: ElectionConfig) -> PublishError:
    cutoff = config.get_cutoff(datetime.now(config.timezone).date())
    return PublishError(
        f"publish.cutoff ({cutoff}) has passed, so nothing is published, "
        "except tables.results once polling day is over."
    )


def _has_result(workspace: Workspace, destination: str | None) -> bool:
    is_published = destination and open_store(destination).read_metadata(RESULT_PAGE)
    return bool(is_published or workspace.read_result())


def _release_day(config: ElectionConfig, workspace: Workspace, day: date) -> Version | None:
    """Release the latest version of `day` and return it, or return None if it is released already."""
    if not (record := workspace.read_record(day)).versions:
        raise InputError(f"{workspace.directory}: there is no forecast for {day}.")
    if (version := record.versions[-1]).state == "released" and not record.withdrawn_elsewhere:
        return None
    workspace.read(version)  # raises if only another workspace has the forecast
    if (rows := workspace.read_rows(version)) is not None:
        excluded = rows[read_decisions(config, workspace).find_excluded_rows(rows, day)]
        if len(excluded):
            raise InputError(
                f"The forecast of {day} uses {describe_rows(excluded)}, which another day's hold "
                f"or withdrawal has set aside. Release that day first, or run {day} again."
            )
    workspace.set_state(version, "released", unfinished=False)
    workspace.update_record(day, withdrawn_elsewhere=None)
    return version


def _select_withdrawal(
    workspace: Workspace,
    ledger: Ledger,
    local_releases: list[Version],
    day: date | None,
    destination: str | None,
) -> Version:
    """Prefer a withdrawal that is not yet complete, so that a retry withdraws no second release.

    `local_releases` are the workspace's releases from before `ledger` was merged.
    """
    live_keys = {each.key for each in [*ledger.released, *local_releases[-1:]]}
    metadata = open_store(destination).read_metadata(FRONT_PAGE) if destination else None
    marker = EditionMarker.parse(metadata.edition) if metadata and metadata.edition else None
    unfinished = _find_unfinished_withdrawal(workspace)
    for version in reversed(workspace.list_versions()):
        is_live = version.key in live_keys or (marker and marker.identifies_version(version))
        is_incomplete = version.state == "withdrawn" and (is_live or version == unfinished)
        if is_incomplete and day in (None, version.day):
            return version
    if day and (record := workspace.read_record(day)).state == "withdrawn" and record.versions:
        return record.versions[-1]
    return workspace.get_release(day)


def _withdraw_version(workspace: Workspace, version: Version) -> None:
    remaining = [v for record in workspace.list_records() for v in record.released if v != version]
    if not remaining:
        raise InputError(
            f"{workspace.directory}: there is no earlier release to go back to. To replace this "
            "one, correct its input and run the day again."
        )
    require_renderable(remaining[-1])
    workspace.set_state(
        version, "withdrawn", unfinished=True, hashes=workspace.read(version).record.hashes
    )


def _find_unfinished_withdrawal(workspace: Workspace) -> Version | None:
    """Return the version of an interrupted rollback, unless there has been a later decision."""
    decided = [version for version in workspace.list_versions() if version.state != "held"]
    last = max(decided, key=lambda version: version.changed, default=None)
    return last if last and last.unfinished else None


def render_and_sync(
    config: ElectionConfig, workspace: Workspace, destination: str | None, dry_run: bool
) -> SiteChanges:
    """Render the whole site, and upload what differs at `destination`, if there is one."""
    render_site(config, workspace, None, read_restored_manifest(workspace, destination))
    if destination is None:
        return SiteChanges()
    return sync_site(config, workspace, open_store(destination), dry_run)


@contextmanager
def open_for_edit(workspace: Workspace, dry_run: bool) -> Iterator[Workspace]:
    """Yield the locked workspace, or for a dry run a temporary copy of it.

    Hard links suffice for the copy, because files are replaced and never modified in place.
    """
    with workspace.lock_for_edit():
        if not dry_run:
            yield workspace
            return
        with TemporaryDirectory(prefix=".dry-run-", dir=workspace.directory) as directory:
            copy = Workspace(directory)
            with copy.lock_for_edit():
                for name in ("archive", "pulls", "public", "cache"):
                    if (original := workspace.directory / name).exists():
                        shutil.copytree(original, copy.directory / name, copy_function=os.link)
                yield copy
