"""From a table's cells to checked records in canonical units."""

from collections.abc import Collection
from datetime import UTC
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from processors import quality
from processors.arrays import Floats, fill
from processors.variables import AOD, MODEL_ONLY, REPORTED, Kind, parse, to_canonical
from streamer.readers import iem
from streamer.readers.metar import CLOCK_SLACK, MetarError, decode_metar
from streamer.readers.numbers import read_numbers
from streamer.readers.records import Reading, Refusal, shortest_decimals
from streamer.readers.sheet import Sheet, is_empty
from streamer.readers.times import read_times
from streamer.settings.reading import DEFAULTS

MAX_LEAD_H = 24 * 366
_KEYS = {"kind", "model", "station", "time", "time_utc", "run_time", "lead_h", "available_time", "received"}
_FLAGS = ("corrected", "visibility_bound")
_NOT_VARIABLES = {*_KEYS, *_FLAGS, "metar", "unnamed_0"}
_QUANTITIES = {name.rpartition("_")[0] for name in (*REPORTED, *MODEL_ONLY)}
_YES_NO = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


def canonical(table: pd.DataFrame, source: str) -> Reading:
    """Check and convert a table whose column names carry their units. Refusals count its rows from 1."""
    return interpret(Sheet(source, table.set_axis(range(1, len(table) + 1)), DEFAULTS))


def interpret(sheet: Sheet, listed: Collection[str] = (), *, only_listed: bool = False) -> Reading:
    """The records of a sheet. `listed` are the ids of the user's stations."""
    sheet.skip_empty_rows()
    iem.translate(sheet, listed)
    reading = Reading()
    is_run = "run_time" in sheet or "lead_h" in sheet
    keys = _run_keys(sheet) if is_run else _report_keys(sheet)
    decoded = _decode_metars(sheet, keys) if "metar" in sheet and not is_run else {}
    if only_listed:
        _refuse_unlisted(sheet, keys["station"], listed)
    given = _given(sheet, reading, keep_unknown=is_run)
    if not given and "metar" not in sheet:
        raise sheet.error(
            f"no column is a variable with its unit, such as visibility_m; {sheet.naming_advice}"
        )
    variables: dict[str, Floats] = {}
    for name, values in (*decoded.items(), *given.items()):
        name, values, faults = quality.checked(name, values)
        variables[name] = fill(variables[name], values) if name in variables else values
        for cause, dropped in faults.items():
            if count := int((dropped & sheet.kept).sum()):
                reading.dropped[name, cause] += count
    table = pd.DataFrame(keys | variables, sheet.cells.index)
    table = (table if sheet.kept.all() else table[sheet.kept]).reset_index(drop=True)
    if len(table):
        reading.tables = {"nwp": table} if is_run else _by_kind(table, list(variables))
    reading.refused = sorted(sheet.refused, key=lambda refusal: refusal.line or 0)
    return reading


def _run_keys(sheet: Sheet) -> dict[str, Any]:
    sheet.require("model", "station", "run_time", "lead_h")
    keys: dict[str, Any] = {"model": sheet.ids("model"), "station": sheet.ids("station")}
    keys["run_time"] = read_times(sheet, "run_time", zone=sheet.settings.timezone)
    codes, leads = pd.factorize(sheet.cells["lead_h"].astype("str").fillna(""))
    plain = pd.Series(leads).str.replace(r",(?=0\d?$)", ".", regex=True)
    lead = pd.to_numeric(plain, errors="coerce").to_numpy(np.float64)[codes]
    whole = (lead >= 0) & (lead <= MAX_LEAD_H) & (lead == np.round(lead))
    sheet.refuse(~whole, "lead_h", f"is not a whole number of hours from 0 to {MAX_LEAD_H}")
    return keys | {"lead_h": np.where(whole, lead, 0).astype(np.int64)} | _availability(sheet)


def _report_keys(sheet: Sheet) -> dict[str, Any]:
    _join_date_and_time(sheet)
    keys: dict[str, Any] = {}
    if "station" in sheet or "metar" not in sheet:
        sheet.require("station")
        keys["station"] = sheet.ids("station")
    column = next((name for name in ("time_utc", "time", "received") if name in sheet), "time")
    sheet.require(column)
    keys["time"] = read_times(sheet, column, zone=None if column == "time_utc" else sheet.settings.timezone)
    keys |= _availability(sheet)
    if "corrected" in sheet:
        text = sheet.text("corrected").str.lower()
        sheet.refuse((text.notna() & ~text.isin(_YES_NO)).to_numpy(), "corrected", "is not true or false")
        keys["corrected"] = text.map(_YES_NO).eq(True)
    if "visibility_bound" in sheet:
        text = keys["visibility_bound"] = sheet.text("visibility_bound").str.lower()
        unknown = text.notna() & ~text.isin(("at_least", "below"))
        sheet.refuse(unknown.to_numpy(), "visibility_bound", "is not at_least or below")
    return keys


def _availability(sheet: Sheet) -> dict[str, pd.Series]:
    if "available_time" not in sheet:
        return {}
    return {
        "available_time": read_times(sheet, "available_time", zone=sheet.settings.timezone, optional=True)
    }


def _join_date_and_time(sheet: Sheet) -> None:
    if "date" not in sheet:
        return
    time = sheet.text("date")
    clock = next((name for name in ("time_utc", "time", "hour") if name in sheet), None)
    if clock:
        text = sheet.text(clock)
        if clock == "hour" and "minute" in sheet:
            text = text + ":" + sheet.text("minute").str.zfill(2)
        joined = time.str.replace(r"[ T]00:00:00$", "", regex=True) + " " + text
        time = text.where(text.str.contains(r"\d[-/.]\w+[-/.]\d"), joined)  # a time may hold its own date
    parts = [name for name in ("date", "hour", "minute") if name in sheet]
    sheet.cells = sheet.cells.drop(columns=parts).assign(
        **{"time_utc" if clock == "time_utc" else "time": time}
    )


def _decode_metars(sheet: Sheet, keys: dict[str, Any]) -> dict[str, Floats]:
    """The values of each row's report. Its own time and flags replace the row's in `keys`."""
    texts = sheet.text("metar")
    near = keys["time"].dt.tz_convert(None).to_numpy("datetime64[us]").tolist()
    has_other_values = np.zeros(len(texts), bool)
    for name in filter(to_canonical, sheet.cells.columns if "station" in keys else ()):
        has_other_values |= ~is_empty(sheet.cells[name])
    sheet.refuse(texts.isna().to_numpy() & ~has_other_values, "metar", "")
    reports = {}
    dated_by_row = "received" not in sheet
    for row, (line, text) in enumerate(zip(texts.index.tolist(), texts.tolist(), strict=True)):
        if sheet.kept[row] and isinstance(text, str):
            try:
                report = decode_metar(text, near[row])
                if dated_by_row and near[row].replace(tzinfo=UTC) - report.time > CLOCK_SLACK:
                    raise MetarError(f"the day of the report {text[:24]!r} is not that of its row")
                reports[line] = report
            except MetarError as error:
                sheet.refused.append(Refusal(sheet.source, line, str(error)))
                sheet.kept[row] = has_other_values[row]
    found = pd.DataFrame(reports.values(), list(reports), ["station", "time", *_FLAGS, "values"])
    values = pd.DataFrame(found.pop("values").tolist(), found.index, dtype=float).reindex(texts.index)
    found = found.astype({"station": "str", "time": keys["time"].dtype, "visibility_bound": "str"})
    found = found.reindex(texts.index)
    keys.update(
        {"station": keys.get("station", found["station"]), "time": found["time"].fillna(keys["time"])}
    )
    keys["corrected"] = found["corrected"].eq(True) | keys.get("corrected", False)
    keys["visibility_bound"] = found["visibility_bound"].fillna(keys.get("visibility_bound", np.nan))
    return {name: values[name].to_numpy() for name in REPORTED if name in values}


def _refuse_unlisted(sheet: Sheet, stations: pd.Series, listed: Collection[str]) -> None:
    """One refusal for each station, since a station that left the list may have years of rows."""
    unlisted = ~stations.isin(listed).to_numpy() & sheet.kept
    if not unlisted.any():
        return
    for station, lines in stations[unlisted].groupby(stations[unlisted]).groups.items():
        cause = f"station {station!r} is not in the station list; its {len(lines):,} rows are left out"
        sheet.refused.append(Refusal(sheet.source, int(lines[0]), cause))
    sheet.kept &= ~unlisted


def _given(sheet: Sheet, reading: Reading, *, keep_unknown: bool) -> dict[str, Floats]:
    """The columns that are variables, as numbers in the units they name."""
    names = [name for name in sheet.cells.columns if name not in _NOT_VARIABLES]
    unknown = [name for name in names if not to_canonical(name)]
    wanted = [name for name in names if name not in unknown or (keep_unknown and not parse(name))]
    given = read_numbers(sheet, wanted, optional=unknown)
    for name, values in given.items():  # or 275.3 K would become 2.149988 °C
        if values.dtype == np.float32 and (conversion := to_canonical(name)) and conversion.name != name:
            given[name] = np.asarray(shortest_decimals(pa.array(values)))
    read = {variable.quantity for variable in map(parse, given) if variable}
    ignored = [name for name in unknown if name not in given]
    for name in ignored:
        quantity = variable.quantity if (variable := parse(name)) else name
        if quantity in _QUANTITIES - read:
            example = next(known for known in (*REPORTED, *MODEL_ONLY) if known.startswith(f"{quantity}_"))
            cause = f"column {name} names no unit that we know; name it with one, as in {example}"
            sheet.refused.append(Refusal(sheet.source, None, cause))
    if ignored:
        reading.notes.append(f"{sheet.source}: columns not used: {', '.join(ignored)}")
    return given


def _kind(name: str) -> Kind:
    return "aod" if name == AOD else "pollutant" if name.endswith("_ugm3") else "observation"


def _by_kind(table: pd.DataFrame, variables: list[str]) -> dict[Kind, pd.DataFrame]:
    """Each row goes to every kind of which it has a value, or else to the first."""
    columns: dict[Kind, list[str]] = {}
    for name in variables:
        columns.setdefault(_kind(name), []).append(name)
    if "visibility_bound" in table:
        seen = table["visibility_m"].notna() if "visibility_m" in table else np.zeros(len(table), bool)
        table["visibility_bound"] = table["visibility_bound"].where(seen)
    if len(columns) == 1:
        return dict.fromkeys(columns, table)
    empty = table[variables].isna().all(axis=1)
    tables = {}
    for position, (kind, own) in enumerate(columns.items()):
        others = [name for name in variables if name not in own]
        others += [] if kind == "observation" else ["visibility_bound"]
        rows = table[own].notna().any(axis=1) | (empty & (position == 0))
        if rows.any():
            tables[kind] = table[rows].drop(columns=others, errors="ignore").reset_index(drop=True)
    return tables
