"""Access control: rejects every request that does not come from the review page."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.status import HTTP_403_FORBIDDEN
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port is allowed, because an SSH tunnel may forward another one. The name is what defeats DNS rebinding.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_DEFAULT_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_page_policy(nonce: str) -> str:
    """Return a Content-Security-Policy that allows only the page's own script and style, and no other server."""
    return (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; "
        "media-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


class AccessMiddleware:
    """Checks `Host`, `Origin` and the `token` query parameter of every request, and adds security headers."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        reason = self._find_refusal_reason(HTTPConnection(scope))
        app = PlainTextResponse(reason, HTTP_403_FORBIDDEN) if reason else self._app
        await app(scope, receive, send_with_headers)

    def _find_refusal_reason(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK_HOST.fullmatch(host):
            return "The Host header must be 127.0.0.1 or localhost."
        if request.headers.get("origin") not in {None, f"http://{host}"}:
            return "The Origin header must be that of the review page."
        token = request.query_params.get("token", "")
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return "The token is missing or out of date. Open the address that `fxplugins review` printed."
        return None
