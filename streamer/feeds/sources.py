"""The sources of history that `fetch` downloads from, behind one shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from processors.stations import Station
from streamer.feeds import open_meteo
from streamer.feeds.aviationweather import airports
from streamer.feeds.client import Patience
from streamer.feeds.iem import Iem
from streamer.feeds.openaq import OpenAq, read_means
from streamer.readers.records import Reading
from streamer.settings.feeds import FeedSettings, OpenAqSettings, OpenMeteoSettings


@dataclass(frozen=True)
class Source:
    name: str
    download: Callable[[Sequence[Station], datetime, datetime], Reading]  # what is dated in [start, end)
    covered: Callable[[Sequence[Station]], Sequence[Station]]
    stations_a_part: int
    days_a_part: int
    why_not_covered: str = ""


def history_sources(settings: FeedSettings, patience: Patience, now: datetime) -> list[Source]:
    """The sources that are turned on."""
    sources = []
    if settings.iem.enabled:
        sources.append(
            Source("iem", Iem(settings.iem, patience).observations, airports, 20, 92, "not an ICAO id")
        )
    if settings.openaq.enabled:
        sources.append(_openaq(settings.openaq, patience, now))
    if settings.open_meteo.enabled:
        runs = partial(_runs, open_meteo.OpenMeteo(settings.open_meteo, patience), settings.open_meteo)
        sources += [
            Source(model, partial(runs, model), list, open_meteo.STATIONS_A_REQUEST, 7)
            for model in settings.open_meteo.models
        ]
    return sources


def _openaq(settings: OpenAqSettings, patience: Patience, now: datetime) -> Source:
    service = OpenAq(settings, patience)

    def covered(stations: Sequence[Station]) -> list[Station]:
        found = {station: place for station in stations if (place := service.location(station, now))}
        for station, place in found.items():
            distance = "" if place.distance is None else f", {place.distance / 1000:.1f} km away"
            patience.announce(
                f"openaq: {station.station} takes location {place.id}, {place.name!r}{distance}"
            )
        return list(found)

    def download(stations: Sequence[Station], start: datetime, end: datetime) -> Reading:
        instant = timedelta(seconds=1)  # the service's spans leave out their start, and ours their end
        reading = read_means(service.hours(stations[0], start - instant, end - instant, now))
        return _delayed(reading, "time", settings.delay_h)

    return Source(
        "openaq", download, covered, 1, 82, f"no working PM2.5 sensor within {settings.radius_km:g} km"
    )


def _runs(
    service: open_meteo.OpenMeteo,
    settings: OpenMeteoSettings,
    model: str,
    stations: Sequence[Station],
    start: datetime,
    end: datetime,
) -> Reading:
    reading = service.runs(model, open_meteo.run_times(start, end, settings.history_run_hours), stations)
    return _delayed(reading, "run_time", settings.delay_h)


def _delayed(reading: Reading, column: str, hours: float) -> Reading:
    """Training must not see a record sooner than the live feed would have had it."""
    for table in reading.tables.values():
        table["available_time"] = table[column] + timedelta(hours=hours)
    return reading
