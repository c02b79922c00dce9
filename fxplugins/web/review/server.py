"""Listens on the loopback interface, and serves a session until the process is interrupted."""

import secrets
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from fxplugins.web.review.app import create_app
from fxplugins.web.review.session import Session
from fxregistry.errors import UsageError

LOOPBACK_ADDRESS = "127.0.0.1"
# A constant port keeps the page's origin across restarts, and with it the actions that the page could not save.
DEFAULT_PORT = 8750
_SHUTDOWN_TIMEOUT_SECONDS = 1


def serve_session(session: Session, port: int | None, on_ready: Callable[[str], None]) -> None:
    """Serve on `port`, or if it is None on the default port or else a free one. `on_ready` receives the URL."""
    with _create_listener(port) as listener:
        token = secrets.token_urlsafe()
        with suppress(KeyboardInterrupt):
            on_ready(f"http://{LOOPBACK_ADDRESS}:{listener.getsockname()[1]}/?token={token}")
            create_server(session, token).run([listener])


def create_server(session: Session, token: str) -> uvicorn.Server:
    """Return a server that logs nothing, since every URL contains the token."""
    config = uvicorn.Config(
        create_app(session, token),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="critical",
        proxy_headers=False,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    return uvicorn.Server(config)


def _create_listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK_ADDRESS, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _create_listener(0)
        raise UsageError(f"cannot listen on port {port}: {error.strerror}; choose another --port") from error
