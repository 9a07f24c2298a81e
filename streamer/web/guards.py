"""Who may ask, how many at once, and what a browser may do with the answer."""

import base64
import hmac
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from streamer.settings.http import HttpSettings, is_loopback
from streamer.web.answers import RefusalError

HEALTH_CHECKS = ("/healthz", "/readyz")
STREAM = "/api/alerts/stream"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


async def harden(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers.setdefault(hdrs.CACHE_CONTROL, "private, no-cache")


def admitting(settings: HttpSettings) -> Middleware:
    token = settings.token and settings.token.get_secret_value().encode()

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not token:
            # Any site can point its own name at 127.0.0.1, and so read us through a visitor's browser.
            if not is_loopback(_host(request)):
                raise RefusalError(
                    403, "without http.token, only localhost and loopback addresses are served"
                )
        elif request.path not in HEALTH_CHECKS and not hmac.compare_digest(_offered(request), token):
            challenge = {"WWW-Authenticate": 'Basic realm="hazecast: the password is http.token"'}
            raise RefusalError(401, "give http.token as a bearer token, or as the password", challenge)
        return await handler(request)

    return admit


def _host(request: web.Request) -> str:
    with suppress(ValueError):
        return urlsplit("//" + request.headers.get(hdrs.HOST, "localhost")).hostname or ""
    return ""


def _offered(request: web.Request) -> bytes:
    """A bearer token or, as a browser asks for it, the password of any user."""
    scheme, _, credentials = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "bearer":
            return credentials.strip().encode("ascii")
        if scheme.lower() == "basic":
            return base64.b64decode(credentials).partition(b":")[2]
    return b""


class Crowd:
    """Refuses clients past the limits. Health checks pass, or a crowd would get the worker restarted."""

    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        self._streams: dict[int, web.Request] = {}
        self.server: web.Server | None = None

    @web.middleware
    async def limit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        assert self.server
        if request.path not in HEALTH_CHECKS:
            clients = sum(each.transport is not None for each in self.server.connections)
            self._check(clients, "max_clients", self._settings.max_clients)
        if request.path != STREAM:
            return await handler(request)
        self._streams[id(request)] = request
        try:
            # A stream's handler learns only at its next write that the client has gone.
            streams = sum(each.transport is not None for each in self._streams.values())
            self._check(streams, "max_streams", self._settings.max_streams)
            return await handler(request)
        finally:
            del self._streams[id(request)]

    @staticmethod
    def _check(count: int, setting: str, limit: int) -> None:
        if count > limit:
            raise RefusalError(503, f"too many are connected: http.{setting} is {limit}")
