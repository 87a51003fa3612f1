"""Read and validate TOML files, with errors that name the key."""

import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from forecast.errors import InputError, suggest_name

REMOVED_KEYS = {
    "error.sampling_only": 'Set method = "europe_elects" at the top of the file instead',
    "error.constituency": "Rename it to error.area",
}


def read_toml(file: Path) -> dict[str, Any]:
    """Parse a UTF-8 TOML file, with or without a byte order mark. Raises `InputError` on failure."""
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file}: not valid TOML: {error}.") from None


def validate_settings[Model: BaseModel](
    model: type[Model],
    content: dict[str, Any],
    file: Path,
    data_directory: str | Path = "",
    key_prefix: str = "",
    evidence_keys: Collection[str] = (),
) -> Model:
    """Validate `content`, which was read from `file`. An `InputError` lists every invalid key.

    Relative paths are resolved against `data_directory`. `key_prefix` locates `content` within the
    file, as in "system.". `evidence_keys` are further keys to allow in `[tables]`.
    """
    try:
        return model.model_validate(
            content, context={"data": data_directory, "evidence_keys": evidence_keys}
        )
    except ValidationError as error:
        problems = (
            f"{file}: {_format_validation_error(problem, model, key_prefix)}"
            for problem in error.errors()
        )
        raise InputError("\n".join(problems)) from None


def _format_validation_error(problem: ErrorDetails, model: type[BaseModel], key_prefix: str) -> str:
    steps = (str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    key = (key_prefix + ".".join(steps)).removesuffix(".")
    match problem["type"]:
        case "missing":
            return f"{key}: this key is required."
        case "extra_forbidden" if key in REMOVED_KEYS:
            return f"{key}: this key has been removed. {REMOVED_KEYS[key]}."
        case "extra_forbidden":
            known = sorted(set(_iterate_allowed_keys(model, list(problem["loc"][:-1]))))
            return f"{key}: unknown key. {suggest_name(str(problem['loc'][-1]), known)}"
        case "string_pattern_mismatch" if key.endswith("colour"):
            return f"{key}: {problem['input']!r} is not a colour such as '#0087dc'."
        case "value_error":
            cause = problem["msg"].removeprefix("Value error, ")
            return f"{key}: {cause}." if key else f"{cause}."
    actual = "" if isinstance(problem["input"], dict | list) else f", not {problem['input']!r}"
    return f"{key}: {problem['msg']}{actual}."


def _iterate_allowed_keys(annotation: Any, path: list[str | int]) -> Iterator[str]:
    """The keys allowed at `path`. Elements of `path` that are not field names index a list or dict."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        for inner in get_args(annotation):
            yield from _iterate_allowed_keys(inner, path)
    elif indices := [index for index, key in enumerate(path) if key in annotation.model_fields]:
        yield from _iterate_allowed_keys(
            annotation.model_fields[str(path[indices[0]])].annotation, path[indices[0] + 1 :]
        )
    else:
        yield from (
            field.alias or name
            for name, field in annotation.model_fields.items()
            if not field.exclude
        )
