"""Where the worker hands forecasts and reports to the alert rules."""

from collections.abc import Awaitable, Callable

from processors.forecaster import Forecaster, Forecasts
from streamer.messages.decoding import Reports
from streamer.messages.types import Cycle
from streamer.storage.transaction import Transaction
from streamer.worker.runtime import Runtime


class Desk:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def on_reports(self, transaction: Transaction, reports: list[Reports]) -> None:
        """The leader calls this with each batch, holding the mirror's lock, before it merges the reports."""

    async def on_forecasts(
        self,
        transaction: Transaction,
        cycle: Cycle,
        shard: int,
        forecaster: Forecaster,
        made: Forecasts,
        *,
        late: bool,
    ) -> None:
        """Any worker calls this for each target of a shard, while the leader applies nothing."""

    def duties(self) -> dict[str, Callable[[], Awaitable[None]]]:
        """What the leader runs for as long as it leads."""
        return {}
