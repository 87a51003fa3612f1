"""The reasons to hold a forecast for review. To add one, append a rule to HOLD_RULES."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Forecast, describe_rows
from forecast.models.snapshot import InputSnapshot
from forecast.review.quarantine import store_quarantine_outline
from forecast.storage import Version, VersionKey, Workspace

ROUTINE_HASHES = ("window", "toplines", "method")
"""Inputs that change without an editor's action, or whose rows are quarantined individually."""


@dataclass(frozen=True)
class HoldContext:
    """A new forecast, and what a rule can compare it with."""

    workspace: Workspace
    snapshot: InputSnapshot
    forecast: Forecast
    releases: list[Version]

    @property
    def config(self) -> ElectionConfig:
        return self.snapshot.config

    @property
    def earlier_releases(self) -> list[Version]:
        return [version for version in self.releases if version.as_of < self.forecast.as_of]


@dataclass(frozen=True)
class HoldDecision:
    reasons: list[str]
    """Empty if the forecast can be released."""
    jumped: bool
    """True if a share jumped and no anomaly explains it, which quarantines the new evidence."""


type HoldRule = Callable[[HoldContext], Iterator[str]]
"""Yields each reason as a clause that can follow "because"."""


def check_anomalies(context: HoldContext) -> Iterator[str]:
    """Yield each anomaly that screening found in the snapshot."""
    yield from context.snapshot.screening.anomalies.values()


def check_withdrawn_day(context: HoldContext) -> Iterator[str]:
    """A withdrawn day stays held until the rows that it introduced are replaced."""
    rows, day = context.snapshot.screening.used_rows, context.forecast.day
    for quarantine in context.snapshot.decisions.quarantines:
        if quarantine.withdrawn and quarantine.day == day and not quarantine.are_replaced_in(rows):
            remaining = describe_rows(rows[quarantine.match_rows(rows)])
            yield "an editor withdrew this day" + (remaining and f", and it still has {remaining}")
            return


def check_cutoff(context: HoldContext) -> Iterator[str]:
    """Yield a reason if `publish.cutoff` has passed."""
    if is_past_cutoff(context.config):
        yield "publish.cutoff has passed"


def check_review_setting(context: HoldContext) -> Iterator[str]:
    """Yield a reason if `publish.review` is set."""
    if context.config.publish.review:
        yield "publish.review asks for a review of every release"


def check_future_day(context: HoldContext) -> Iterator[str]:
    """A future day may follow another, as in a fictional election, but not a real one."""
    earlier, today = context.earlier_releases, datetime.now(context.config.timezone).date()
    if earlier and earlier[-1].day <= today < context.forecast.day:
        yield f"{context.forecast.day} is in the future"


def check_withdrawn_inputs(context: HoldContext) -> Iterator[str]:
    """A frame or setting that a withdrawn forecast introduced cannot be excluded, so it holds."""
    if not context.releases:
        return
    workspace, last_decided = context.workspace, max(context.releases, key=lambda v: v.changed)
    released_hashes = workspace.read(last_decided).record.hashes
    new_hashes = context.forecast.record.hashes.items() - released_hashes.items()
    for version in workspace.list_versions():
        if version.state == "withdrawn" and version.changed > last_decided.changed:
            hashes = version.hashes if version.origin else workspace.read(version).record.hashes
            shared_names = {name for name, _ in new_hashes & hashes.items()}
            if names := sorted(shared_names.difference(ROUTINE_HASHES)):
                yield (
                    f"it has the changes to {' and '.join(names).replace('_', ' ')} that came in "
                    f"with the withdrawn forecast of {version.day}"
                )


def check_jumps(context: HoldContext) -> Iterator[str]:
    """Yield a reason for each implausibly large change from the earlier releases."""
    if releases := context.earlier_releases:
        codes = context.snapshot.decisions.original_codes
        yield from _find_jumps(context.config, context.workspace, context.forecast, codes, releases)


HOLD_RULES: list[HoldRule] = [
    check_anomalies,
    check_withdrawn_day,
    check_cutoff,
    check_review_setting,
    check_future_day,
    check_withdrawn_inputs,
    check_jumps,
]


def find_hold_reasons(
    workspace: Workspace, snapshot: InputSnapshot, forecast: Forecast
) -> HoldDecision:
    """Apply every rule of HOLD_RULES to the forecast of `snapshot`, which is about to be stored."""
    context = HoldContext(workspace, snapshot, forecast, workspace.list_releases())
    reasons_by_rule = {rule: list(rule(context)) for rule in HOLD_RULES}
    return HoldDecision(
        [reason for reasons in reasons_by_rule.values() for reason in reasons],
        jumped=bool(reasons_by_rule[check_jumps]) and not snapshot.screening.anomalies,
    )


def is_past_cutoff(config: ElectionConfig) -> bool:
    """A `publish.cutoff` with no offset is in the election's time zone."""
    if (cutoff := config.get_cutoff(datetime.now(config.timezone).date())) is None:
        return False
    return datetime.now(UTC) >= cutoff.replace(tzinfo=cutoff.tzinfo or config.timezone)


def hold_unchecked_jumps(
    config: ElectionConfig, workspace: Workspace, published_keys: Collection[VersionKey]
) -> None:
    """Repeat the jump check for each unpublished release that directly follows restored ones.

    Those were unknown to `find_hold_reasons` if the destination was unreachable at the time.
    """
    restored: list[Version] = []
    for version in workspace.list_releases():
        is_checked = version.origin or version.reasons or version.key in published_keys
        if restored and not is_checked:
            forecast, codes = workspace.read(version), version.original_codes
            if jumps := _find_jumps(config, workspace, forecast, codes, restored):
                workspace.set_state(version, "held", reasons=jumps, jumped=True, released=None)
                store_quarantine_outline(workspace, version)
                continue
        restored = [*restored, version] if version.origin else []


def _find_jumps(
    config: ElectionConfig,
    workspace: Workspace,
    forecast: Forecast,
    original_codes: Mapping[str, str],
    releases: list[Version],
) -> list[str]:
    """Compare with the last of `releases`, unless an editor has since accepted the move in another.

    Shares in different rounds are not comparable.
    """
    if config.get_round(releases[-1].day) != config.get_round(forecast.day):
        return []
    last_decided = max(releases, key=lambda version: version.changed)
    compare_with = partial(_compare_shares, config, workspace, forecast, original_codes)
    jumps = compare_with(releases[-1])
    return jumps if jumps and compare_with(last_decided) else []


def _compare_shares(
    config: ElectionConfig,
    workspace: Workspace,
    forecast: Forecast,
    original_codes: Mapping[str, str],
    release: Version,
) -> list[str]:
    """Parties are matched by their original codes, and reported by those of `forecast`.

    Forecasts with different targets are compared before mean reversion, which depends on the target.
    """
    current_codes = {original_codes.get(code, code): code for code in forecast.parties}
    earlier = workspace.read(release)
    current, released = (each.national.set_index("party")["share"] for each in (forecast, earlier))
    if forecast.record.target != earlier.record.target:
        current = current.sub(_get_mean_reversion(forecast), fill_value=0)
        released = released.sub(_get_mean_reversion(earlier), fill_value=0)
    released = released.rename(release.get_original_code).rename(current_codes)
    change = current.sub(released.groupby(level=0).sum(), fill_value=0)
    return [
        f"{party} moved {points:+.1f} points since {release.day}"
        for party, points in change[change.abs() > config.publish.largest_jump].items()
    ]


def _get_mean_reversion(forecast: Forecast) -> pd.Series:
    """Return each party's national mean reversion in points; empty without the table `moves`."""
    if (moves := forecast.tables.moves) is None:
        return pd.Series(dtype=float)
    return moves[moves["area"] == ""].set_index("party")["mean_reversion"]
