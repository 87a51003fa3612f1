"""Infrastructure that is independent of elections: concurrency, timeouts, files, hashing and S3."""

lazy from forecast.runtime.atomic_files import annotate_write_errors, write_atomically
lazy from forecast.runtime.database import connect_database, open_cursor, write_database
lazy from forecast.runtime.dates import list_day_range, list_window_days
lazy from forecast.runtime.executor import DayQueue, Executor
lazy from forecast.runtime.grouping import build_membership_matrix, group_rows, hash_rows
lazy from forecast.runtime.hashing import compute_hash
lazy from forecast.runtime.label_similarity import (
    MIN_SIMILARITY,
    compute_similarity,
    find_near_misses,
    find_similar_labels,
    strip_label,
)
lazy from forecast.runtime.labels import (
    MISSING_LABELS,
    build_band_matcher,
    fold_label,
    normalize_label,
    parse_band_limits,
)
lazy from forecast.runtime.memory import release_memory
lazy from forecast.runtime.paths import (
    PACKAGE_DIRECTORY,
    get_bundled_directory,
    get_user_cache_directory,
    scratch_directory,
)
lazy from forecast.runtime.processes import map_in_processes
lazy from forecast.runtime.progress import console, record_duration, show_progress
lazy from forecast.runtime.s3 import MAX_CONNECTIONS
lazy from forecast.runtime.threads import (
    Pool,
    cancellation_event,
    get_core_count,
    map_in_threads,
    prefetch_items,
)
lazy from forecast.runtime.timeouts import Deadline, call_with_timeout

__all__ = [
    "MAX_CONNECTIONS",
    "MIN_SIMILARITY",
    "MISSING_LABELS",
    "PACKAGE_DIRECTORY",
    "DayQueue",
    "Deadline",
    "Executor",
    "Pool",
    "annotate_write_errors",
    "build_band_matcher",
    "build_membership_matrix",
    "call_with_timeout",
    "cancellation_event",
    "compute_hash",
    "compute_similarity",
    "connect_database",
    "console",
    "find_near_misses",
    "find_similar_labels",
    "fold_label",
    "get_bundled_directory",
    "get_core_count",
    "get_user_cache_directory",
    "group_rows",
    "hash_rows",
    "list_day_range",
    "list_window_days",
    "map_in_processes",
    "map_in_threads",
    "normalize_label",
    "open_cursor",
    "parse_band_limits",
    "prefetch_items",
    "record_duration",
    "release_memory",
    "scratch_directory",
    "show_progress",
    "strip_label",
    "write_atomically",
    "write_database",
]
