"""The options that many commands share."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import forecast

DayOption = Annotated[date | None, Parameter(name="--date")]


@Parameter(name="*")
@dataclass(frozen=True)
class PathOptions:
    data: Path | None = None
    """The base of the election file's relative paths. By default, its own directory."""
    workspace: Path = Path("workspace")
    """The directory for everything that is written."""

    def open_project(self, election: Path) -> forecast.Project:
        """Load the election file `election`, importing the library if necessary."""
        with pause_garbage_collection():
            return forecast.Project(election, self.workspace, self.data)


DEFAULT_PATHS = PathOptions()


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the collector during imports, and then exempt the imported objects from collection."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
