"""The directories of bundled resources, the user's cache and temporary files."""

import os
from contextvars import ContextVar
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE_DIRECTORY = Path(__file__).parents[1]

scratch_directory: ContextVar[Path | None] = ContextVar("scratch_directory", default=None)
"""The locked workspace's directory for temporary files. None selects the system default."""


def get_bundled_directory(name: str) -> Path:
    """Locate `stan`, `templates` or `site`, in an installed wheel or in a source checkout."""
    installed = PACKAGE_DIRECTORY / "bundled"
    return (installed if installed.is_dir() else PACKAGE_DIRECTORY.parent) / name


def get_user_cache_directory() -> Path:
    """Return the cache that all workspaces share, creating it if necessary.

    It holds CmdStan and compiled programs. `FORECAST_CACHE` overrides its location.
    """
    directory = Path(os.environ.get("FORECAST_CACHE") or user_cache_path("election-forecast"))
    directory.mkdir(parents=True, exist_ok=True)
    return directory.resolve()
