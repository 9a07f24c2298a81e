"""Running things side by side until one of them ends."""

import asyncio
from collections.abc import Awaitable

_CLEAN_UP_S = 2


async def race(*work: Awaitable[object]) -> None:
    """Ends as the first to end does, once the others have stopped.

    Unlike a task group, it cancels again: redis-py sends through `wait_for`, which in Python 3.11 can
    swallow a cancellation.
    """
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        cancelled = None
        while running := [task for task in tasks if task.cancel()]:
            try:
                await asyncio.wait(running, timeout=_CLEAN_UP_S)
            except asyncio.CancelledError as error:
                cancelled = error
        await asyncio.gather(*tasks, return_exceptions=True)
        if cancelled:
            raise cancelled
    for task in done:
        task.result()
