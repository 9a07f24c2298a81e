"""Retraining on a schedule, in a process of its own. The leader does this."""

import asyncio
import time

import structlog

from streamer.monitoring import metrics
from streamer.worker.children import run_module
from streamer.worker.runtime import Runtime


async def keep_retraining(runtime: Runtime) -> None:
    if (days := runtime.settings.worker.retrain_days) is None:
        return
    key = runtime.keys("retrained_at")
    while True:
        await runtime.redis.setnx(key, time.time())
        await asyncio.sleep(float(await runtime.redis.get(key)) + days * 86_400 - time.time())
        status, output, errors = await run_module("streamer", "retrain", niceness=19)  # cycles come first
        outcome = [*output.decode(errors="replace").splitlines(), *errors][-5:]
        if status:
            metrics.FAILURES.labels("retraining").inc()
            structlog.get_logger().error("retraining failed", outcome=outcome)
        else:
            structlog.get_logger().info("retrained", outcome=outcome)
        await runtime.redis.set(key, time.time())
