"""Keeping the network in the state equal to the station list on disk."""

import asyncio

import structlog

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.monitoring import metrics
from streamer.readers.stations import read_stations
from streamer.worker.runtime import Runtime


class StationList:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._seen: tuple[int, int] | None = None

    async def read(self) -> list[Station]:
        settings = self._runtime.settings
        return await asyncio.to_thread(read_stations, settings.stations, settings.reading)

    async def follow(self) -> None:
        """Takes up a change to the file. One that cannot be read leaves the network as it is."""
        mirror, seen = self._runtime.mirror, (0, 0)
        try:
            status = self._runtime.settings.stations.stat()
            if (seen := (status.st_mtime_ns, status.st_size)) == self._seen:
                return
            network = mirror.network.updated(await self.read())
        except (HazecastError, OSError) as error:
            if seen != self._seen:
                metrics.FAILURES.labels("stations").inc()
                structlog.get_logger().error(
                    "the station list is unusable; keeping the last", cause=str(error)
                )
        else:
            if network.stations != mirror.network.stations:
                transaction = self._runtime.transaction()
                async with mirror.lock:
                    mirror.change_network(network, transaction)
                    await mirror.commit(transaction)
                structlog.get_logger().info("the station list changed", stations=len(network.active))
        self._seen = seen
