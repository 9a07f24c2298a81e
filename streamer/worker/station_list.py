"""Keeping the network in the state equal to the station list on disk."""

import asyncio

import structlog

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.monitoring import metrics
from streamer.readers.stations import read_stations
from streamer.storage.layout import Head
from streamer.worker.runtime import Runtime


class StationList:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._seen: tuple[object, ...] | None = None

    async def read(self) -> list[Station]:
        settings = self._runtime.settings
        return await asyncio.to_thread(read_stations, settings.stations, settings.reading)

    async def follow(self, head: Head) -> bool:
        """Takes up a change to the file, if there is one. An unusable file leaves the network as it is."""
        known = self._runtime.mirror.network
        seen: tuple[object, ...] = ()
        try:
            status = self._runtime.settings.stations.stat()
            if (seen := (status.st_mtime_ns, status.st_size, head.network_token)) == self._seen:
                return False
            network = known.updated(await self.read())
        except (HazecastError, OSError) as error:
            network = known
            if seen != self._seen:
                metrics.FAILURES.labels("stations").inc()
                structlog.get_logger().error(
                    "the station list is unusable; keeping the last", cause=str(error)
                )
        if changed := network.stations != known.stations:
            async with self._runtime.changing(head) as (mirror, transaction):
                mirror.change_network(network, transaction)
                await mirror.commit(transaction)
            structlog.get_logger().info("the station list changed", stations=len(network.active))
        self._seen = seen
        return changed
