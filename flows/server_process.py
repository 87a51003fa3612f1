"""The child process of flows.server. Arguments: a socket's file descriptor, and an optional home."""

import asyncio
import gc
import os
import shutil
import socket
import sqlite3
import sys
import tempfile
import threading
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from forecast.runtime import get_user_cache_directory, write_atomically


def main(descriptor: str, persistent_home: str | None = None) -> None:
    """Serve on the inherited socket, with a temporary database unless there is a `persistent_home`."""
    listener = socket.socket(fileno=int(descriptor))
    origin = "http://{}:{}".format(*listener.getsockname())
    home = Path(persistent_home or tempfile.mkdtemp(prefix="forecast-prefect-"))
    threading.Thread(
        target=_exit_with_parent, args=[None if persistent_home else home], daemon=True
    ).start()
    # Migrating an empty database takes seconds, so the first one is cached as a template.
    database, template = (
        home / "prefect.db",
        get_user_cache_directory() / f"prefect-{version('prefect')}.db",
    )
    is_new = not database.exists()
    if copied := is_new and template.exists():
        write_atomically(database, template.read_bytes())
    home.mkdir(parents=True, exist_ok=True)
    os.environ |= {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not is_new),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
        "PREFECT_SERVER_UI_ENABLED": str(bool(persistent_home)),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    gc.disable()  # collecting during these imports doubles their time
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface

    if is_new and not copied:
        asyncio.run(provide_database_interface().create_db())
        with closing(sqlite3.connect(database)) as connection, suppress(OSError):
            write_atomically(template, connection.serialize())  # the cache may be read-only
    gc.freeze()  # Prefect collects garbage as it makes the app
    app = create_app(ephemeral=not persistent_home, final=True)
    gc.freeze()
    gc.enable()
    # A temporary server has no UI, so it needs none of the services that record history.
    uvicorn.Server(
        uvicorn.Config(app, log_level="critical", lifespan="on" if persistent_home else "off")
    ).run([listener])


def _exit_with_parent(temporary_home: Path | None) -> None:
    """Standard input is a pipe from the parent, so it closes when the parent exits."""
    sys.stdin.read()
    if temporary_home:
        shutil.rmtree(temporary_home, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
