"""AviationWeather, IEM, OpenAQ and Open-Meteo on one loopback server, with simulated data.

    with WeatherServices() as services:
        subprocess.run(["hazecast", "init", "KSFO"], env=os.environ | services.environment)

It keeps each service's own habits: silent cuts, dropped Ks, local times, nulls, errors after a 200.
"""

import json
import math
import re
import threading
from collections import defaultdict
from datetime import UTC, datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from tests.servers.made_weather import metars, weather

KEY = "made-up-key-0123456789"
SITES = {  # latitude, longitude, elevation, country, name
    "KSFO": (37.6196, -122.3656, 2, "US", "San Francisco Intl"),
    "KOAK": (37.7178, -122.233, 3, "US", "Oakland Intl"),
    "KSJC": (37.3594, -121.9244, 13, "US", "San Jose Intl"),
    "PANC": (61.169, -150.0278, 38, "US", "Anchorage Intl"),
    "EGLL": (51.477, -0.461, 26, "GB", "London/Heathrow Intl"),
}
LOCAL = timezone(timedelta(hours=-8))
SENSORS = (("pm25", "\u00b5g/m³", 1), ("pm10", "\u00b5g/m³", 2), ("no2", "ppm", 0.001), ("nox", "ppm", 0.002))
MODEL_FIELDS = {  # the made field, its unit, and its change for each hPa of height
    "visibility": ("visibility", "m", 0),
    "temperature": ("temperature", "°C", -0.06),
    "dew_point": ("dewpoint", "°C", 0),
    "relative_humidity": ("humidity", "%", -0.05),
    "surface_pressure": ("pressure", "hPa", 0),
    "pressure_msl": ("pressure", "hPa", 0),
    "wind_speed": ("wind", "m/s", 0.03),
    "wind_direction": ("direction", "°", 0),
    "precipitation": (None, "mm", 0),
    "cloud_cover": ("cloud", "%", 0),
    "shortwave_radiation": ("sun", "W/m²", 0),
    "boundary_layer_height": ("mixing", "m", 0),
    "geopotential_height": ("temperature", "m", 10.5),
}


class Reply(NamedTuple):
    status: int
    body: object = ""  # text and bytes go as they are; anything else as JSON
    headers: tuple = ()


class Request(NamedTuple):
    service: str
    path: str
    query: dict


def _time(text, zone=UTC):
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _stamp(time):
    return {"utc": f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", "local": time.astimezone(LOCAL).isoformat()}


def _open_meteo_error(status, reason):
    return Reply(status, {"error": True, "reason": reason})


BUSY = {
    "aviationweather": Reply(429, {"status": "error", "error": "Too many requests"}, (("Retry-After", "0"),)),
    "iem": Reply(503, "ERROR: server over capacity, please try later"),
    "openaq": Reply(429, {"detail": "Too many requests"}, (("X-RateLimit-Reset", "0"),)),
    "open_meteo": Reply(200, "Unexpected error while streaming data: timeoutReached"),
}
DAILY_LIMIT = _open_meteo_error(429, "Daily API request limit exceeded. Please try again tomorrow.")


class WeatherServices:
    def __init__(self, now=None, *, history_days=None):
        self.frozen_now = now  # None follows the clock
        self.history_days = history_days  # how many UTC days the services hold, counting today; None is all
        self.sites = dict(SITES)
        self.extra_metars = []  # (station, time, text), served beside the made ones
        self.revised = {}  # (sensor, end of the hour) -> value, or None for an hour that is not there
        self.missing_runs = set()
        self.run_delay_h, self.levels_delay_h = 5, 6  # GFS's pressure levels come after its surface
        self.requests = []
        self._faults = defaultdict(list)

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.services = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self):
        """Variables that point every feed here, without pacing. They turn none on: `init` does."""
        variables = {"HAZECAST_FEEDS__OPENAQ__API_KEY": KEY, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        for service in BUSY:
            variables[f"HAZECAST_FEEDS__{service.upper()}__URL"] = f"{self.url}/{service}"
            variables[f"HAZECAST_FEEDS__{service.upper()}__CALLS_PER_MINUTE"] = "1e9"
        return variables

    @property
    def now(self):
        return self.frozen_now or datetime.now(UTC)

    def fail(self, service, reply=None, *, times=1, after=0):
        """Answer `after` requests as usual, then `times` with this reply, by default the service's "busy"."""
        self._faults[service] += [None] * after + [reply or BUSY[service]] * times

    def calls(self, service):
        return [request for request in self.requests if request.service == service]

    def answer(self, target, headers):
        url = urlsplit(target)
        _, service, path = url.path.split("/", 2)
        request = Request(service, f"/{path}", dict(parse_qsl(url.query)))
        self.requests.append(request)
        if self._faults[service] and (fault := self._faults[service].pop(0)):
            return fault
        match service, path.split("/"):
            case "aviationweather", ["api", "data", "stationinfo" | "metar" as product]:
                return self._aviationweather(product, request.query)
            case "iem", ["cgi-bin", "request", "asos.py"]:
                return self._iem(request.query)
            case "openaq", ["v3", *parts]:
                return self._openaq(parts, request.query, headers.get("X-API-Key"))
            case "open_meteo", ["v1", "forecast"]:
                return self._open_meteo(request.query)
        return Reply(404, {"detail": "Not Found"})

    def _held(self, start, end):
        """The part of a span that the services have, in Unix seconds."""
        if self.history_days is not None:
            midnight = self.now.replace(hour=0, minute=0, second=0, microsecond=0)
            start = max(start, midnight - timedelta(days=self.history_days - 1))
        return start.timestamp(), min(end, self.now).timestamp()

    def _metars(self, ids, start, end):
        """(seconds, station, text), oldest first."""
        start, end = self._held(start, end)
        reports = [(time.timestamp(), station, text) for station, time, text in self.extra_metars]
        for station in set(ids) & set(self.sites):
            latitude, longitude, _, country, _ = self.sites[station]
            made = metars(station, latitude, longitude, start, end, in_miles=country == "US")
            reports += [(second, station, text) for second, text in made]
        return sorted(report for report in reports if report[1] in ids and start <= report[0] <= end)

    def _aviationweather(self, product, query):
        if set(query) - {"ids", "format", "hours", "date"}:
            return Reply(400, {"status": "error", "error": "Unexpected query parameter provided"})
        ids = query["ids"].split(",")
        if product == "stationinfo":
            names = ("lat", "lon", "elev", "country", "site")
            known = sorted(set(ids) & set(self.sites))
            entries = [{"id": i, "icaoId": i, **dict(zip(names, self.sites[i], strict=True))} for i in known]
        else:
            end = _time(query["date"]) if "date" in query else self.now
            start = max(end - timedelta(hours=float(query.get("hours", 1.5))), self.now - timedelta(days=30))
            entries = [self._metar_entry(*report) for report in self._metars(ids, start, end)[::-1][:400]]
        return Reply(200, entries) if entries else Reply(204)

    def _metar_entry(self, second, station, text):
        rounded = datetime.fromtimestamp(round(second / 3600) * 3600, UTC)
        entry = {"icaoId": station, "obsTime": int(second), "reportTime": f"{rounded:%Y-%m-%dT%H:%M}:00.000Z"}
        if miles := re.search(r" (\d+)(?:/(\d))?SM| (\d{4}) ", text):
            value = int(miles[3]) / 1609.344 if miles[3] else int(miles[1]) / int(miles[2] or 1)
            entry["visib"] = "6+" if miles[3] == "9999" else "10+" if value >= 10 else round(value, 2)
        return entry | {"metarType": "METAR", "rawOb": f"METAR {text}"}

    def _iem(self, query):
        ids = query["station"].split(",")
        if not all(re.fullmatch("[A-Z0-9_]{3,4}", station) for station in ids):
            return Reply(422, "Invalid station identifier")
        lines = ["station,valid,metar"]
        if not query.get("format", "onlycomma").startswith("only"):
            lines.insert(0, "#DEBUG: Format Typ    -> comma")
        end = _time(query["ets"]) - timedelta(seconds=1)
        for second, station, text in self._metars(ids, _time(query["sts"]), end):
            lines.append(
                f"{station.removeprefix('K')},{datetime.fromtimestamp(second, UTC):%Y-%m-%d %H:%M},{text}"
            )
        return Reply(200, "\n".join(lines) + "\n")

    def locations(self):
        """North of each US airport: a closed monitor, a low-cost sensor, and then a working monitor."""
        for number, (latitude, longitude, _, country, name) in enumerate(self.sites.values(), 1):
            for kind in range(3 if country == "US" else 0):
                place = number * 10 + kind
                yield {
                    "id": place,
                    "name": f"{name} {('closed', 'low-cost', 'monitor')[kind]}",
                    "isMobile": False,
                    "isMonitor": kind != 1,
                    "coordinates": {"latitude": latitude + 0.01 * (kind + 1), "longitude": longitude},
                    "datetimeLast": _stamp(self.now - timedelta(days=0 if kind else 900)),
                    "distance": None,
                    "sensors": [
                        {
                            "id": place * 10 + i,
                            "name": f"{what} {unit}",
                            "parameter": {"name": what, "units": unit},
                        }
                        for i, (what, unit, _) in enumerate(SENSORS)
                    ],
                }

    def _openaq(self, parts, query, key):
        if key != KEY:
            return Reply(401, {"detail": "Invalid credentials"})
        limit, page = int(query.get("limit", 100)), int(query.get("page", 1))
        if limit > 1000 or int(query.get("radius", 0)) > 25_000:
            return Reply(422, [{"type": "less_than_equal", "msg": "Input should be less than or equal"}])
        match parts:
            case ["locations"]:
                results = list(
                    self._nearby(*map(float, query["coordinates"].split(",")), int(query["radius"]))
                )
            case ["locations", place] if results := [p for p in self.locations() if p["id"] == int(place)]:
                pass
            case ["sensors", sensor, "hours"]:
                results = self._hours(
                    int(sensor), *(_time(query[f"datetime_{x}"], LOCAL) for x in ("from", "to"))
                )
            case _:
                return Reply(404, {"detail": "Location not found"})
        results = results[(page - 1) * limit : page * limit]
        found = f">{limit}" if len(results) == limit else len(results)
        meta = {"name": "openaq-api", "website": "/", "page": page, "limit": limit, "found": found}
        return Reply(200, {"meta": meta, "results": results})

    def _nearby(self, latitude, longitude, radius):
        for place in self.locations():
            north, east = np.subtract(list(place["coordinates"].values()), (latitude, longitude))
            distance = 111_195 * math.hypot(north, east * math.cos(math.radians(latitude)))
            if distance <= radius:
                yield place | {"distance": distance}

    def _hours(self, sensor, start, end):
        name, unit, scale = SENSORS[sensor % 10]
        first, last = self._held(start + timedelta(microseconds=1), end)
        hours = np.arange(math.ceil(first / 3600), int(last // 3600) + 1)
        values = weather(hours, *list(self.sites.values())[sensor // 100 - 1][:2])["pm25"] * scale
        results = []
        for hour, made in zip(hours.tolist(), values.tolist(), strict=True):
            end = datetime.fromtimestamp(hour * 3600, UTC)
            if (value := self.revised.get((sensor, end), float(f"{made:.3g}"))) is not None:
                period = {
                    "label": "1hour",
                    "datetimeFrom": _stamp(end - timedelta(hours=1)),
                    "datetimeTo": _stamp(end),
                }
                results.append({"value": value, "parameter": {"name": name, "units": unit}, "period": period})
        return results

    def _open_meteo(self, query):
        model, run = query["models"], _time(query["run"])
        if model not in ("ecmwf_ifs", "gfs_global"):
            return _open_meteo_error(400, f"Cannot initialize MultiDomains from invalid String value {model}")
        places = list(zip(*(map(float, query[x].split(",")) for x in ("latitude", "longitude")), strict=True))
        age_h = (self.now - run) / timedelta(hours=1)
        too_old = self._held(run, run)[0] > run.timestamp()
        if run.hour % 6 or age_h < self.run_delay_h or too_old or run in self.missing_runs:
            if len(places) > 1:
                return Reply(
                    200, f"Unexpected error while streaming data: modelRunUnavailable(model: {model})"
                )
            reason = f"The requested model run is not available. Model: {model}, run: {query['run']}Z"
            return _open_meteo_error(400, reason)
        has_levels = model == "gfs_global" and age_h >= self.levels_delay_h
        points = [self._point(query, run, *place, has_levels) for place in places]
        return Reply(200, points if len(points) > 1 else points[0])

    def _point(self, query, run, latitude, longitude, has_levels):
        leads = np.arange(int(query.get("forecast_hours", 168)))
        hours = int(run.timestamp()) // 3600 + leads
        made = weather(hours + leads / 60, latitude, longitude)  # a timing error that grows with the lead
        units, hourly = {"time": query.get("timeformat", "iso8601")}, {"time": (hours * 3600).tolist()}
        if units["time"] == "iso8601":
            hourly["time"] = np.datetime_as_string(hours.astype("datetime64[h]"), "m").tolist()
        for variable in query["hourly"].split(","):
            quantity, level = re.fullmatch(r"(.+?)(?:_\d+m|_(\d+)hPa)?", variable).groups()
            field, unit, lapse = MODEL_FIELDS[quantity]
            values = made.get(field, 0.0 * leads) + lapse * (1010 - int(level or 1010))
            if unit == "m/s" and query.get("wind_speed_unit") != "ms":
                values, unit = values * 3.6, "km/h"
            units[variable], hourly[variable] = unit, values.round(1).tolist()
            if level and not has_levels:
                units[variable], hourly[variable] = "undefined", [None] * len(leads)
            elif quantity in ("precipitation", "shortwave_radiation"):
                hourly[variable][0] = None  # they cover the hour before
        cell = {"latitude": round(latitude * 4) / 4, "longitude": round(longitude * 4) / 4}
        return cell | {"utc_offset_seconds": 0, "timezone": "GMT", "hourly_units": units, "hourly": hourly}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, headers = self.server.services.answer(self.path, self.headers)
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
