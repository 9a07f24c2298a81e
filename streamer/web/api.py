"""The API's routes. Each is a function from a question to an answer, which also makes its description."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, get_type_hints

import msgspec
from aiohttp import web

from processors.stations import Station
from streamer.alerts import queries
from streamer.alerts.controls import Controls
from streamer.messages.alerts import Alert
from streamer.messages.types import Forecast
from streamer.monitoring.assessment import assess
from streamer.monitoring.observer import Observer
from streamer.monitoring.status import Status
from streamer.storage import results
from streamer.web import forecasts, overview, station
from streamer.web.answers import RefusalError, as_json
from streamer.web.questions import AboutTarget, AlertsQuestion, Question, StationsQuestion, locate


class Endpoint(NamedTuple):
    path: str
    work: Callable[[Observer, Any], Awaitable[object]]
    answer: object  # the type of its JSON

    @property
    def question(self) -> type[Question]:
        found: type[Question] = get_type_hints(self.work)["asked"]
        return found

    def route(self, observer: Observer) -> web.RouteDef:
        return web.get(self.path, partial(self._respond, observer, self.question))

    async def _respond(
        self, observer: Observer, question: type[Question], request: web.Request
    ) -> web.Response:
        try:
            asked = msgspec.convert(dict(request.query), question, strict=False)
        except msgspec.ValidationError as error:
            raise RefusalError(400, f"bad query: {error}; see /api/openapi.json") from None
        answer = await self.work(observer, asked)
        return answer if isinstance(answer, web.Response) else as_json(answer)


class ActiveAlerts(msgspec.Struct):
    """`alerts` is a page of `matches`."""

    matches: int
    alerts: list[Alert]


async def _status(observer: Observer, asked: Question) -> Status:
    """Whether all is well, and the age of each feed and forecast."""
    return await assess(observer, await observer.look())


async def _stations(observer: Observer, asked: StationsQuestion) -> list[Station]:
    """The stations on the list, or one of them."""
    if asked.station is not None:
        return [(await locate(observer, asked.station)).station]
    return (await observer.look()).network.listed


async def _scores(observer: Observer, asked: AboutTarget) -> list[results.LiveScore]:
    """Scores over the last ten days, beside those of persistence and the raw NWP model."""
    return await results.live_scores(observer.runtime.redis, observer.runtime.keys, asked.target)


async def _alerts(observer: Observer, asked: AlertsQuestion) -> ActiveAlerts:
    """The active alerts, worst first."""
    matches = [
        alert
        for alert in await observer.alerts(await observer.look())
        if asked.station in (None, alert.station) and asked.target in (None, alert.target)
    ]
    return ActiveAlerts(len(matches), matches[asked.offset : asked.offset + asked.limit])


async def _controls(observer: Observer, asked: Question) -> Controls:
    """The mutes and sensor exclusions in force."""
    return await queries.controls(observer.runtime)


def endpoints() -> list[Endpoint]:
    return [
        Endpoint("/api/status", _status, Status),
        Endpoint("/api/stations", _stations, list[Station]),
        Endpoint("/api/overview", overview.overview, overview.Overview),
        Endpoint("/api/forecast", forecasts.latest, Forecast),
        Endpoint("/api/forecasts", forecasts.last_two, list[Forecast]),
        Endpoint("/api/observations", station.observations, station.Observations),
        Endpoint("/api/weights", station.weights, station.Weights),
        Endpoint("/api/why", station.Explainer().why, station.Why),
        Endpoint("/api/scores", _scores, list[results.LiveScore]),
        Endpoint("/api/alerts", _alerts, ActiveAlerts),
        Endpoint("/api/alerts/controls", _controls, Controls),
    ]
