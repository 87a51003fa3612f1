"""Expected failures, which are reported in one message without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class ForecastError(Exception):
    """The base class of expected failures. The message states the cause."""


class InputError(ForecastError):
    """The election file, a table or an argument is invalid."""


class FitError(ForecastError):
    """The fit failed its diagnostics, so nothing was published."""


class PullError(ForecastError):
    """The poll files could not be downloaded."""


class PublishError(ForecastError):
    """The site could not be published. The live site is still complete."""


class TransientError(ForecastError):
    """A failure that a retry may resolve. Refusals and timeouts are not transient."""


class TransientPullError(PullError, TransientError):
    """A source of poll files was unreachable or overloaded."""


class TransientPublishError(PublishError, TransientError):
    """The site's destination was unreachable or overloaded."""


class WorkspaceBusyError(ForecastError):
    """Another process is writing to the workspace."""


def describe_error(error: Exception) -> str:
    """Return a message that is safe to store and send. An unexpected error's text may quote data."""
    return (
        str(error)
        if isinstance(error, ForecastError | OSError)
        else f"Unexpected {type(error).__name__}."
    )


def suggest_name(unknown_name: str, known_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `known_names`, or else lists up to 12."""
    names = list(known_names)
    names_by_key = {name.casefold(): name for name in names}
    prefixes = [
        name for name in names_by_key if len(name) > 2 and unknown_name.casefold().startswith(name)
    ]
    if matches := get_close_matches(unknown_name.casefold(), names_by_key, n=1) or prefixes:
        return f"Did you mean {names_by_key[matches[0]]!r}?"
    return f"Expected one of: {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."
