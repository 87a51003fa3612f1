"""Store a forecast as a new version, with the outcome of its review."""

from datetime import timedelta

import pandas as pd

from forecast.domain import Forecast
from forecast.models.snapshot import InputSnapshot
from forecast.review.hold_rules import HoldDecision
from forecast.review.quarantine import store_quarantine_outline
from forecast.storage import MIN_HASHED_ROWS, Version, Workspace


def save_version(
    workspace: Workspace,
    snapshot: InputSnapshot,
    forecast: Forecast,
    hold: HoldDecision,
    geography: str,
) -> Version:
    """Store `forecast` as released, or as held if `hold` has reasons.

    `geography` is the key of its maps. The caller holds both `lock_for_run` and `lock_for_edit`.
    """
    screening = snapshot.screening
    rows = screening.used_rows
    is_days_interview = (rows["kind"] == "interviews") & (
        rows["date"] == pd.Timestamp(forecast.day)
    )
    version = workspace.add_version(
        forecast,
        rows,
        hold.reasons,
        doubted=list(screening.anomalies),
        has_small_delivery=bool(0 < is_days_interview.sum() < MIN_HASHED_ROWS),
        jumped=hold.jumped,
        backfilled=forecast.day < snapshot.config.get_yesterday() - timedelta(days=1),
        pulled=[path.relative_to(workspace.directory).as_posix() for path in snapshot.files.paths],
        geography=geography,
        original_codes=snapshot.decisions.original_codes,
    )
    if version.jumped:
        store_quarantine_outline(workspace, version)
    return version
