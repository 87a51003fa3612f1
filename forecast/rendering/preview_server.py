"""Serve a rendered site on the loopback interface."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from forecast.errors import InputError


class _SilentRequestHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object, **__: object) -> None:
        pass


def create_preview_server(directory: Path, port: int) -> ThreadingHTTPServer:
    """Bind a server for `directory`. Port 0 selects a free port."""
    try:
        return ThreadingHTTPServer(
            ("127.0.0.1", port), partial(_SilentRequestHandler, directory=str(directory))
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"--port {port}: {error}.") from None
