"""Taking the journal to each receiver: in order, at least once, and each at its own pace."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Literal

import aiohttp
import structlog

from streamer.alerts import metrics
from streamer.alerts.journal import Journal, Place
from streamer.alerts.layout import AlertKeys, Sent, decode_sent
from streamer.alerts.receivers import Alertmanager, Receiver, receivers
from streamer.times import now
from streamer.worker.runtime import Runtime

POLL_S = 0.2
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 60
REMIND_S = 60  # Alertmanager forgets its alerts when it restarts
TIMEOUT_S = 10
_REFUSALS = (400, 413, 415, 422)  # of this one message, which would otherwise block all those behind it

Outcome = Literal["delivered", "failed", "dropped"]


def couriers(runtime: Runtime) -> dict[str, Callable[[], Awaitable[None]]]:
    return {
        f"delivering to {each.name}": Courier(runtime, each).run
        for each in receivers(runtime.settings.alerts)
    }


class Courier:
    def __init__(self, runtime: Runtime, receiver: Receiver) -> None:
        self._redis, self._keys, self._receiver = runtime.redis, AlertKeys(runtime.keys), receiver
        self._journal = Journal(runtime.redis, self._keys)
        self._patience = timedelta(hours=runtime.settings.alerts.give_up_hours)
        self._backlog = metrics.BACKLOG.labels(receiver.name)
        self._remind_at = 0.0

    async def run(self) -> None:
        timeout, wait_s = aiohttp.ClientTimeout(TIMEOUT_S), FIRST_WAIT_S
        try:
            async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as self._session:
                while True:
                    if await self._catch_up() and await self._remind():
                        wait_s = FIRST_WAIT_S
                        await asyncio.sleep(POLL_S)
                    else:
                        self._remind_at = 0
                        await asyncio.sleep(wait_s)
                        wait_s = min(2 * wait_s, LONGEST_WAIT_S)
        finally:
            self._backlog.set(0)  # the next leader reports it

    async def _catch_up(self) -> bool:
        """False at the first failure."""
        receiver = self._receiver
        while True:
            # The journal gives a receiver its place along with its first alert.
            stored = await self._redis.hget(self._keys.cursors, receiver.name)
            page = await self._journal.after(Place.parse(stored)) if stored else None
            if not (page and page.entries):
                self._backlog.set(0)
                return True
            if page.missed != 0:
                self._count("dropped", page.missed or 0, "it fell further behind than alerts.kept")
                await self._advance(page.entries[0][0].before, page.end)
            for start in range(0, len(page.entries), receiver.batch):
                places, batch = zip(*page.entries[start : start + receiver.batch], strict=True)
                self._backlog.set(page.end.number - places[0].before.number)
                wanted = [each for each in batch if receiver.wants(each.alert)]
                fresh = [each for each in wanted if not self._is_stale(each)]
                if fresh and await self._post(fresh) == "failed":
                    return False
                self._count("dropped", len(wanted) - len(fresh), "alerts.give_up_hours have passed")
                await self._advance(places[-1], page.end)

    def _is_stale(self, sent: Sent) -> bool:
        """A clear never is: the receiver may still be showing the episode."""
        return sent.alert.status != "cleared" and now() - sent.alert.emitted_time > self._patience

    async def _advance(self, place: Place, end: Place) -> None:
        await self._redis.hset(self._keys.cursors, self._receiver.name, str(place))
        self._backlog.set(end.number - place.number)

    async def _remind(self) -> bool:
        if isinstance(self._receiver, Alertmanager) and time.monotonic() >= self._remind_at:
            active, size = await self._redis.hvals(self._keys.active), self._receiver.batch
            for start in range(0, len(active), size):
                batch = [decode_sent(each) for each in active[start : start + size]]
                if await self._post(batch, again=True) == "failed":
                    return False
            self._remind_at = time.monotonic() + REMIND_S
        return True

    async def _post(self, sent: Sequence[Sent], *, again: bool = False) -> Outcome:
        url, body, headers = self._receiver.request(sent)
        outcome: Outcome = "failed"
        try:
            async with self._session.post(
                url.get_secret_value(), data=body, headers=headers, allow_redirects=False
            ) as response:
                cause = f"HTTP {response.status}"
                if 200 <= response.status < 300:
                    outcome = "delivered"
                elif response.status in _REFUSALS:
                    outcome = "dropped"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = type(error).__name__  # its text may quote the address
        if outcome == "failed" or not again:
            self._count(outcome, 1 if outcome == "failed" else len(sent), cause)
        return outcome

    def _count(self, outcome: Outcome, count: int, cause: str) -> None:
        metrics.DELIVERIES.labels(self._receiver.name, outcome).inc(count)
        if count and outcome != "delivered":
            structlog.get_logger().warning(
                f"delivery {outcome}", receiver=self._receiver.name, count=count, cause=cause
            )
