"""The server: the page, the API, metrics and health checks."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import prometheus_client
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from model_store.errors import HazecastError
from streamer.alerts import routes as alert_routes
from streamer.monitoring.collector import exposition
from streamer.monitoring.observer import Observer
from streamer.settings.http import is_loopback
from streamer.web import api, guards, openapi
from streamer.web.answers import as_json, explain_refusals
from streamer.worker.runtime import Runtime

PAGE = Path(__file__).with_name("page")
IDLE_S = 75  # past a scrape interval and a proxy's usual minute, so that they close first
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

REQUESTS = prometheus_client.Counter("hazecast_http_requests", "HTTP requests answered", ["route", "status"])
SECONDS = prometheus_client.Histogram(
    "hazecast_http_seconds",
    "Time to answer an API request",
    ["route"],
    buckets=(0.005, 0.02, 0.1, 0.5, 2, 10),
)


@asynccontextmanager
async def serving(runtime: Runtime) -> AsyncIterator[None]:
    http = runtime.settings.http
    if not (http.token or is_loopback(http.host)):
        raise HazecastError(
            f"http.host {http.host} is not loopback, so it needs http.token (HAZECAST_HTTP__TOKEN)"
        )
    crowd = guards.Crowd(http)
    app = web.Application(middlewares=[_count, explain_refusals, crowd.limit, guards.admitting(http)])
    app.on_response_prepare.append(guards.harden)
    app.add_routes([*_service_routes(runtime), *alert_routes.routes(runtime), *_page_routes()])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, keepalive_timeout=IDLE_S)
    await runner.setup()
    crowd.server = runner.server
    try:
        try:
            await web.TCPSite(runner, http.host, http.port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise HazecastError(
                f"cannot listen on {http.host} port {http.port}: {cause}; "
                "change http.port (HAZECAST_HTTP__PORT) or http.host"
            ) from None
        yield
    finally:
        await runner.cleanup()


def _service_routes(runtime: Runtime) -> list[web.RouteDef]:
    observer, endpoints = Observer(runtime), api.endpoints()

    async def healthz(_: web.Request) -> web.Response:
        return _verdict(runtime.health.faults())

    async def readyz(_: web.Request) -> web.Response:
        return _verdict(runtime.health.obstacles())

    async def metrics(_: web.Request) -> web.Response:
        headers = {hdrs.CONTENT_TYPE: prometheus_client.CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=await exposition(observer), headers=headers)

    async def description(_: web.Request) -> web.Response:
        return as_json(openapi.describe(endpoints, needs_token=bool(runtime.settings.http.token)))

    return [
        web.get("/healthz", healthz),
        web.get("/readyz", readyz),
        web.get("/metrics", metrics),
        web.get("/api/openapi.json", description),
        *(endpoint.route(observer) for endpoint in endpoints),
    ]


def _verdict(problems: list[str]) -> web.Response:
    return web.Response(text="\n".join(problems or ["ok"]) + "\n", status=503 if problems else 200)


def _page_routes() -> list[web.RouteDef]:
    """A route for each file, so that no request names a path."""

    async def send(file: Path, _: web.Request) -> web.FileResponse:
        return web.FileResponse(
            file, headers={hdrs.CONTENT_TYPE: f"{_MEDIA_TYPES[file.suffix]}; charset=utf-8"}
        )

    files = {
        f"/page/{f.relative_to(PAGE).as_posix()}": f for f in PAGE.rglob("*") if f.suffix in _MEDIA_TYPES
    }
    files["/"] = files.pop("/page/index.html")
    return [web.get(path, partial(send, file)) for path, file in files.items()]


@web.middleware
async def _count(request: web.Request, handler: Handler) -> web.StreamResponse:
    resource, started, status = request.match_info.route.resource, time.perf_counter(), 500
    route = resource.canonical if resource and resource.canonical.startswith("/api/") else "other"
    try:
        response = await handler(request)
        status = response.status
        return response
    finally:
        REQUESTS.labels(route, status).inc()
        if route not in ("other", guards.STREAM):
            SECONDS.labels(route).observe(time.perf_counter() - started)
