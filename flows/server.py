"""A Prefect server on loopback, in a child process that exits with its parent, even a killed one."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forecast.errors import ForecastError, InputError
from forecast.runtime import Deadline, annotate_write_errors

logger = logging.getLogger(__name__)

STARTUP_TIMEOUT_SECONDS = 180


class PrefectServer:
    """A server that is temporary, unless it has a `home` for its history and schedules."""

    def __init__(self, port: int = 0, home: Path | None = None) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise InputError(f"--port {port}: {error}.") from None
        self._home = home and home.resolve()
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/api"
        self._secret = _get_auth_string(home)
        self.environment = {"PREFECT_API_URL": self.url, "PREFECT_API_AUTH_STRING": self._secret}
        """The environment variables with which a client connects."""
        self.start()

    def start(self) -> None:
        """Start the child process on the listening socket, without waiting for it."""
        descriptor = self._socket.fileno()
        arguments = [str(descriptor), *([str(self._home)] if self._home else [])]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "flows.server_process", *arguments],
            env=os.environ | self.environment | {"PREFECT_SERVER_API_AUTH_STRING": self._secret},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
            start_new_session=True,
        )

    def wait_until_ready(self) -> None:
        """Poll the health endpoint, and raise `ForecastError` if the server exits or times out."""
        import httpx

        deadline = Deadline(STARTUP_TIMEOUT_SECONDS / 60)
        while self.process.poll() is None and deadline.remaining_seconds > 0:
            try:
                httpx.get(f"{self.url}/health", timeout=2, trust_env=False).raise_for_status()
                return
            except httpx.HTTPError:
                time.sleep(0.05)
        raise ForecastError("The local Prefect server did not start.")

    def stop(self) -> None:
        """Close the child's standard input, which makes it exit, and wait for that."""
        self.process.communicate()
        self._socket.close()


@contextmanager
def start_temporary_server() -> Iterator[PrefectServer | None]:
    """Yield a server that is still starting, or None if PREFECT_API_URL names one."""
    if os.environ.get("PREFECT_API_URL"):
        yield None
        return
    server = PrefectServer()
    _configure_client(server)
    try:
        yield server
    finally:
        del os.environ["PREFECT_API_URL"]
        server.stop()


def wait_for_api(server: PrefectServer | None) -> None:
    """Wait for `server` to start. If it is None, check the server at PREFECT_API_URL."""
    if server:
        server.wait_until_ready()
    else:
        _require_server()


@contextmanager
def supervise_server(port: int, home: Path) -> Iterator[None]:
    """Run a persistent server, restarting it if it exits, unless PREFECT_API_URL names one."""
    if os.environ.get("PREFECT_API_URL"):
        _require_server()
        yield
        return
    server, stopped = PrefectServer(port, home), threading.Event()

    def restart_on_exit() -> None:
        while not stopped.wait(2):
            if server.process.poll() is not None:
                logger.warning("The Prefect server stopped; starting it again.")
                server.start()

    watcher = threading.Thread(target=restart_on_exit)
    try:
        _configure_client(server)
        server.wait_until_ready()
        logger.info("Prefect is at %s", server.url.removesuffix("api"))
        watcher.start()
        yield
    finally:
        stopped.set()
        server.stop()


def _get_auth_string(home: Path | None) -> str:
    """Return the login from the environment, or else a random one, which is stored in any `home`."""
    for name in ("PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"):
        if secret := os.environ.get(name):
            return secret
    secret = f"forecast:{secrets.token_urlsafe()}"
    if not home:
        return secret
    home.mkdir(parents=True, exist_ok=True)
    file = home / "secret"
    file.touch(0o600)
    file.chmod(0o600)
    secret = file.read_text().strip() or secret
    with annotate_write_errors(file):
        file.write_text(secret)
    return secret


def _require_server() -> None:
    """Make an authenticated request, because the health check passes with invalid credentials."""
    import httpx
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, ValueError) as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403):
            raise ForecastError(
                "The Prefect server at PREFECT_API_URL refused the login. "
                "Check PREFECT_API_AUTH_STRING, or PREFECT_API_KEY for Prefect Cloud."
            ) from None
        raise ForecastError("No Prefect server answers at PREFECT_API_URL.") from None


def _configure_client(server: PrefectServer) -> None:
    """Point Prefect, which must not have been imported yet, at `server`."""
    os.environ.update(server.environment)
    bypass = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = f"{bypass},127.0.0.1" if bypass else "127.0.0.1"
