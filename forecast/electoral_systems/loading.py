"""Read an election file, and the files that its electoral system needs."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from forecast.config import ElectionConfig, load_law, read_toml, validate_settings
from forecast.electoral_systems import SYSTEMS
from forecast.electoral_systems.base import SystemInputs, get_definition
from forecast.errors import InputError, suggest_name


def load_election_config(
    file: str | Path, data: str | Path | None = None, evidence_keys: Collection[str] = ()
) -> ElectionConfig:
    """Read `file`, and validate its `[system]` as the definition of the kind that it names.

    Relative paths are resolved against `data`, or else the file's directory. `evidence_keys` are
    further keys to allow in `[tables]`.
    """
    file = Path(file)
    content, directory = read_toml(file), data or file.parent
    system_keys, tables = content.get("system", {}), content.get("tables")
    if not isinstance(system_keys, dict):
        raise InputError(f"{file}: system: it must be a table, as in [system].")
    kind = str(system_keys.get("kind") or _infer_kind(system_keys, tables, Path(directory)))
    if kind not in SYSTEMS:
        raise InputError(
            f"{file}: system.kind: there is no {kind!r}. {suggest_name(kind, SYSTEMS)}"
        )
    system = validate_settings(
        SYSTEMS[kind], system_keys | {"kind": kind}, file, directory, key_prefix="system."
    )
    return validate_settings(
        ElectionConfig, content | {"system": system}, file, directory, evidence_keys=evidence_keys
    )


def load_system_inputs(config: ElectionConfig) -> SystemInputs:
    """Read the law and the table of transfers, if the system uses them.

    Call it before reading other tables: if the law is unreadable, the inferred kind may be wrong,
    and the kind determines how tables are read.
    """
    return get_definition(config).load_inputs(config)


def _infer_kind(system: dict[str, object], tables: object, directory: Path) -> str:
    """An unreadable law is reported later, by `load_system_inputs`, as rendering does not need it."""
    if isinstance(law := system.get("law"), str):
        with suppress(InputError):
            return load_law(
                directory / Path(law).expanduser() if law.endswith(".toml") else law
            ).system
    has_lists = "law" in system or (isinstance(tables, dict) and "lists" in tables)
    return "lists" if has_lists else "plurality"
