"""Raise input problems at once, as a run does, or collect them, as `forecast check` does."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from forecast.errors import InputError

_collected_problems: ContextVar[list[str] | None] = ContextVar("problems", default=None)


def report_problems(problems: list[str]) -> None:
    """Raise `problems` as one InputError, unless the call is inside `collect_problems`."""
    collected = _collected_problems.get()
    if collected is None:
        raise InputError("\n".join(problems))
    collected.extend(problems)


@contextmanager
def collect_problems(problems: list[str]) -> Iterator[None]:
    """Append the block's problems to `problems`, so that readers continue past invalid cells.

    An InputError ends the block and is suppressed. It is recorded only if no problem preceded it,
    because it is otherwise likely to be a consequence of the placeholder values.
    """
    block_problems: list[str] = []
    token = _collected_problems.set(block_problems)
    try:
        yield
    except InputError as error:
        block_problems = block_problems or str(error).splitlines()
    finally:
        _collected_problems.reset(token)
        problems.extend(block_problems)
