"""Open-Meteo: single model runs at stations. History and the live feed make the same request."""

import re
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any

import httpx
import msgspec
import numpy as np
import pandas as pd

from processors.stations import Station
from streamer.feeds.client import Client, RequestError
from streamer.feeds.units import column_name
from streamer.readers.canonical import canonical
from streamer.readers.records import Reading

LAST_LEAD_H = 120
STATIONS_A_REQUEST = 20

_SURFACE = {
    "visibility": "visibility",
    "temperature_2m": "temperature",
    "dew_point_2m": "dewpoint",
    "relative_humidity_2m": "relative_humidity",
    "surface_pressure": "pressure",
    "pressure_msl": "sea_level_pressure",
    "wind_speed_10m": "wind_speed",
    "wind_direction_10m": "wind_direction",
    "wind_speed_100m": "wind_speed_100m",
    "wind_direction_100m": "wind_direction_100m",
    "precipitation": "precipitation",
    "cloud_cover": "cloud_cover",
    "shortwave_radiation": "solar_radiation",
    "boundary_layer_height": "boundary_layer_height",
}
_ALOFT = {
    f"{quantity}_{level}hPa": f"{quantity}_{level}hpa"
    for level in (1000, 925, 850, 700, 500)
    for quantity in (
        "temperature",
        "relative_humidity",
        "wind_speed",
        "wind_direction",
        "geopotential_height",
    )
}
_AIR_QUALITY = {
    "pm2_5": "pm25",
    "pm10": "pm10",
    "nitrogen_dioxide": "no2",
    "ozone": "o3",
    "sulphur_dioxide": "so2",
    "carbon_monoxide": "co",
    "dust": "dust",
    "aerosol_optical_depth": "aod",
}
_QUANTITIES = _SURFACE | _ALOFT | _AIR_QUALITY
_SURFACE_ONLY = {"ecmwf_ifs"}  # asking it for pressure levels would cost three times as much, for nulls
_NO_SUCH_RUN = re.compile("model run is not available|modelRunUnavailable")


class Point(msgspec.Struct):
    latitude: Annotated[float, msgspec.Meta(ge=-90, le=90)]
    longitude: Annotated[float, msgspec.Meta(ge=-180, le=360)]
    utc_offset_seconds: int
    hourly_units: dict[str, str]
    hourly: dict[str, list[Any]]


class OpenMeteo(Client):
    name = "Open-Meteo"

    def sign(self, request: httpx.Request) -> None:
        if self._key:
            request.url = request.url.copy_add_param("apikey", self._key)

    def status(self, response: httpx.Response, body: bytes) -> int:
        # A reply is streamed, so an error can follow a status of 200, even after some data.
        if b"Unexpected error while streaming" not in body:
            return response.status_code
        return 400 if b"modelRunUnavailable" in body else 500

    def asked_wait_s(self, response: httpx.Response, body: bytes) -> float:
        for limit, period_s in ((b"Hourly API request limit", 3600), (b"Daily API request limit", 86_400)):
            if limit in body:
                return period_s - time.time() % period_s + 10
        return super().asked_wait_s(response, body)

    def runs(self, model: str, run_times: Sequence[datetime], stations: Sequence[Station]) -> Reading:
        """Those of the runs that the service has, each at every station."""
        tables = [table for run_time in run_times for table in self._run(model, run_time, stations)]
        return read_tables(tables, self.name)

    def _run(self, model: str, run_time: datetime, stations: Sequence[Station]) -> list[pd.DataFrame]:
        variables = [*_SURFACE] if model in _SURFACE_ONLY else [*_SURFACE, *_ALOFT]
        tables = []
        for first in range(0, len(stations), STATIONS_A_REQUEST):
            batch = stations[first : first + STATIONS_A_REQUEST]
            query = {
                "latitude": ",".join(f"{station.latitude:.4f}" for station in batch),
                "longitude": ",".join(f"{(station.longitude + 180) % 360 - 180:.4f}" for station in batch),
                "models": model,
                "run": f"{run_time:%Y-%m-%dT%H:%M}",
                "hourly": ",".join(variables),
                "forecast_hours": str(LAST_LEAD_H + 1),
                "wind_speed_unit": "ms",
                "timeformat": "unixtime",
            }
            try:
                body = self.get("/v1/forecast", query, calls=len(batch) * len(variables) / 10)
                points = self.decode(body if body.startswith(b"[") else b"[%b]" % body, list[Point])
                for station, point in zip(batch, points, strict=True):
                    tables.append(point_table(point, model, station.station, run_time))
            except RequestError as error:
                if _NO_SUCH_RUN.search(str(error)):
                    return []
                raise RequestError(f"{model}: {error}") from None
            except ValueError as error:
                raise RequestError(f"{self.name} sent a reply that cannot be read: {error}") from None
        return tables


def run_times(start: datetime, end: datetime, hours: Sequence[int]) -> list[datetime]:
    """The runs that begin in [start, end), newest first."""
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    days = range((end - midnight).days + 1)
    times = {midnight + timedelta(days=day, hours=hour) for day in days for hour in hours}
    return sorted((run_time for run_time in times if start <= run_time < end), reverse=True)


def valid_times(point: Point) -> pd.DatetimeIndex:
    stamps = point.hourly.get("time", [])
    if point.hourly_units.get("time") == "unixtime":
        times = pd.to_datetime(stamps, unit="s", utc=True)
    else:  # one offset holds for the whole reply, even across a change of the clocks
        local = pd.to_datetime(stamps, format="ISO8601", utc=True, errors="coerce")
        if local.hasnans:
            raise ValueError(f"its time {stamps[local.isna().argmax()]!r} is not as in 2024-03-01T06:00")
        times = local - pd.Timedelta(seconds=point.utc_offset_seconds)
    if times.empty or (times != times.floor("h")).any():
        raise ValueError("its times are missing or not whole hours in UTC; ask with timezone=GMT")
    return times


def point_table(point: Point, model: str, station: str, run_time: datetime) -> pd.DataFrame:
    """One place's hours that hold a value, in the units that the reply states. Raises ValueError."""
    columns = {}
    for variable in (name for name in _QUANTITIES if name in point.hourly):
        values = np.array(msgspec.convert(point.hourly[variable], list[float | None]), float)
        if np.isnan(values).all():  # what the model lacks comes as nulls, with the unit "undefined"
            continue
        unit = point.hourly_units.get(variable, "undefined")
        if (name := column_name(_QUANTITIES[variable], unit)) is None:
            raise ValueError(f"{variable} has the unknown unit {unit!r}")
        columns[name] = values
    for name in [name for name in columns if name.startswith("wind_speed")]:
        direction = name.replace("speed", "direction").rpartition("_")[0] + "_deg"
        if direction in columns:  # as components, like the winds in model files
            speed, angle = columns.pop(name), np.radians(columns.pop(direction))
            columns[name.replace("speed", "u")] = -speed * np.sin(angle)
            columns[name.replace("speed", "v")] = -speed * np.cos(angle)
    leads = (valid_times(point) - run_time) // pd.Timedelta(hours=1)
    table = pd.DataFrame(
        {"model": model, "station": station, "run_time": run_time, "lead_h": leads, **columns}
    )
    return table[(leads >= 0) & ~np.isnan([*columns.values()]).all(axis=0)] if columns else table[:0]


def read_tables(tables: Sequence[pd.DataFrame], source: str) -> Reading:
    filled = [table for table in tables if len(table)]
    return canonical(pd.concat(filled, ignore_index=True), source) if filled else Reading()
