"""Atomic file writes, and write errors that name their path."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def annotate_write_errors(path: Path | str) -> Iterator[None]:
    """Set `path` as the filename of an OSError that has none, such as one from `write` or `close`."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = str(path)
        raise


def write_atomically(path: Path, content: bytes, durable: bool = False) -> None:
    """Write a temporary file and rename it to `path`, so that no reader sees a partial file.

    Parent directories are created. With `durable`, the content is synced to disk before the rename.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with annotate_write_errors(path), temporary_path.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
