"""What the rolling state says about one station: its observations, its weights and its drivers."""

import asyncio
from datetime import datetime

import numpy as np
from aiohttp import web
from msgspec import Struct

from processors import attribution, dust_events
from processors.forecaster import Forecaster
from processors.fusion import bands_to
from processors.state.derived import Derived
from processors.state.history import Cases
from processors.state.records import HOUR_S
from processors.targets import TARGETS
from processors.variables import REPORTED
from streamer.messages.alerts import Driver
from streamer.messages.types import Series
from streamer.monitoring.observer import Observer
from streamer.storage import ledgers
from streamer.storage.mirror import Mirror
from streamer.times import hour_of, stamp, time_of
from streamer.web import forecasts
from streamer.web.answers import RefusalError, as_csv, series
from streamer.web.excerpt import Excerpt
from streamer.web.questions import AboutStation, ObservationsQuestion, WhyQuestion, locate

DRIVERS = 8


class Observations(Struct):
    """Hourly values that passed quality control. `targets` has them capped or graded, as forecasts are."""

    station: str
    time: list[datetime]
    variables: dict[str, Series]
    targets: dict[str, Series]
    dust_event: list[str | None]


class MemberRecord(Struct):
    """By lead band. `me` is null until enough hours have been verified."""

    nmb: Series
    me: Series
    weight: Series


class Weights(Struct):
    """The weights that a forecast would use at `time`."""

    station: str
    target: str
    model_version: str
    time: datetime
    bands: list[tuple[int, int]]
    members: dict[str, MemberRecord]


class Why(Struct):
    """Worked out from the present state, so it takes in reports and runs that came after the forecast.

    A positive contribution raises the forecast value. `groups` has each kind of input's share of the whole.
    Both are empty if the model cannot say.
    """

    forecast: str
    lead_h: int
    drivers: list[Driver]
    groups: dict[str, float]


def _latest_hour(mirror: Mirror) -> int:
    """Of the data and not of the clock, so that a replay shows its own last days."""
    head = mirror.head
    hours = [-(-head.newest[kind] // HOUR_S) for kind in ("observation", "pollutant") if kind in head.newest]
    return max([*hours, hour_of(head.cycle.issue_time) if head.cycle else 0])


async def observations(observer: Observer, asked: ObservationsQuestion) -> Observations | web.Response:
    """A station's recent observations, up to the network's newest report."""
    place = (await locate(observer, asked.station)).place
    mirror = await observer.runtime.current()
    hour, hours = _latest_hour(mirror), range(1 - asked.hours, 1)
    history, case = Derived(Excerpt(mirror, hour)), Cases(np.array([place]), np.array([hour]))
    values = {name: history.read(name, case, hours)[0] for name in REPORTED}
    variables = {name: series(each, 5) for name, each in values.items() if not np.isnan(each).all()}
    events = dust_events.label(*(values[name] for name in dust_events.VARIABLES))
    times = [time_of(hour + back) for back in hours]
    if asked.format == "csv":
        keys = {"station": [asked.station] * len(times), "time": [stamp(time) for time in times]}
        return as_csv("observations", {**keys, **variables, "dust_event": events})
    targets = {
        name: series(target.truth(history, mirror.network, case, hours)[0], 2)
        for name, target in TARGETS.items()
    }
    return Observations(asked.station, times, variables, targets, events)


async def weights(observer: Observer, asked: AboutStation) -> Weights:
    """A station's NMB, ME and weights, which move with each observation."""
    runtime, (_, place, shard) = observer.runtime, await locate(observer, asked.station)
    name = (await forecasts.decoded(observer, asked)).model_version
    mirror = await runtime.current()
    hour, stations = _latest_hour(mirror), mirror.stations_of(shard)
    history = Excerpt(mirror, hour)
    forecaster = await asyncio.to_thread(runtime.models.forecaster, asked.target, name, mirror.network)
    ledger = forecaster.empty_ledger(range(hour, hour + 1), stations)
    await ledgers.load(runtime.redis, runtime.keys.ledger(name, shard), ledger)
    ledger.totals = ledger.totals[..., [place - stations.start]]
    found = forecaster.weights(history, hour, range(place, place + 1), ledger)
    members = {
        member: MemberRecord(*(series(each[row, :, 0], 4) for each in (found.nmb, found.me, found.weight)))
        for row, member in enumerate(forecaster.learner.members)
    }
    return Weights(asked.station, asked.target, name, time_of(hour), bands_to(forecaster.horizon), members)


class Explainer:
    """One explanation at a time, so that questions never take more than a core from forecasting."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def why(self, observer: Observer, asked: WhyQuestion) -> Why:
        """The inputs that move one hour of a station's latest forecast most."""
        runtime, place = observer.runtime, (await locate(observer, asked.station)).place
        forecast = await forecasts.decoded(observer, asked)
        if asked.lead_h not in forecast.lead_h:
            raise RefusalError(400, f"the forecast's last lead_h is {forecast.lead_h[-1]}")
        async with self._turn:
            mirror, issue = await runtime.current(), hour_of(forecast.issue_time)
            history = Excerpt(mirror, issue)
            forecaster = await asyncio.to_thread(
                runtime.models.forecaster, asked.target, forecast.model_version, mirror.network
            )
            case = Cases(np.array([place]), np.array([issue]))
            found = await asyncio.to_thread(_explain, forecaster, history, case, asked.lead_h)
        if found is None:
            return Why(forecast.id, asked.lead_h, [], {})
        drivers = [Driver(*driver) for driver in found.drivers(0, DRIVERS)]
        return Why(forecast.id, asked.lead_h, drivers, found.group_shares())


def _explain(
    forecaster: Forecaster, history: Excerpt, case: Cases, lead_h: int
) -> attribution.Explanation | None:
    view = forecaster.view(history, case)
    return attribution.explain(forecaster.learner, forecaster.features(view).where(view.leads == lead_h))
