"""The station list."""

from pathlib import Path

import numpy as np
import pandas as pd

from processors.stations import MAX_STATIONS, Station
from processors.variables import METRES_IN
from streamer.readers.numbers import read_numbers
from streamer.readers.sheet import FileError, Sheet
from streamer.readers.tables import read_sheets
from streamer.settings.reading import DEFAULTS, ReadingSettings

_LIMITS = {
    "latitude": (-90, 90),
    "longitude": (-180, 360),
    "elevation_m": (-500, 9000),
    "visibility_max_m": (100, 200_000),
    "roughness_length_m": (1e-7, 10),
    "displacement_height_m": (0, 100),
    "grain_diameter_um": (0.1, 5000),
}
_COORDINATES = ("latitude", "longitude")


def read_stations(path: Path, settings: ReadingSettings = DEFAULTS) -> list[Station]:
    """Every station of a list. Any fault is an error, since a station left out would go without forecasts."""
    sheets = read_sheets(path, settings)
    sheet = next((sheet for sheet in sheets if "latitude" in sheet), sheets[0])
    sheet.require("station", *_COORDINATES)
    sheet.skip_empty_rows()
    if not 0 < sheet.kept.sum() <= MAX_STATIONS:
        raise sheet.error(f"lists {sheet.kept.sum():,} stations; it must list from 1 to {MAX_STATIONS:,}")
    table = pd.DataFrame({"station": sheet.ids("station")})
    sheet.refuse(table["station"].duplicated().to_numpy(), "station", "is listed twice")
    if "name" in sheet:
        table["name"] = sheet.text("name").str.normalize("NFC")
    table = table.assign(**_numbers(sheet))
    if sheet.refused:
        first = min(sheet.refused, key=lambda refusal: refusal.line or 0)
        raise FileError(first._replace(cause=first.cause.partition(";")[0]))
    table["longitude"] = table["longitude"].mask(
        table["longitude"] > 180, (table["longitude"] - 360).round(9)
    )
    records = table[sheet.kept].to_dict("records")
    return [Station(**{str(key): value for key, value in row.items() if pd.notna(value)}) for row in records]


def _numbers(sheet: Sheet) -> dict[str, np.ndarray]:
    columns = {name: (name, 1.0) for name in _LIMITS if name in sheet}
    for name in ("elevation_m", "visibility_max_m"):
        for unit, metres in METRES_IN.items():
            if name[:-1] + unit in sheet and name not in sheet:
                columns[name[:-1] + unit] = (name, metres)
    numbers = {}
    for column, given in read_numbers(sheet, list(columns), small=_COORDINATES).items():
        name, scale = columns[column]
        low, high = _LIMITS[name]
        values = numbers[name] = given.astype(float) * scale
        absent = np.isnan(values) & (name in _COORDINATES)
        sheet.refuse(absent | (values < low) | (values > high), column, f"is not from {low:g} to {high:g}")
    return numbers
