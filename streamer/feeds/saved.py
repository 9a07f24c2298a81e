"""Replies of the services, saved as JSON files."""

import json
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from processors.stations import Station
from streamer.feeds import aviationweather, open_meteo, openaq
from streamer.readers.records import Reading, Refusal, merged

MAX_DISTANCE_KM = 50  # a reply gives the centre of a grid cell, not the place that was asked for
_EARTH_RADIUS_KM = 6371


def read_saved_reply(path: Path, stations: Sequence[Station] | None) -> Reading | None:
    """What a saved reply holds, or None if the file is no such reply."""
    try:
        reply = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return None
    try:
        return _read(reply, path, stations or ())
    except ValueError as error:  # msgspec's errors are of this kind too
        return Reading(refused=[Refusal(str(path), None, str(error))])


def _read(reply: Any, path: Path, stations: Sequence[Station]) -> Reading | None:
    entries = reply if isinstance(reply, list) else [reply]
    match entries[:1]:
        case [{"icaoId": _, "obsTime": _}]:
            return aviationweather.read_reports(
                msgspec.convert(entries, list[aviationweather.Report]), str(path)
            )
        case [{"meta": _, "results": [{"period": _}, *_] as results}]:
            return _openaq(msgspec.convert(results, list[openaq.Measurement], strict=False), path, stations)
        case [{"meta": _, "results": [{"sensors": _}, *_]}]:
            raise ValueError("is OpenAQ's list of locations and their sensors; it holds no measurements")
        case [{"meta": {"name": "openaq-api"}}]:
            raise ValueError("is an OpenAQ reply that holds no measurements over periods")
        case [{"utc_offset_seconds": _, "hourly": _}]:
            points = msgspec.convert(entries, list[open_meteo.Point], strict=False)
            return merged(_open_meteo(point, path, stations) for point in points)
        case [{"utc_offset_seconds": _, "generationtime_ms": _}]:
            raise ValueError("is an Open-Meteo reply without hourly values")
        case [{"error": True, "reason": str(reason)}]:
            raise ValueError(f"is an error from Open-Meteo: {reason[:200]!r}")
    return None


def _openaq(measurements: list[openaq.Measurement], path: Path, stations: Sequence[Station]) -> Reading:
    if any(m.period.datetime_to.utc - m.period.datetime_from.utc > timedelta(hours=1) for m in measurements):
        raise ValueError("holds means over more than an hour; ask OpenAQ for /hours")
    ids = [station.station for station in stations]
    if len(ids) > 1 and path.stem not in ids:
        raise ValueError(f"an OpenAQ reply names no station; name the file for one, as in {ids[0]}.json")
    station = ids[0] if len(ids) == 1 else path.stem
    return openaq.read_means(openaq.by_period(measurements, station), source=str(path))


def _open_meteo(point: open_meteo.Point, path: Path, stations: Sequence[Station]) -> Reading:
    times = open_meteo.valid_times(point)
    table = open_meteo.point_table(point, "open-meteo", _nearest(point, stations), times.min())
    if table.empty:
        raise ValueError("is an Open-Meteo reply with no value of a variable that we use")
    # The reply may be spliced from many runs, so no backtest may use it as a forecast.
    reading = open_meteo.read_tables([table.assign(available_time=times.max())], str(path))
    reading.notes.append(
        f"{path}: names no run; leads count from its first hour, and it is available from its last"
    )
    return reading


def _nearest(point: open_meteo.Point, stations: Sequence[Station]) -> str:
    place = f"{point.latitude:.2f},{point.longitude:.2f}"
    if not stations:
        return place
    latitudes, longitudes = np.radians([(station.latitude, station.longitude) for station in stations]).T
    latitude, longitude = np.radians([point.latitude, point.longitude])
    cosines = np.sin(latitude) * np.sin(latitudes) + np.cos(latitude) * np.cos(latitudes) * np.cos(
        longitudes - longitude
    )
    if cosines.max() < np.cos(MAX_DISTANCE_KM / _EARTH_RADIUS_KM):
        raise ValueError(f"is for {place}, which is more than {MAX_DISTANCE_KM} km from every station")
    return stations[int(cosines.argmax())].station
