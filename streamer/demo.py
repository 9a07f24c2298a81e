"""The whole loop in one process: train, stream through an embedded worker, and show what comes out."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import msgspec
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from model_store import learners
from model_store.store import ModelStore
from processors.state.records import HOUR_S
from processors.targets import TARGETS
from processors.training import MIN_EXAMPLES
from streamer.client import Client
from streamer.log.interface import Topic
from streamer.messages.types import Forecast
from streamer.readers.archive import read_archive, write_stations
from streamer.readers.records import Archive
from streamer.replaying import Replay
from streamer.settings import Settings
from streamer.settings.forecast import ForecastSettings
from streamer.simulator import simulate
from streamer.storage import results
from streamer.times import hour_of, now, stamp, time_of
from streamer.training import Trainer
from streamer.worker.worker import Worker

REPLAY_DAYS = 10
_STATIONS, _TRAINING_DAYS, _LIVE_DAYS = 8, 70, 30
_ROWS = 12_000  # few, so that the demo starts soon
_SEED = 21  # its replay ends with fog on the way
_SHOWN = 12
_console = Console(highlight=False, markup=False)


def demo_settings(settings: Settings, folder: Path | None) -> Settings:
    """Given a folder, the demo keeps clear of the user's data, feeds, services and alert receivers."""
    model = {name: {"max_rows": _ROWS} | settings.model.get(name, {}) for name in learners.NAMES}
    if folder:
        places = {"data": folder, "stations": folder / "stations.csv", "archive": folder / "archive"}
        settings = Settings.model_construct(reading=settings.reading, http=settings.http).model_copy(
            update=places
        )
    forecast = ForecastSettings(issue_hours=frozenset(), dust_stations=["*"])
    return settings.model_copy(update={"model": model, "forecast": forecast})


@dataclass(frozen=True)
class Demo:
    settings: Settings
    replay: Replay
    hours: range
    simulated: bool

    @classmethod
    def prepare(cls, settings: Settings, folder: Path | None, model: str) -> "Demo":
        """Trains every target that the data allow, on the hours before the replay."""
        archive = read_archive(folder, settings.reading) if folder else _simulated()
        trainer, store = Trainer.of(archive, settings), ModelStore(settings.models_folder)
        seen = {
            name: trainer.task(name, None, None).observed().issue for name in learners.named(model).targets
        }
        last = [int(hours.max()) for hours in seen.values() if len(hours)]
        stop = 1 + (min(last, default=0) if folder else hour_of(now()))
        hours = range(stop - 24 * REPLAY_DAYS, stop)
        targets = [name for name, observed in seen.items() if (observed < hours.start).sum() >= MIN_EXAMPLES]
        for target in targets or list(seen)[:1]:
            _console.print(f"Training {model} for {target}")
            version, _ = trainer.train(trainer.task(target, None, hours.start), model)
            store.save(version)
            store.promote(target, version.name)
        write_stations(settings.stations, archive.network.stations)
        return cls(settings, Replay.of(archive.reading, settings), hours, simulated=folder is None)

    async def run(self, worker: Worker, *, stay: bool) -> None:
        while not (await worker.runtime.current()).head.token:  # noqa: ASYNC110 (the worker is starting)
            await asyncio.sleep(0.05)
        _console.print(f"Replaying {REPLAY_DAYS} days. The forecaster's page: {self.settings.http.url}")
        with Client(self.settings) as client, Live(console=_console, auto_refresh=False) as live:
            for step in self.replay.steps(self.hours, {0, 6, 12, 18, self.hours[-1] % 24}):
                live.update(await self._advance(worker, client, *step), refresh=True)
            live.stop()
            _console.print(f"\n{sum(client.ends(Topic.FORECASTS).values())} forecasts were published.")
            if stay:
                _console.print("The daemon is still running. Ctrl-C stops it.")
                for hour in range(self.hours.stop, self.replay.hours.stop):
                    await asyncio.sleep(hour * HOUR_S - now().timestamp() if self.simulated else 5)
                    await self._advance(worker, client, hour - 1, hour, True)
                await asyncio.Event().wait()

    async def _advance(self, worker: Worker, client: Client, after: int, until: int, is_issue: bool) -> Table:
        runtime = worker.runtime
        await asyncio.to_thread(self.replay.send, client, after, until, is_issue)
        while is_issue and not await _has_issued(worker, until):  # noqa: ASYNC110 (the worker is another task)
            await asyncio.sleep(0.01)
        label = "SIMULATED data" if self.simulated else "Replay"
        title = f"{label}: forecasts issued {stamp(time_of(until))}"
        table = Table(title=title, box=None, title_justify="left", pad_edge=False, collapse_padding=True)
        for heading in ("station", "target", "+1 h", "+24 h", "peak chance", "members' weight and NMB"):
            table.add_column(heading, justify="left" if heading in ("station", "target") else "right")
        for target in TARGETS:
            for place, station in enumerate(runtime.mirror.network.ids[:_SHOWN]):
                shard = place // runtime.mirror.head.shard_size
                if found := await results.forecasts(runtime.redis, runtime.keys, target, shard, station):
                    table.add_row(*map(Text, _row(msgspec.json.decode(found[0], type=Forecast))))
        return table


def _simulated() -> Archive:
    return simulate(
        _STATIONS, _TRAINING_DAYS + REPLAY_DAYS + _LIVE_DAYS, now() + timedelta(days=_LIVE_DAYS), seed=_SEED
    )


async def _has_issued(worker: Worker, hour: int) -> bool:
    head = (await worker.runtime.current()).head
    return bool(head.cycle and hour_of(head.cycle.issue_time) >= hour and not head.is_open)


def _row(forecast: Forecast) -> list[str]:
    target = TARGETS[forecast.target]
    values = [f"{forecast.value[:lead][-1]:.0f}" for lead in (1, 24)]
    chances = forecast.probabilities.get(target.probability_name(target.event), [])
    side = "<" if target.worse == "below" else ">"
    chance = f"{max(filter(None, chances), default=0):.0%} {side} {target.event:g}" if chances else ""
    members = (f"{each.weight[0]:.2f} {each.nmb[0]:+4.0%}" for each in forecast.members.values())
    return [forecast.station, f"{target.name}, {target.unit}", *values, chance, "  ".join(members)]
