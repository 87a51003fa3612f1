"""An editor's decisions on election night. Each works whether or not `forecast live` is running."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from forecast.config import ElectionConfig
from forecast.domain import CallDecision, Forecast
from forecast.errors import InputError, PublishError, suggest_name
from forecast.live.updates import release_update
from forecast.publishing.releases import merge_remote_ledger, open_for_edit, render_and_sync
from forecast.publishing.sync import SiteChanges
from forecast.rendering.site_builder import render_site
from forecast.review.contest_calls import (
    apportions_seats,
    find_declared_winners,
    list_callable_contests,
)
from forecast.runtime import find_similar_labels, fold_label, normalize_label
from forecast.storage import NightArchive, UpdateEntry, Workspace

MIN_UNWARNED_PROBABILITY = 0.5
MAX_SUGGESTIONS = 5


def set_paused(config: ElectionConfig, workspace: Workspace, is_paused: bool) -> SiteChanges:
    """Hold every new forecast, or stop holding them. The loop then releases the current one."""
    with _lock_night(config, workspace) as night:
        _update_decisions(night, is_paused=is_paused, has_unfinished_rollback=False)
        return _publish_decision(config, workspace, "paused" if is_paused else "resumed")


def release_latest(config: ElectionConfig, workspace: Workspace) -> SiteChanges:
    """Publish the latest forecast, whether it is held or withdrawn."""
    with _lock_night(config, workspace) as night:
        entry = _require_entry(workspace, night.find_latest_forecast())
        _update_decisions(night, has_unfinished_rollback=False)
        release_update(config, night, entry)
        return _publish_decision(config, workspace, f"update {entry.forecast_number} released")


def render_latest(config: ElectionConfig, workspace: Workspace, directory: Path) -> None:
    """Write to `directory` the site that `release_latest` would publish."""
    with open_for_edit(workspace, dry_run=True) as copy:
        release_update(config, copy.night, _require_entry(copy, copy.night.find_latest_forecast()))
        shutil.copytree(render_site(config, copy), directory, dirs_exist_ok=True)


def project_winner(
    config: ElectionConfig, workspace: Workspace, contest: str, party: str
) -> SiteChanges:
    """Project `party` to win `contest`. Each is a code or a name."""
    with _lock_night(config, workspace) as night:
        forecast = _read_current_forecast(workspace)
        code = _find_open_contest(forecast, contest)
        party = _find_eligible_party(config, forecast, code, party)
        _set_call(night, code, CallDecision(party=party, time=datetime.now(UTC)))
        probability = _get_win_probability(forecast, code, party)
        decision = f"{code} projected for {party}, whose win probability is {probability:.1%}"
        changes = _publish_decision(config, workspace, decision)
    if probability >= MIN_UNWARNED_PROBABILITY:
        return changes
    warning = (
        f"Warning: the model expects {party} to lose {code}. "
        "To cancel the projection, run `forecast live retract` with --automatic."
    )
    return replace(changes, notes=[warning, *changes.notes])


def retract_projection(
    config: ElectionConfig, workspace: Workspace, contest: str, automatic: bool
) -> SiteChanges:
    """Keep `contest` open until it is declared, or with `automatic` leave it to the model again."""
    with _lock_night(config, workspace) as night:
        code = _find_open_contest(_read_current_forecast(workspace), contest)
        retraction = CallDecision(party=None, time=datetime.now(UTC))
        _set_call(night, code, None if automatic else retraction)
        outcome = "left to the model" if automatic else "retracted"
        return _publish_decision(config, workspace, f"{code} {outcome}")


def decide_report(
    config: ElectionConfig, workspace: Workspace, label: str, is_accepted: bool
) -> None:
    """Accept or reject the report with the id `label`. The loop's next update applies the decision.

    To reject, `label` may instead be an area, and then means the reports that it is counted from.
    """
    with _lock_night(config, workspace) as night:
        reports, health = night.read_decisions().reports, night.read_health()
        if label in reports or any(anomaly.id == label for anomaly in health.anomalies):
            ids = [label]
        elif is_accepted:
            raise InputError(f"No anomaly has the id {label!r}. `forecast status` lists them.")
        else:
            contests = _read_current_forecast(workspace).tables.contests
            names = dict(zip(contests["area"], contests["name"], strict=True))
            reporting = {code: names.get(code, code) for code in health.accepted_ids}
            ids = health.accepted_ids[_match_label(label, reporting, "report's id or area")]
        _update_decisions(night, reports=reports | dict.fromkeys(ids, is_accepted))


def can_withdraw(workspace: Workspace) -> bool:
    """Whether a rollback concerns election night, and not the daily forecast."""
    night = workspace.night
    return bool(night.find_release()) or night.read_decisions().has_unfinished_rollback


def withdraw_updates(
    config: ElectionConfig,
    workspace: Workspace,
    first_number: int | None,
    destination: str | None,
    dry_run: bool,
) -> SiteChanges:
    """Pause the night, and withdraw the released forecast, or each one from update `first_number`.

    Without `first_number`, a rollback that was interrupted is completed, and withdraws no more.
    """
    publish = config.publish.model_copy(update={"to": destination or config.publish.to})
    config = config.model_copy(update={"publish": publish})
    with open_for_edit(workspace, dry_run) as workspace, _lock_night(config, workspace) as night:
        is_retry = night.read_decisions().has_unfinished_rollback and first_number is None
        numbers = [] if is_retry else _select_withdrawals(workspace, first_number)
        _update_decisions(night, is_paused=True)  # first, in case the command is interrupted
        night.set_state(numbers, "withdrawn")
        _update_decisions(night, has_unfinished_rollback=True)
        _refresh_calls(config, night)
        changes = render_and_sync(config, workspace, config.publish.to, dry_run)
        _update_decisions(night, has_unfinished_rollback=False)
    decision = f"updates from {numbers[0]} withdrawn" if numbers else "rollback completed"
    note = "The night is paused. When the data is right, run `forecast live resume`."
    return replace(changes, decisions=[decision], notes=[*changes.notes, note])


def _select_withdrawals(workspace: Workspace, first_number: int | None) -> list[int]:
    """Also select the preceding releases whose tables are no longer stored."""
    night = workspace.night
    entries = night.list_entries()
    if first_number is None:
        first_number = _require_entry(workspace, night.find_release()).number
    if not 1 <= first_number <= len(entries):
        raise InputError(f"There is no update {first_number}. The latest is {len(entries)}.")
    first_forecast = entries[first_number - 1].forecast_number
    releases = [entry for entry in entries if entry.state == "released"]
    remaining = [
        e for e in releases if e.forecast_number < first_forecast and night.has_forecast(e)
    ]
    if not (remaining or workspace.has_complete_release()):
        raise InputError(
            f"{workspace.directory}: there is no earlier update or daily forecast to go back to. "
            "Correct the feed, or stop further updates with `forecast live pause`."
        )
    last_forecast = remaining[-1].forecast_number if remaining else 0
    return [entry.number for entry in releases if entry.forecast_number > last_forecast]


@contextmanager
def _lock_night(config: ElectionConfig, workspace: Workspace) -> Iterator[NightArchive]:
    """A decision is recorded even if the destination is unreachable, and published later."""
    with workspace.lock_for_edit():
        with suppress(PublishError):
            ledger = merge_remote_ledger(config, workspace)
            if ledger.live_update_made and not workspace.night.list_entries():
                raise InputError(
                    f"{config.publish.to} shows election night from another workspace than "
                    f"{workspace.directory}. Give that one with --workspace."
                )
        yield workspace.night


def _update_decisions(night: NightArchive, **changes: Any) -> None:
    changes["changed"] = datetime.now(UTC)
    night.write_decisions(night.read_decisions().model_copy(update=changes))


def _set_call(night: NightArchive, code: str, decision: CallDecision | None) -> None:
    calls = night.read_decisions().calls | {code: decision}
    _update_decisions(night, calls={key: each for key, each in calls.items() if each})


def _publish_decision(config: ElectionConfig, workspace: Workspace, decision: str) -> SiteChanges:
    """A running loop publishes the decision itself, as it need not compare the whole site."""
    if not _refresh_calls(config, workspace.night):
        return SiteChanges(decisions=[decision])
    if workspace.is_night_running():
        return SiteChanges(decisions=[decision], notes=["`forecast live` is publishing it."])
    changes = render_and_sync(config, workspace, config.publish.to, dry_run=False)
    return replace(changes, decisions=[decision])


def _refresh_calls(config: ElectionConfig, night: NightArchive) -> UpdateEntry | None:
    """Apply the current decisions to the release, if there is one, and return it."""
    release = night.find_release()
    return release_update(config, night, release) if release else None


def _require_entry(workspace: Workspace, entry: UpdateEntry | None) -> UpdateEntry:
    if entry is None:
        raise InputError(f"{workspace.directory}: there is no live update. Run `forecast live`.")
    return entry


def _read_current_forecast(workspace: Workspace) -> Forecast:
    night = workspace.night
    entry = _require_entry(workspace, night.find_release() or night.find_latest_forecast())
    return night.read_forecast(entry)


def _find_open_contest(forecast: Forecast, label: str) -> str:
    if apportions_seats(forecast):
        raise InputError(f"{label!r} cannot be projected, as no contest has a single winner.")
    contests = forecast.tables.contests
    contests = contests[contests["area"].isin(list_callable_contests(forecast))]
    code = _match_label(
        label, dict(zip(contests["area"], contests["name"], strict=True)), "contest"
    )
    if winner := find_declared_winners(forecast).get(code):
        raise InputError(f"{code} is declared for {winner}, and only the feed can change that.")
    return code


def _find_eligible_party(config: ElectionConfig, forecast: Forecast, code: str, label: str) -> str:
    party = _match_label(label, {key: each.name for key, each in config.parties.items()}, "party")
    candidates = forecast.tables.candidates
    if not candidates["can_win"][
        (candidates["area"] == code) & (candidates["party"] == party)
    ].any():
        raise InputError(f"{party} has no candidate who can win {code}.")
    return party


def _get_win_probability(forecast: Forecast, code: str, party: str) -> float:
    areas = forecast.areas
    return float(
        areas["win_probability"][(areas["area"] == code) & (areas["party"] == party)].sum()
    )


def _match_label(label: str, names: dict[str, str], kind: str) -> str:
    """Return the key of `names` that is `label`, or whose key or value alone matches it."""
    key = normalize_label(label)
    matches = [c for c, name in names.items() if key in map(normalize_label, (c, str(name)))]
    matches = matches or [c for c in names if fold_label(str(names[c])) == fold_label(label)]
    if label in names or len(matches) == 1:
        return label if label in names else matches[0]
    if matches:
        raise InputError(f"{label!r} is ambiguous. Give one of the codes {', '.join(matches)}.")
    labels = [*map(str, names.values()), *names]
    similar = " or ".join(map(repr, find_similar_labels(label, labels)[:MAX_SUGGESTIONS]))
    suggestion = f"Did you mean {similar}?" if similar else suggest_name(label, labels)
    raise InputError(f"{label!r} is not a {kind}. {suggestion}")
