"""Resolve a source's path, which may be a file, a directory, a glob or a `{date}` template."""

import glob
import re
from contextlib import suppress
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from forecast.ingest.formats.table_file import TABLE_SUFFIXES
from forecast.runtime import compute_hash, list_window_days

DATE_PLACEHOLDER = "{date}"
MAX_FILE_SPAN_DAYS = 31
"""How long after the date in its name a file's interviews may continue."""
DATE_DIRECTORY = re.compile(r"(?:\w+=)?(\d[\d-]*)")


def parse_filename_date(path: Path) -> date | None:
    """Return the last ISO date in the file's name, or None."""
    with suppress(ValueError, IndexError):
        return date.fromisoformat(re.findall(r"\d{4}-\d\d-\d\d", path.name)[-1])
    return None


def is_delivered_by(name: str, day: date) -> bool:
    """Return False for a hidden file, a lock file, or a file whose name is dated after `day`."""
    return not name.startswith((".", "~$")) and (parse_filename_date(Path(name)) or day) <= day


def may_cover_window(name: str, day: date, days: int) -> bool:
    """Return whether the file `name` may hold interviews from the `days` days up to `day`."""
    age = day - (parse_filename_date(Path(name)) or day)
    return is_delivered_by(name, day) and age.days < days + MAX_FILE_SPAN_DAYS


def flatten_key(key: str) -> str | None:
    """Convert a relative object key to a file name that includes its date. None if not a table.

    Its directories must spell a date, as in `2030-05-01/`, `2030/05/01/` or `day=2030-05-01/`.
    """
    *directories, file = key.split("/")
    date_parts = [match[1] for part in directories if (match := DATE_DIRECTORY.fullmatch(part))]
    name = "-".join([*date_parts, file])
    is_dated = len(date_parts) == len(directories) and parse_filename_date(Path(name))
    is_table = Path(file).suffix.lower() in TABLE_SUFFIXES and not file.startswith((".", "~$", "_"))
    return name if is_table and (is_dated or not directories) else None


def find_window_files(pattern: Path, day: date, days: int) -> list[Path]:
    """Return the sorted local files of `pattern` for the window of `days` days up to `day`."""
    if pattern.is_file():
        return [pattern]
    if DATE_PLACEHOLDER in str(pattern):
        dates = map(str, list_window_days(day, days))
        paths = [Path(str(pattern).replace(DATE_PLACEHOLDER, text)) for text in dates]
    elif pattern.is_dir():
        paths = [
            path
            for path in pattern.iterdir()
            if flatten_key(path.name) and may_cover_window(path.name, day, days)
        ]
    else:
        paths = [Path(name) for name in glob.glob(str(pattern))]  # noqa: PTH207
    return sorted(path for path in paths if path.is_file() and is_delivered_by(path.name, day))


def find_all_files(pattern: Path) -> list[Path]:
    """Return the sorted local files of `pattern`, whatever their dates."""
    wildcard = Path(str(pattern).replace(DATE_PLACEHOLDER, "*"))
    return find_window_files(wildcard, date.max, date.max.toordinal())


def hash_source_content(setting: object) -> str:
    """Hash a part of the election file, with each path replaced by the content of its files."""
    if isinstance(setting, Path):
        is_shapefile = setting.suffix.lower() == ".shp"
        return compute_hash(*find_all_files(setting.with_suffix(".*") if is_shapefile else setting))
    if isinstance(setting, BaseModel | list):
        parts = [value for _, value in setting] if isinstance(setting, BaseModel) else setting
        return compute_hash(*map(hash_source_content, parts))
    return compute_hash(repr(setting))
