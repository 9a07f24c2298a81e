"""AviationWeather: recent METARs, and where stations are."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from math import ceil
from typing import Annotated

import msgspec
import pandas as pd

from processors.stations import Station
from streamer.feeds.client import Client
from streamer.readers.canonical import canonical
from streamer.readers.records import Reading

STATIONS_A_REQUEST = 50
_FULL_REPLY = 390  # replies are cut, without a word, at about 400 entries
_UNITED_STATES = {"US", "PR", "VI", "GU", "MP", "AS"}


class Report(msgspec.Struct, frozen=True):
    station: str = msgspec.field(name="icaoId")
    # Not `reportTime`, which is rounded.
    time: Annotated[int, msgspec.Meta(ge=0, lt=2**33)] = msgspec.field(name="obsTime")
    metar: str | None = msgspec.field(name="rawOb", default=None)
    miles: float | str | None = msgspec.field(name="visib", default=None)


class _Site(msgspec.Struct, rename="camel"):
    lat: float
    lon: float
    icao_id: str | None = None
    site: str | None = None
    elev: float | None = None
    country: str | None = None


def is_icao(station: str) -> bool:
    return re.fullmatch("[A-Z][A-Z0-9]{3}", station) is not None


def airports(stations: Iterable[Station]) -> list[Station]:
    return [station for station in stations if is_icao(station.station)]


class AviationWeather(Client):
    name = "AviationWeather"

    def locate(self, ids: Sequence[str]) -> dict[str, Station]:
        """Those of the stations that the service knows."""
        found = {}
        for first in range(0, len(ids), STATIONS_A_REQUEST):
            query = {"ids": ",".join(ids[first : first + STATIONS_A_REQUEST]), "format": "json"}
            for site in self.decode(self.get("/api/data/stationinfo", query) or b"[]", list[_Site]):
                ceiling_m = 16_093 if site.country in _UNITED_STATES else 10_000  # `10SM`, and `9999`
                if site.icao_id:
                    found[site.icao_id] = Station(
                        site.icao_id, site.lat, site.lon, site.site, site.elev, ceiling_m
                    )
        return found

    def reports(self, stations: Sequence[Station], start: datetime, end: datetime) -> list[Report]:
        hours = ceil((end - start) / timedelta(hours=1))
        return list(dict.fromkeys(self._reports([station.station for station in stations], end, hours)))

    def _reports(self, ids: Sequence[str], end: datetime, hours: int) -> list[Report]:
        query = {
            "ids": ",".join(ids),
            "format": "json",
            "date": f"{end:%Y-%m-%dT%H:%M:%SZ}",
            "hours": str(hours),
        }
        reports = self.decode(self.get("/api/data/metar", query) or b"[]", list[Report])
        # There are no pages, so a reply that may be cut is asked for again in halves.
        if len(reports) >= _FULL_REPLY and len(ids) > 1:
            return self._reports(ids[::2], end, hours) + self._reports(ids[1::2], end, hours)
        if len(reports) >= _FULL_REPLY and hours > 3:
            half = hours // 2  # the halves overlap, since a span may leave out its ends
            earlier = self._reports(ids, end - timedelta(hours=half), hours - half)
            return earlier + self._reports(ids, end, half + 1)
        return reports


def read_reports(reports: Sequence[Report], source: str = AviationWeather.name) -> Reading:
    """Values come from the report's own text, as they do in history. `visib` is rounded, and in miles."""
    if not reports:
        return Reading()
    table = pd.DataFrame(map(msgspec.structs.asdict, reports))
    miles = table.pop("miles").astype("str")
    table["time"] = pd.to_datetime(table["time"], unit="s", utc=True)
    table["visibility_mi"] = pd.to_numeric(miles.str.rstrip("+"), errors="coerce").where(
        table["metar"].isna()
    )
    # `10SM` is the most that a US station reports, which only the plus sign shows.
    at_ceiling = miles.str.endswith("+") & (
        table["metar"].isna() | table["metar"].astype("str").str.contains(" 10SM")
    )
    table["visibility_bound"] = at_ceiling.map({True: "at_least", False: None})
    return canonical(table, source)
