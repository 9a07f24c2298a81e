"""What the API's query strings may hold. A station is a parameter, since its id may be any text."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from processors.state.history import MAX_HORIZON_H, PAST_H
from processors.stations import Station
from streamer.monitoring.observer import Observer
from streamer.web.answers import RefusalError

StationId = Annotated[str, Meta(description="The station's id, as in stations.csv")]
TargetName = Literal["visibility", "pm25", "dust"]
Format = Literal["json", "csv"]
Limit = Annotated[int, Meta(ge=1, le=1000, description="The most to list")]
Offset = Annotated[int, Meta(ge=0, description="How many to skip")]


class Question(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class StationsQuestion(Question, kw_only=True):
    station: StationId | None = None


class AboutTarget(Question, kw_only=True):
    target: TargetName = "visibility"


class AboutStation(AboutTarget, kw_only=True):
    station: StationId


class ForecastQuestion(AboutStation, kw_only=True):
    format: Format = "json"


class WhyQuestion(AboutStation, kw_only=True):
    lead_h: Annotated[int, Meta(ge=1, le=MAX_HORIZON_H, description="Hours from the issue time")] = 1


class ObservationsQuestion(Question, kw_only=True):
    station: StationId
    hours: Annotated[int, Meta(ge=1, le=PAST_H, description="How far back to go")] = 48
    format: Format = "json"


class OverviewQuestion(AboutTarget, kw_only=True):
    hours: Annotated[int, Meta(ge=1, le=MAX_HORIZON_H, description="How far ahead to look")] = MAX_HORIZON_H
    search: Annotated[str, Meta(description="Part of an id or a name, in any case")] = ""
    offset: Offset = 0
    limit: Limit = 50


class AlertsQuestion(Question, kw_only=True):
    station: StationId | None = None
    target: TargetName | None = None
    offset: Offset = 0
    limit: Limit = 100


class Place(NamedTuple):
    station: Station
    place: int
    shard: int


async def locate(observer: Observer, station: str) -> Place:
    head, network = await observer.glance()
    if station not in network.index:  # it may have only just joined
        head, network = await observer.look()
    if (place := network.index.get(station)) is None:
        raise RefusalError(404, f"there is no station {station[:80]!r}; /api/stations lists them")
    return Place(network.stations[place], place, place // head.shard_size)
