"""OpenAQ: hourly pollutants from the monitor that stands in for each station."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Generic, NamedTuple, TypeVar

import httpx
import msgspec
import pandas as pd

from model_store.errors import HazecastError
from processors.stations import Station
from processors.variables import to_canonical
from streamer.feeds.client import Client, Patience, RequestError
from streamer.feeds.units import column_name
from streamer.readers.canonical import canonical
from streamer.readers.records import Reading, Refusal
from streamer.settings.feeds import OpenAqSettings

T = TypeVar("T")
PAGE = 1000
_MAX_PAGES = 20
_STILL_REPORTING = timedelta(days=30)


class _Stamp(msgspec.Struct):
    utc: Annotated[datetime, msgspec.Meta(tz=True)]


class _Period(msgspec.Struct, rename="camel"):
    datetime_from: _Stamp
    datetime_to: _Stamp


class _Parameter(msgspec.Struct):
    name: str
    units: str


class Measurement(msgspec.Struct):
    value: float | None
    parameter: _Parameter
    period: _Period


class _Sensor(msgspec.Struct):
    id: int
    parameter: _Parameter


class Location(msgspec.Struct, rename="camel"):
    id: int
    sensors: list[_Sensor]
    name: str | None = None
    is_monitor: bool = False
    is_mobile: bool = False
    distance: float | None = None
    datetime_last: _Stamp | None = None


class Page(msgspec.Struct, Generic[T]):
    results: list[T]


class Means(NamedTuple):
    station: str
    time: datetime  # the end of the period
    values: tuple[tuple[str, float], ...]


class OpenAq(Client):
    name = "OpenAQ"

    def __init__(self, settings: OpenAqSettings, patience: Patience) -> None:
        if settings.api_key is None:
            raise HazecastError(
                "OpenAQ needs a key: set HAZECAST_FEEDS__OPENAQ__API_KEY, or turn that feed off"
            )
        super().__init__(settings, patience)
        self._settings = settings
        self._pinned = {station.lower(): location for station, location in settings.locations.items()}
        self._chosen: dict[Station, tuple[datetime, Location | None]] = {}

    def sign(self, request: httpx.Request) -> None:
        request.headers["X-API-Key"] = self._key

    def asked_wait_s(self, response: httpx.Response, body: bytes) -> float:
        reset = response.headers.get("X-RateLimit-Reset", "")
        if response.status_code == 429 and reset.isdecimal() and "Retry-After" not in response.headers:
            return float(reset)
        return super().asked_wait_s(response, body)

    def location(self, station: Station, now: datetime) -> Location | None:
        """The location pinned in the settings, else the best one nearby, chosen anew each day."""
        if station not in self._chosen or now - self._chosen[station][0] > timedelta(days=1):
            self._chosen[station] = now, self._choose(station, now)
        return self._chosen[station][1]

    def hours(self, station: Station, start: datetime, end: datetime, now: datetime) -> list[Means]:
        """Means of the hours that end in (start, end]."""
        location = self.location(station, now)
        # Times with no zone would be taken as local.
        query = {"datetime_from": start.isoformat(), "datetime_to": end.isoformat()}
        measurements = [
            measurement
            for sensor in sorted(location.sensors if location else [], key=lambda sensor: sensor.id)
            if sensor.parameter.name in self._settings.pollutants
            for measurement in self._pages(f"/v3/sensors/{sensor.id}/hours", query, Page[Measurement])
        ]
        return by_period(measurements, station.station)

    def _choose(self, station: Station, now: datetime) -> Location | None:
        if pinned := self._pinned.get(station.station.lower()):  # names in variables lose their case
            return next(
                iter(self.decode(self.get(f"/v3/locations/{pinned}", {}), Page[Location]).results), None
            )
        query = {
            "coordinates": f"{station.latitude:.4f},{(station.longitude + 180) % 360 - 180:.4f}",
            "radius": f"{self._settings.radius_km * 1000:.0f}",
        }
        usable = [
            location
            for location in self._pages("/v3/locations", query, Page[Location])
            if not location.is_mobile
            and location.datetime_last
            and now - location.datetime_last.utc < _STILL_REPORTING
            and any(sensor.parameter.name == "pm25" for sensor in location.sensors)
        ]
        return min(
            usable, key=lambda place: (not place.is_monitor, place.distance or 0, place.id), default=None
        )

    def _pages(self, path: str, query: Mapping[str, str], shape: type[Page[T]]) -> Iterator[T]:
        for page in range(1, _MAX_PAGES + 1):
            results = self.decode(self.get(path, {**query, "limit": PAGE, "page": page}), shape).results
            yield from results
            if len(results) < PAGE:  # `meta.found` is no guide: it may be ">1000"
                return
        raise RequestError(f"{self.name} sent more than {_MAX_PAGES} pages for {path}")


def by_period(measurements: Iterable[Measurement], station: str) -> list[Means]:
    """Of two sensors for the same pollutant and unit, the later counts."""
    values: dict[datetime, dict[str, float]] = defaultdict(dict)
    for measurement in measurements:
        quantity, unit = measurement.parameter.name, measurement.parameter.units
        if measurement.value is not None:
            name = column_name(quantity, unit) or f"{quantity}_unknown"  # which reading refuses, by name
            values[measurement.period.datetime_to.utc.astimezone(UTC)][name] = measurement.value
    return [Means(station, time, tuple(row.items())) for time, row in sorted(values.items())]


def read_means(means: Sequence[Means], earlier: Collection[Means] = (), source: str = OpenAq.name) -> Reading:
    """A period that is among the `earlier` ones has been revised, and is marked so that it replaces them."""
    table = pd.DataFrame([{"station": row.station, "time": row.time, **dict(row.values)} for row in means])
    if not any(map(to_canonical, table.columns)):
        cause = f"holds no variable and unit that we use, only {', '.join(table.columns[2:])}"
        return Reading(refused=[Refusal(source, None, cause)] if means else [])
    if earlier:
        known = {(row.station, row.time) for row in earlier}
        table["corrected"] = [(row.station, row.time) in known for row in means]
    return canonical(table, source)
