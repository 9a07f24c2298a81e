"""Polite HTTP: paced calls, retries, the waits that a service asks for, and replies of bounded size."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from importlib.metadata import version
from threading import Event
from typing import TypeVar

import httpx
import msgspec
import tenacity

from model_store.errors import HazecastError
from streamer.settings.feeds import KeyedServiceSettings, ServiceSettings

T = TypeVar("T")
MAX_REPLY_BYTES = 64 << 20

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL, and Open-Meteo's holds the key


class RequestError(HazecastError):
    """This request failed. Others to the same service may succeed."""


class OutageError(HazecastError):
    """The service takes no requests from us for now."""


@dataclass(frozen=True)
class Patience:
    """How long a caller can wait. Setting `stop` ends any wait at once."""

    attempts: int = 3
    backoff_s: float = 1
    longest_wait_s: float = 10
    timeout_s: float = 30
    stop: Event = field(default_factory=Event)
    announce: Callable[[str], None] = lambda _: None


class Client:
    name: str

    def __init__(self, settings: ServiceSettings, patience: Patience) -> None:
        self._base = str(settings.url).rstrip("/")
        self._spacing_s = 60 / settings.calls_per_minute
        self._patience = patience
        key = settings.api_key if isinstance(settings, KeyedServiceSettings) else None
        self._key = key.get_secret_value() if key else ""
        self._paced_until = self._held_until = 0.0

    @cached_property
    def _http(self) -> httpx.Client:
        # Redirects are not followed: they would carry the key to another host.
        headers = {"User-Agent": f"hazecast/{version('hazecast')}"}
        return httpx.Client(headers=headers, timeout=self._patience.timeout_s)

    def get(self, path: str, query: Mapping[str, str | int | float], calls: float = 1) -> bytes:
        """The body of a reply. `calls` is what the request counts for against the rate limit."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(httpx.HTTPError),
            stop=tenacity.stop_after_attempt(self._patience.attempts),
            wait=tenacity.wait_exponential(self._patience.backoff_s),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, path, query, calls)
        except httpx.HTTPStatusError as error:
            kind = RequestError if error.response.status_code in (200, 408, 500) else OutageError
            raise kind(str(error)) from None
        except httpx.HTTPError as error:
            host = httpx.URL(self._base).host
            raise OutageError(
                f"no reply from {self.name} at {host}: {self.excerpt(repr(error).encode())}"
            ) from None

    def decode(self, body: bytes, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            start = self.excerpt(body)
            raise RequestError(
                f"{self.name} sent a reply that is not its usual JSON ({error}): {start}"
            ) from None

    def sign(self, request: httpx.Request) -> None:
        """Add the key, where the service takes one."""

    def status(self, response: httpx.Response, body: bytes) -> int:
        """The status to act on, for a service that does not always put it in the status line."""
        return response.status_code

    def asked_wait_s(self, response: httpx.Response, body: bytes) -> float:
        """How long the service wants to be left alone."""
        asked = response.headers.get("Retry-After", "")
        if asked.isdecimal():
            return float(asked)
        with suppress(ValueError):
            return parsedate_to_datetime(asked).timestamp() - time.time()
        return 60 if response.status_code == 429 else 0

    def _attempt(self, path: str, query: Mapping[str, str | int | float], calls: float) -> bytes:
        self._take_turn(calls)
        request = self._http.build_request("GET", self._base + path, params=query)
        self.sign(request)
        response = self._http.send(request, stream=True)
        body = self._read(response)
        status = self.status(response, body)
        if status in (200, 204):
            return body
        message = f"{self.name} answered {status}: {self.excerpt(body)}"
        if status in (408, 429) or status >= 500:
            self._held_until = time.monotonic() + min(self.asked_wait_s(response, body), 86_400)
            raise httpx.HTTPStatusError(message, request=request, response=response)
        if status in (401, 403):
            raise OutageError(message + (" (check api_key)" if self._key else ""))
        raise RequestError(message)

    def _read(self, response: httpx.Response) -> bytes:
        body = bytearray()
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise RequestError(f"{self.name} sent a reply of more than {MAX_REPLY_BYTES >> 20} MB")
                self._sleep(0)
        finally:
            response.close()
        return bytes(body)

    def _take_turn(self, calls: float) -> None:
        held_s = self._held_until - time.monotonic()
        notice = f"{self.name} asks for no more requests for {held_s:,.0f} s"
        if held_s > self._patience.longest_wait_s:
            raise OutageError(notice)
        if held_s > 1:
            self._patience.announce(f"{notice}; waiting.")
        self._sleep(max(held_s, self._paced_until - time.monotonic(), 0))
        self._paced_until = time.monotonic() + calls * self._spacing_s

    def _sleep(self, seconds: float) -> None:
        if self._patience.stop.wait(seconds):
            raise OutageError(f"stopped while calling {self.name}")

    def excerpt(self, body: bytes) -> str:
        """The start of a reply as one printable line, without the key."""
        text = body[:10_000].decode(errors="replace")
        text = text.replace(self._key, "***") if self._key else text
        return "".join(filter(str.isprintable, " ".join(text.split())))[:200]
