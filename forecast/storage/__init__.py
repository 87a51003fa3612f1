"""The workspace: stored versions of forecasts, their states, and the files that they read."""

lazy from forecast.storage.draw_cache import DrawCache
lazy from forecast.storage.election_identity import ElectionIdentity
lazy from forecast.storage.final_forecast import FINAL_PERIOD_DAYS, FinalForecast
lazy from forecast.storage.migrations import (
    FORMAT_1_METHOD_HASHES,
    get_run_key,
    infer_ledger,
    predates_result_review,
    upgrade_edition_marker,
    upgrade_ledger,
)
lazy from forecast.storage.night_archive import FeedHealth, NightArchive, UpdateEntry
lazy from forecast.storage.party_codes import LABEL_MATCHERS, match_codes
lazy from forecast.storage.pull_store import PullStore
lazy from forecast.storage.row_summary import MIN_HASHED_ROWS, find_shared_dates, summarize_rows
lazy from forecast.storage.version_snapshot import (
    STATE_DIRECTORY,
    get_geography_key,
    get_snapshot_key,
    pack_snapshot,
)
lazy from forecast.storage.versions import (
    MIN_TIMESTAMP,
    DayRecord,
    Version,
    VersionKey,
    VersionMetadata,
)
lazy from forecast.storage.workspace import Workspace

__all__ = [
    "FINAL_PERIOD_DAYS",
    "FORMAT_1_METHOD_HASHES",
    "LABEL_MATCHERS",
    "MIN_HASHED_ROWS",
    "MIN_TIMESTAMP",
    "STATE_DIRECTORY",
    "DayRecord",
    "DrawCache",
    "ElectionIdentity",
    "FeedHealth",
    "FinalForecast",
    "NightArchive",
    "PullStore",
    "UpdateEntry",
    "Version",
    "VersionKey",
    "VersionMetadata",
    "Workspace",
    "find_shared_dates",
    "get_geography_key",
    "get_run_key",
    "get_snapshot_key",
    "infer_ledger",
    "match_codes",
    "pack_snapshot",
    "predates_result_review",
    "summarize_rows",
    "upgrade_edition_marker",
    "upgrade_ledger",
]
