"""Keep a rehearsal apart from the real night: its workspace, its destination and its name.

A marker file makes a workspace a rehearsal's. Every command that opens such a workspace gets the
settings of `isolate_config`, so none can publish to the real destination.
"""

import shutil
from datetime import datetime
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from forecast.config import DownloadableSource, ElectionConfig
from forecast.errors import InputError
from forecast.runtime import write_atomically
from forecast.storage import Workspace

DIRECTORY_NAME, MARKER_FILE = "rehearsal", "rehearsal.json"


class RehearsalMarker(BaseModel):
    destination: str | None
    """An absolute path or an S3 URL."""
    feed: DownloadableSource
    """Its path is relative to the rehearsal's workspace."""
    polls_close: datetime | None
    """In place of `live.polls_close`, unless the feed is the election's own."""


def is_rehearsal(workspace: Workspace) -> bool:
    return (workspace.directory / MARKER_FILE).exists()


def isolate_config(config: ElectionConfig, workspace: Workspace) -> ElectionConfig:
    """Return the settings under which `workspace` runs: `config`, unless it is a rehearsal's."""
    if not is_rehearsal(workspace):
        return config
    marker = RehearsalMarker.model_validate_json((workspace.directory / MARKER_FILE).read_bytes())
    _require_apart_from_site(config, workspace, marker.destination)
    feed = marker.feed.replace_path(workspace.directory / marker.feed.path)
    changes = {
        "tables": {"live_results": feed, "results": None},
        "publish": {"to": marker.destination},
        "site": {"address": None},
        "live": {"polls_close": marker.polls_close or config.live.polls_close},
    }
    sections = {key: getattr(config, key).model_copy(update=each) for key, each in changes.items()}
    return config.model_copy(update=sections).label_as_rehearsal()


def reject_other_destination(config: ElectionConfig, destination: str | None) -> None:
    """Raise if a command on a rehearsal names a destination other than the rehearsal's own."""
    if (
        config.is_rehearsal
        and destination
        and resolve_destination(destination) != config.publish.to
    ):
        raise InputError("--to: a rehearsal publishes only to where `forecast rehearse` sent it.")


def get_rehearsal_workspace(workspace: Workspace) -> Workspace:
    return Workspace(workspace.directory / DIRECTORY_NAME)


def open_rehearsal_workspace(
    config: ElectionConfig, workspace: Workspace, destination: str | None
) -> Workspace:
    """Return the workspace for a rehearsal of `workspace`, or raise if it could harm the real night."""
    if is_rehearsal(workspace):
        raise InputError(
            f"{workspace.directory} is a rehearsal. Give the election's own workspace."
        )
    rehearsal = get_rehearsal_workspace(workspace)
    if not is_rehearsal(rehearsal) and any(_list_contents(rehearsal)):
        raise InputError(f"{rehearsal.directory} holds other files. Move them to rehearse.")
    _require_apart_from_site(config, rehearsal, destination)
    reserved = workspace.archive, workspace.public, workspace.cache, rehearsal.directory
    if destination and any(_locations_overlap(destination, str(path)) for path in reserved):
        raise InputError(f"--to {destination} overlaps the workspace {workspace.directory}.")
    return rehearsal


def reset_rehearsal(rehearsal: Workspace, marker: RehearsalMarker, feed_content: bytes) -> None:
    """Replace any earlier rehearsal. The marker is never absent."""
    with rehearsal.lock_for_night(), rehearsal.lock_for_edit():
        content = marker.model_dump_json(indent=2, exclude_defaults=True).encode()
        write_atomically(rehearsal.directory / MARKER_FILE, content, durable=True)
        for path in _list_contents(rehearsal):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        write_atomically(rehearsal.directory / marker.feed.path, feed_content)


def resolve_destination(destination: str | Path) -> str:
    """Make a directory absolute, so that it is the same for a command that runs elsewhere."""
    if "://" not in (text := str(destination)):
        return str(Path(text).expanduser().resolve())
    if not text.startswith("s3://") or not _split_location(text)[1:]:
        raise InputError(f"--to must be a directory or s3://bucket/prefix, got {text!r}.")
    return text


def _list_contents(rehearsal: Workspace) -> list[Path]:
    """The entries of the directory, apart from its marker, format and locks."""
    retained = MARKER_FILE, "workspace.json"
    paths = rehearsal.directory.glob("*")
    return [
        path
        for path in paths
        if path.name not in retained and path.suffix not in (".lock", ".holder")
    ]


def _require_apart_from_site(
    config: ElectionConfig, rehearsal: Workspace, destination: str | None
) -> None:
    for location in filter(None, (destination, str(rehearsal.directory))):
        if config.publish.to and _locations_overlap(location, config.publish.to):
            raise InputError(
                f"A rehearsal cannot use {location}, which overlaps the real destination, "
                f"publish.to = {config.publish.to!r}. Neither may be inside the other."
            )


def _locations_overlap(first: str, second: str) -> bool:
    """Whether two directories or S3 prefixes are the same, or one contains the other."""
    return all(
        a == b for a, b in zip(_split_location(first), _split_location(second), strict=False)
    )


def _split_location(location: str) -> list[str]:
    """Case is ignored, as some file systems ignore it."""
    path = PurePosixPath(location) if "://" in location else Path(location).resolve()
    return [part.casefold() for part in path.parts]
