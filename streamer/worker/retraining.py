"""Retraining on a schedule, in a process of its own. The leader does this."""

import asyncio
import os
import sys
import time

import structlog

from streamer.monitoring import metrics
from streamer.worker.runtime import Runtime


async def keep_retraining(runtime: Runtime) -> None:
    if (days := runtime.settings.worker.retrain_days) is None:
        return
    key = runtime.keys("retrained_at")
    while True:
        await runtime.redis.setnx(key, time.time())
        await asyncio.sleep(float(await runtime.redis.get(key)) + days * 86_400 - time.time())
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "streamer", "retrain", stdout=pipe, stderr=asyncio.subprocess.STDOUT
        )
        try:
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)  # cycles come first
            output, _ = await child.communicate()
        finally:
            if child.returncode is None:
                child.kill()
        outcome = output.decode(errors="replace").splitlines()[-5:]
        if child.returncode:
            metrics.FAILURES.labels("retraining").inc()
            structlog.get_logger().error("retraining failed", outcome=outcome)
        else:
            structlog.get_logger().info("retrained", outcome=outcome)
        await runtime.redis.set(key, time.time())
