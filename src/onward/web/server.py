"""Serving the pages to this user's browser, and to nobody else.

The token is the first part of every path. A cookie would also be sent to every other port of the machine.
"""

from __future__ import annotations

import os
import re
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route

from onward.base.errors import OnwardError
from onward.project.glance import Glance
from onward.web.pages import Request
from onward.web.site import asset, render

HOST = "127.0.0.1"
MAX_QUERY = 2000
_ASSETS = {"app.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def serve(folder: str, port: int, announce: Callable[[str], object]) -> None:
    """Serve until interrupted. Port 0 is any free one. `announce` gets the address."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        message = f"port {port} cannot be used: {os.strerror(error.errno or 0)}"
        raise OnwardError("port-unavailable", message, "leave out --port, and a free one is chosen") from None
    token = secrets.token_urlsafe(24)
    # An access log would hold the token.
    config = uvicorn.Config(
        application(folder, token),
        access_log=False,
        log_level="error",
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    with listener, suppress(KeyboardInterrupt):
        # Each reply is two writes, and the second must not wait for the first's acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        announce(f"http://{HOST}:{listener.getsockname()[1]}/{token}/")
        uvicorn.Server(config).run([listener])


def application(folder: str, token: str) -> Starlette:
    turn = threading.Lock()  # the core is written for one thread

    def answer(request: HttpRequest) -> Response:
        given, slash, page = request.path_params["path"].partition("/")
        # Any port will do, since a forwarded one differs. It is the name that DNS rebinding cannot fake.
        if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", request.headers.get("host", "")):
            return _reply(421, "The explorer answers only at 127.0.0.1 and localhost.")
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            return _reply(403, "Open the address that `onward explore` printed. It is new at each launch.")
        if not slash:
            return _reply(307, "", Location=f"/{token}/")
        if len(request.scope["query_string"]) > MAX_QUERY:
            return _reply(414, f"The address has more than {MAX_QUERY:,} characters.")
        if page in _ASSETS:
            return _reply(200, asset(page), _ASSETS[page])
        with turn:
            status, html = render(page or "inbox", Request(Glance(folder), dict(request.query_params)))
        # The page asks again with its version, which is how it follows the files.
        version = sha256(html.encode(errors="replace")).hexdigest()[:20]
        if request.headers.get("if-none-match") == f'"{version}"':
            return _reply(304, "")
        return _reply(status, html.replace("<body", f'<body data-version="{version}"', 1), "text/html")

    return Starlette(routes=[Route("/{path:path}", answer)])


def _reply(status: int, text: str, kind: str = "text/plain", **headers: str) -> Response:
    return Response(text.encode(errors="replace"), status, _HEADERS | headers, kind)
