"""A station's forecasts, as the bytes that were published: one round trip to Redis, and no re-encoding."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec
from aiohttp import web

from streamer.messages.types import Forecast
from streamer.monitoring.observer import Observer
from streamer.storage import results
from streamer.times import stamp
from streamer.web.answers import RefusalError, as_csv
from streamer.web.questions import AboutStation, ForecastQuestion, locate

_SERIES = ("value", "raw", "q10", "q50", "q90", "entropy", "wet")


async def last_two(observer: Observer, asked: AboutStation) -> list[msgspec.Raw]:
    """A station's latest forecast and the one before it, if there are so many."""
    runtime, shard = observer.runtime, (await locate(observer, asked.station)).shard
    found = await results.forecasts(runtime.redis, runtime.keys, asked.target, shard, asked.station)
    return [msgspec.Raw(content) for content in found]


async def latest(observer: Observer, asked: ForecastQuestion) -> msgspec.Raw | web.Response:
    """A station's latest forecast."""
    content = await _latest(observer, asked)
    if asked.format == "csv":
        return as_csv(f"{asked.target}-forecast", _columns(msgspec.json.decode(content, type=Forecast)))
    return content


async def decoded(observer: Observer, asked: AboutStation) -> Forecast:
    return msgspec.json.decode(await _latest(observer, asked), type=Forecast)


async def _latest(observer: Observer, asked: AboutStation) -> msgspec.Raw:
    if not (found := await last_two(observer, asked)):
        raise RefusalError(404, f"{asked.station!r} has no {asked.target} forecast")
    return found[0]


def _columns(forecast: Forecast) -> dict[str, Sequence[object]]:
    leads = forecast.lead_h
    return {
        "station": [forecast.station] * len(leads),
        "issue_time": [stamp(forecast.issue_time)] * len(leads),
        "lead_h": leads,
        "valid_time": [stamp(forecast.issue_time + timedelta(hours=lead)) for lead in leads],
        **{name: values for name in _SERIES if (values := getattr(forecast, name))},
        **forecast.probabilities,
        **{f"member_{name}": member.value for name, member in forecast.members.items()},
        "flags": [" ".join(forecast.flags)] * len(leads),
    }
