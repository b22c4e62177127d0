"""Who is asking: the owner, who holds a secret, or a visitor.

As in Jupyter, a link with a token is exchanged for a cookie. The token changes at each start,
and the cookie's secret is kept on disk, so that the owner's open tabs outlive a restart.
"""

import hashlib
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, cookie_parser
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PARAMETER = "owner"  # "token" already names a token of the sentence
COOKIE_SECONDS = 30 * 24 * 3600
SHORTEST_TOKEN = 16  # characters. Nothing limits how fast a visitor can guess


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(_digest(given), _digest(secret))


def _stored_secret() -> str:
    """From a file that only this user can read, made at the first start."""
    fresh = secrets.token_hex(32)
    try:
        path = Path.home() / ".heedmap" / "cookie-secret"
        path.parent.mkdir(0o700, exist_ok=True)
        path.touch(0o600)
        with path.open("ab") as file:  # if replicas start at once, all read the first one's
            file.write(b"" if file.tell() else fresh.encode())
        return path.read_bytes()[: len(fresh)].hex()
    except (OSError, RuntimeError):  # with no home to write in, it lasts until the server stops
        return fresh


class Owner:
    def __init__(self) -> None:
        self.token, self._cookie = secrets.token_hex(24), secrets.token_hex(32)
        self._single_use = ""

    def load_secrets(self) -> None:
        chosen = os.getenv("HEEDMAP_TOKEN", "")
        if len(chosen) < SHORTEST_TOKEN:
            chosen = ""
        self.token = chosen or self.token
        self._cookie = _digest(chosen or _stored_secret())

    @property
    def _cookie_name(self) -> str:
        # Cookies ignore the port, so servers with different secrets need different names.
        return f"heedmap_owner_{_digest(self._cookie)[:8]}"

    def link(self, url: str) -> str:
        return f"{url}?{urlencode({PARAMETER: self.token})}"

    def single_use_link(self, url: str) -> str:
        """For starting a browser, whose command line the machine's other users can read."""
        self._single_use = secrets.token_hex(24)
        return f"{url}?{PARAMETER}={self._single_use}"

    def sent(self, headers: Mapping[str, str]) -> bool:
        """Whether a request is the owner's. Only those may download models or open folders."""
        # SameSite lets a page from another port of this host send the cookie too.
        if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
            return False
        cookies = cookie_parser(headers.get("cookie", ""))
        return _same(cookies.get(self._cookie_name, ""), self._cookie)

    def sign_in(self, request: HTTPConnection) -> Response:
        """Set the cookie, and send the browser to the same address without the token."""
        given = request.query_params[PARAMETER]
        if self._single_use and _same(given, self._single_use):
            self._single_use = ""
        elif not _same(given, self.token) and not self.sent(request.headers):
            message = (
                "This owner's link has expired. Use the one that Heedmap printed at its start."
            )
            return PlainTextResponse(message, 403)
        # The address and the cookie's path are relative, since a proxy may have removed a prefix.
        page = quote(request.scope["path"].rpartition("/")[2])
        rest = urlencode(
            [pair for pair in request.query_params.multi_items() if pair[0] != PARAMETER]
        )
        response = RedirectResponse(f"./{page}?{rest}".removesuffix("?"), 303)
        response.headers["Cache-Control"] = "no-store"
        response.set_cookie(
            self._cookie_name,
            self._cookie,
            max_age=COOKIE_SECONDS,
            path=None,
            secure=request.scope["scheme"] == "https",
            httponly=True,
            samesite="strict",
        )
        return response


OWNER = Owner()


class AccessMiddleware:
    """Signs the owner in before any page loads, and keeps every link out of `Referer`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Referrer-Policy"] = "no-referrer"
            await send(message)

        app = self.app
        if scope["type"] == "http" and PARAMETER in (request := HTTPConnection(scope)).query_params:
            app = OWNER.sign_in(request)
        await app(scope, receive, send_with_policy)
