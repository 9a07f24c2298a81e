"""One METAR or SPECI, decoded. Imports no pandas, because the daemon calls it for single messages.

The grammar and units of each group are python-metar's. Its parser is not used: it stops at the first
faulty group, reads `////` as 10 km, and guesses a wind's unit. Groups repeat endlessly between reports,
so each is decoded once.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import metar.Datatypes
import metar.Metar
import numpy as np

from model_store.errors import HazecastError
from processors.moisture import relative_humidity_pct
from streamer.times import as_utc

MAX_LENGTH = 2000
CLOCK_SLACK = timedelta(days=1)  # how far a report may be dated after the time that places it

# The package's type stubs leave out its patterns.
_GRAMMAR: Any = metar.Metar
_UNITS: Any = metar.Datatypes

Bound = Literal["at_least", "below"]

_HEADING = re.compile(
    r"(?:(?:METAR|SPECI) )*(?P<cor>COR )?(?P<station>[A-Z][A-Z0-9]{2,3}) (?P<cor2>COR )?"
    r"(?P<day>\d\d)(?P<hour>[01]\d|2[0-3])(?P<minute>[0-5]\d)Z?(?: |$)",
    re.ASCII,
)
_TAF_PERIOD = re.compile(r"\d{4}/\d{4}")
_CORRECTION = re.compile(r"CORR?|CC[A-Z]")
_FORECAST = re.compile(r" (?:TEMPO|BECMG|NOSIG|FCST|INTER\b|PROB\d\d|FM\d{4}|BLU|WHT|GRN|YLO|AMB|RED\b)")
_MILES_AND_FRACTION = re.compile(r"(?<= \d) (?=\d/\d\d?SM)")
_OKTAS = {"FEW": 1.5, "SCT": 3.5, "BKN": 6, "OVC": 8, "0VC": 8, "VV": 8}  # the middle of each class


class MetarError(HazecastError):
    """The text is no report, or the report holds nothing."""


class MetarReport(NamedTuple):
    station: str
    time: datetime
    corrected: bool
    visibility_bound: Bound | None
    values: dict[str, float]


class _Group(NamedTuple):
    values: dict[str, float]
    bound: Bound | None = None


def decode_metar(text: str, near: datetime) -> MetarReport:
    """The observed part of a report. `near`, when it was received, settles its month and year."""
    if len(text) > MAX_LENGTH:
        raise MetarError(f"a METAR may have {MAX_LENGTH} characters, and this has {len(text)}")
    text = " ".join(text.upper().split()).rstrip("= ")
    heading = _HEADING.match(text)
    if heading is None:
        raise MetarError(f"{text[:40]!r} does not start with a station and time, as in 'KSFO 081356Z'")
    if _TAF_PERIOD.match(text, heading.end()):
        raise MetarError(f"{text[:40]!r} is a forecast (TAF), not an observation")
    body, _, remarks = f" {text[heading.end() :]}".partition(" RMK")
    groups = _MILES_AND_FRACTION.sub("", _FORECAST.split(body, maxsplit=1)[0]).split()
    values, bound = _observed(groups)
    for remark in remarks.split():
        _add_remark(values, remark)
    if not values:
        raise MetarError(f"the report {text[:40]!r} holds no observation")
    if "temperature_c" in values and "dewpoint_c" in values:
        values["relative_humidity_pct"] = _humidity(values["temperature_c"], values["dewpoint_c"])
    corrected = bool(heading["cor"] or heading["cor2"]) or any(map(_CORRECTION.fullmatch, groups[:2]))
    time = _dated(int(heading["day"]), int(heading["hour"]), int(heading["minute"]), near)
    return MetarReport(heading["station"], time, corrected, bound, values)


def _dated(day: int, hour: int, minute: int, near: datetime) -> datetime:
    """The last time with this day of the month that is not well after `near`."""
    limit = as_utc(near).astimezone(UTC) + CLOCK_SLACK
    for back in range(3):
        year, month = divmod(limit.year * 12 + limit.month - 1 - back, 12)
        try:
            time = datetime(year, month + 1, day, hour, minute, tzinfo=UTC)
        except ValueError:  # this month is too short
            continue
        if time <= limit:
            return time
    raise MetarError(f"the report is dated day {day}, which no month has")


def _observed(groups: list[str]) -> _Group:
    values: dict[str, float] = {}
    bound = None
    seen: set[str] = set()
    for text in groups:
        kind, group = _decoded(text)
        if kind == "sky" and group.values:
            values["cloud_cover_pct"] = max(group.values["cloud_cover_pct"], values.get("cloud_cover_pct", 0))
        elif kind not in seen:  # the prevailing visibility comes before the minimum
            values |= group.values
            bound = bound or group.bound
        seen.add(kind)
        if kind in ("temperature", "pressure"):  # four digits this late are something else
            seen.add("visibility")
    return _Group(values, bound)


@lru_cache(maxsize=16384)
def _decoded(text: str) -> tuple[str, _Group]:
    for kind, (pattern, decode) in _GROUPS.items():
        if match := pattern.fullmatch(f"{text} "):
            try:
                if (group := decode(match)) is not None:
                    return kind, group
            except (ValueError, ZeroDivisionError):
                return kind, _Group({})
    return "other", _Group({})


def _wind(match: re.Match[str]) -> _Group | None:
    if not match["units"]:
        return None
    unit = match["units"] if match["units"] in ("MPS", "KMH") else "KT"
    speed = _UNITS.speed(match["speed"].lstrip("P").replace("O", "0"), unit).value("MPS")
    values = {"wind_speed_ms": round(speed, 2)}
    if speed and match["dir"].isdigit():
        values["wind_direction_deg"] = float(match["dir"])
    return _Group(values)


def _visibility(match: re.Match[str]) -> _Group:
    if match["vis"] == "CAVOK":
        return _Group({"visibility_m": 10_000.0, "cloud_cover_pct": 0.0}, "at_least")
    distance = match["dist"] or match["distu"]
    if distance == "9999":
        return _Group({"visibility_m": 10_000.0}, "at_least")
    if distance == "0000":
        return _Group({"visibility_m": 50.0}, "below")
    unit = match["units"] if match["units"] in ("SM", "KM") else "M"
    bounds: dict[str, Bound] = {"P": "at_least", "M": "below"}
    metres = _UNITS.distance(distance, unit).value("M")
    return _Group({"visibility_m": round(metres, 0)}, bounds.get(distance[0]))


def _sky(match: re.Match[str]) -> _Group | None:
    if match["cover"] == "///":
        return None
    return _Group({"cloud_cover_pct": _OKTAS.get(match["cover"], 0) * 12.5})


def _temperature(match: re.Match[str]) -> _Group | None:
    if len(match["temp"]) < 2:  # a fraction of a mile that lost its unit
        return None
    fields = {"temperature_c": match["temp"], "dewpoint_c": match["dewpt"]}
    known = {name: text for name, text in fields.items() if text and text[-1].isdigit()}
    return _Group({name: float(int(text.replace("M", "-"))) for name, text in known.items()})


def _pressure(match: re.Match[str]) -> _Group | None:
    if not match["unit"]:
        return None
    value = float(match["press"])
    if match["unit"] == "A" or match["unit2"]:
        value = _UNITS.pressure(value / 100, "IN").value("HPA")
    return _Group({"sea_level_pressure_hpa": round(value, 1)})


_GROUPS: dict[str, tuple[re.Pattern[str], Callable[[re.Match[str]], _Group | None]]] = {
    "visibility": (_GRAMMAR.VISIBILITY_RE, _visibility),
    "wind": (_GRAMMAR.WIND_RE, _wind),
    "sky": (_GRAMMAR.SKY_RE, _sky),
    "temperature": (_GRAMMAR.TEMP_RE, _temperature),
    "pressure": (_GRAMMAR.PRESS_RE, _pressure),
}


def _add_remark(values: dict[str, float], text: str) -> None:
    if match := _GRAMMAR.TEMP_1HR_RE.match(f"{text} "):
        for name, sign, digits in (("temperature_c", "tsign", "temp"), ("dewpoint_c", "dsign", "dewpt")):
            if match[digits]:
                tenths = int(match[digits]) * (-1 if match[sign] == "1" else 1)
                if abs(values.get(name, tenths / 10) - tenths / 10) <= 1:  # else the remark is garbled
                    values[name] = tenths / 10
    elif match := _GRAMMAR.PRECIP_1HR_RE.match(f"{text} "):
        values["precipitation_mm"] = round(int(match["precip"]) * 0.254, 2)


@lru_cache(maxsize=16384)
def _humidity(temperature: float, dewpoint: float) -> float:
    return round(min(float(relative_humidity_pct(np.array(temperature), np.array(dewpoint))), 100.0), 1)
