"""Column names as people write them, brought to ours: `PM2.5 (µg/m³)` is `pm25_ugm3`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from processors.variables import to_canonical

_CELLS_JUDGED = 500
_SYMBOLS = {"μ": "u", "%": "_pct", "°c": "_c", "°f": "_f", "°": "_deg"}
_WORDS = {
    "pm_?2_5": "pm25",
    "pm_10": "pm10",
    "dew_point": "dewpoint",
    "deg_?(?=[cf]$)": "",
    "(?:m_s(?:_1)?|mps)$": "ms",
    "(?:km_h|kph)$": "kmh",
    "(?:kts|kn|knots)$": "kt",
    "ug_m_?3$": "ugm3",
    "mg_m_?3$": "mgm3",
    "kg_m_?3$": "kgm3",
    "w_m_?2$": "wm2",
    "kg_kg$": "kgkg",
    "g_kg$": "gkg",
}
_ALIASES = {
    **dict.fromkeys(("station_id", "icao"), "station"),
    **dict.fromkeys(("timestamp", "datetime", "date_time", "valid", "valid_time"), "time"),
    **dict.fromkeys(("lon", "long", "lng"), "longitude"),
    "lat": "latitude",
}
_KEYS = {
    "station",
    "time",
    "time_utc",
    "date",
    "metar",
    "model",
    "run_time",
    "lead_h",
    "latitude",
    "longitude",
}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold()
    for symbol, letters in _SYMBOLS.items():
        name = name.replace(symbol, letters)
    name = re.sub(r"[\W_]+", "_", name).strip("_")
    for word, ours in _WORDS.items():
        name = re.sub(f"(?:^|(?<=_)){word}", ours, name)
    return name


def our_names(header: Iterable[object], columns: Mapping[str, str]) -> list[str]:
    """Our name for each cell of a header. The user's mapping comes before the usual aliases."""
    mapping = {plain(theirs): plain(ours) for theirs, ours in columns.items()}
    names = [mapping.get(name, name) for name in map(plain, map(str, header))]
    taken = set(names)
    for position, name in enumerate(names):
        if name in _ALIASES and _ALIASES[name] not in taken:
            names[position] = _ALIASES[name]
            taken.add(_ALIASES[name])
    return names


def likeness(cells: Sequence[object], columns: Mapping[str, str]) -> int:
    """How many of a row's cells are names that we know. A header has two or more."""
    names = our_names(
        (cell for cell in cells[:_CELLS_JUDGED] if isinstance(cell, str) and len(cell) < 200), columns
    )
    return len({name for name in names if name in _KEYS or to_canonical(name)})
