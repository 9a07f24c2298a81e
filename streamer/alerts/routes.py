"""Alerts over HTTP: a stream of server-sent events, and each alert in CAP."""

import asyncio
import re
import time
from contextlib import suppress
from functools import partial

import msgspec
from aiohttp import web
from redis.exceptions import RedisError

from streamer.alerts import cap
from streamer.alerts.journal import START, Journal, Page, Place
from streamer.alerts.layout import AlertKeys
from streamer.worker.runtime import Runtime

HEARTBEAT_S = 15
_POLL_S = 0.25  # a blocking read would tie up a Redis connection for each client
_STALLED_S = 60
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}


def routes(runtime: Runtime) -> list[web.RouteDef]:
    journal = Journal(runtime.redis, AlertKeys(runtime.keys))
    return [
        web.get("/api/alerts/stream", partial(_stream, journal), allow_head=False),
        web.get("/api/alerts/{id}/cap", partial(_cap, journal, runtime.settings.alerts.sender)),
    ]


async def _cap(journal: Journal, sender: str, request: web.Request) -> web.Response:
    if not (sent := await journal.find(request.match_info["id"])):
        raise web.HTTPNotFound(text="no alert with this id has been sent, or it is no longer kept")
    return web.Response(body=cap.document(sent, sender), content_type=cap.MEDIA_TYPE, charset="utf-8")


async def _stream(journal: Journal, request: web.Request) -> web.StreamResponse:
    given = request.headers.get("Last-Event-ID") or request.query.get("last_event_id")
    if given and not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", given):
        raise web.HTTPBadRequest(
            text="Last-Event-ID must be an id that this stream gave, or 0-0 for the oldest"
        )
    place = Place.parse(given) if given else await journal.end()
    response = web.StreamResponse(headers=_HEADERS)
    await response.prepare(request)
    # Without Redis the stream ends, lest its heartbeats vouch for a quiet that we cannot see.
    with suppress(ConnectionError, TimeoutError, RedisError):
        await response.write(b"retry: 2000\n" + _event("heartbeat", {}, place))
        written_at = time.monotonic()
        while request.transport and not request.transport.is_closing():
            page = await journal.after(place)
            place = page.entries[-1][0] if page.entries else page.end
            events = _events(page)
            if events or time.monotonic() - written_at >= HEARTBEAT_S:
                await asyncio.wait_for(response.write(events or _event("heartbeat", {}, place)), _STALLED_S)
                written_at = time.monotonic()
            await asyncio.sleep(_POLL_S if place == page.end else 0)
    return response


def _events(page: Page) -> bytes:
    events = [_event("alert", sent.alert, place) for place, sent in page.entries]
    if page.missed != 0:
        before = page.entries[0][0].before if page.entries else START
        events.insert(0, _event("gap", {"missed": page.missed}, before))
    return b"".join(events)


def _event(name: str, content: object, place: Place) -> bytes:
    return f"event: {name}\nid: {place}\ndata: ".encode() + msgspec.json.encode(content) + b"\n\n"
