"""Metrics and health checks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import prometheus_client
from aiohttp import web

from streamer.worker.runtime import Runtime


def _verdict(problems: list[str]) -> web.Response:
    return web.Response(text="\n".join(problems or ["ok"]) + "\n", status=503 if problems else 200)


@asynccontextmanager
async def serving(runtime: Runtime) -> AsyncIterator[None]:
    async def healthz(_: web.Request) -> web.Response:
        return _verdict(runtime.health.faults())

    async def readyz(_: web.Request) -> web.Response:
        return _verdict(runtime.health.obstacles())

    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, runtime.settings.http.host, runtime.settings.http.port).start()
        yield
    finally:
        await runner.cleanup()
