"""METAR history from the Iowa Environmental Mesonet, with the columns it comes with."""

from collections.abc import Collection

from streamer.readers.sheet import Sheet

_COLUMNS = {
    "tmpf": "temperature_f",
    "tmpc": "temperature_c",
    "dwpf": "dewpoint_f",
    "dwpc": "dewpoint_c",
    "relh": "relative_humidity_pct",
    "drct": "wind_direction_deg",
    "sknt": "wind_speed_kt",
    "sped": "wind_speed_mph",
    "p01i": "precipitation_in",
    "p01m": "precipitation_mm",
    "alti": "sea_level_pressure_inhg",
    "vsby": "visibility_mi",
}


def translate(sheet: Sheet, listed: Collection[str]) -> None:
    """Give a download our column names, and its stations their ICAO ids. Other tables stay as they are."""
    theirs = {name: ours for name, ours in _COLUMNS.items() if name in sheet and ours not in sheet}
    if "station" not in sheet or "run_time" in sheet or not (theirs or "metar" in sheet):
        return
    station = sheet.text("station")
    full = {name[1:]: name for name in listed if len(name) == 4 and name.startswith("K")}
    if "metar" in sheet:
        reports = sheet.text("metar").replace("M", None)
        if (station.str.len() == 3).any():  # US ids come without their first letter
            icao = reports.str.extract(r"\b([KPT][A-Z0-9]{3}) \d{6}Z", expand=False)
            full |= {name[1:]: name for name in icao.dropna().unique()}
        # The columns are rounded copies of the report, which alone is what a live feed would give.
        sheet.cells = sheet.cells.assign(
            metar=reports, **{n: sheet.cells[n].where(reports.isna()) for n in theirs}
        )
    renamed = {short: name for short, name in full.items() if short not in listed}
    sheet.cells = sheet.cells.rename(columns=theirs).assign(
        station=station.map(renamed).astype("str").fillna(station)
    )
