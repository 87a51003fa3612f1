"""Progress bars on standard error, and step timings."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def show_progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar, which is shown only on a terminal and in the main thread."""
    with Progress(
        TextColumn(label, markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal or current_thread() is not main_thread(),
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)


@contextmanager
def record_duration(name: str, timings: dict[str, float]) -> Iterator[None]:
    """Add the block's wall time, in seconds, to `timings[name]`."""
    start = time.perf_counter()
    yield
    timings[name] = round(timings.get(name, 0) + time.perf_counter() - start, 3)
