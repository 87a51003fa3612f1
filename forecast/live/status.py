"""The state of election night, in words for an editor."""

from collections import Counter
from collections.abc import Iterator

from forecast.config import ElectionConfig
from forecast.errors import PublishError
from forecast.publishing.digest_cache import compute_md5
from forecast.publishing.ledger import read_ledger
from forecast.publishing.stores import open_store
from forecast.rendering.urls import FRONT_PAGE
from forecast.storage import UpdateEntry, Workspace

RECENT_UPDATE_COUNT = 10


def describe_night(config: ElectionConfig, workspace: Workspace) -> list[str]:
    """Describe the loop, the updates, the decisions and the anomalies. Empty if there is no night."""
    night = workspace.night
    entries, decisions, health = night.list_entries(), night.read_decisions(), night.read_health()
    if not (entries or decisions.changed or health.failures):
        return []
    lines = [f"`forecast live` is {'running' if workspace.is_night_running() else 'not running'}."]
    if decisions.has_unfinished_rollback:
        lines.append("A rollback was interrupted: run it again.")
    if decisions.is_paused:
        lines.append("The night is paused until `forecast live resume`.")
    if config.publish.review:
        lines.append("publish.review holds each update until `forecast live release`.")
    lines += [f"The {step} is failing. {error}" for step, error in health.failures.items()]
    lines += [
        f"Update {entry.number}, of {entry.as_of:%F %X %Z}: {entry.state}."
        for entry in entries[-RECENT_UPDATE_COUNT:]
    ]
    if release := night.find_release():
        lines += _describe_release(config, workspace, release)
    lines += [
        f"An editor projected {code} for {decision.party}."
        if decision.party
        else f"An editor retracted {code}."
        for code, decision in decisions.calls.items()
    ]
    lines += [
        f"An editor {'accepted' if is_accepted else 'rejected'} the report {report_id}."
        for report_id, is_accepted in decisions.reports.items()
    ]
    return lines + [f"{a.action.capitalize()} ({a.id}): {a.message}" for a in health.anomalies]


def _describe_release(
    config: ElectionConfig, workspace: Workspace, release: UpdateEntry
) -> Iterator[str]:
    details = workspace.night.read_details(release)
    counts = Counter(call.status for call in details.calls.values())
    yield (
        f"Released: update {release.number}, with {counts['declared']:,} contests declared and "
        f"{counts['projected']:,} projected."
    )
    if details.is_complete:
        yield "The count is complete."
    if details.is_stale:
        yield f"It is marked stale, as its last report is of {details.last_report_time:%F %X %Z}."
    if (destination := config.publish.to) is None:
        yield f"publish.to is not set, so the site is only in {workspace.public}."
        return
    try:
        ledger, _ = read_ledger(store := open_store(destination))
        page, file = store.read_metadata(FRONT_PAGE), workspace.public / FRONT_PAGE
    except PublishError as error:
        yield f"The destination could not be read. {error}"
        return
    has_page = page and file.exists() and page.digest == compute_md5(file.read_bytes())
    is_live = has_page and ledger.live_update_made == release.made
    yield f"It is {'live' if is_live else 'not live'} at {destination}."
