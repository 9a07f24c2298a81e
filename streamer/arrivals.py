"""From the tables of an archive to arrays, with the hour at which each record became available."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from model_store.errors import HazecastError
from processors.arrays import Floats, Ints
from processors.state import records
from processors.state.records import HOUR_S, hour_ending
from processors.state.timeline import Arrivals, Timeline
from processors.stations import Network
from processors.variables import REPORTED, Kind
from streamer.readers.records import Archive, Reading
from streamer.settings import Settings

_STRAY_H = 5 * 8766
_RUN_KEYS = ("model", "station", "run_time", "lead_h", "available_time")


def seconds(times: "pd.Series[pd.Timestamp]") -> Ints:
    return times.dt.tz_convert(None).to_numpy("datetime64[s]").astype(np.int64)


def utc_times(counts: ArrayLike, unit: Literal["h", "s"] = "h") -> pd.DatetimeIndex:
    """From hours or seconds since 1970."""
    return pd.DatetimeIndex(np.ravel(counts).astype(f"datetime64[{unit}]").astype("datetime64[us]"), tz="UTC")


def available_times(kind: Kind, table: pd.DataFrame, settings: Settings) -> "pd.Series[pd.Timestamp]":
    delay_h = getattr(settings, f"{kind}_delay_h")
    own = table["run_time" if kind == "nwp" else "time"]
    usual = own.dt.floor("D") + pd.Timedelta(days=1) if delay_h is None else own + pd.Timedelta(hours=delay_h)
    return table["available_time"].fillna(usual) if "available_time" in table else usual


def arrivals(reading: Reading, network: Network, settings: Settings) -> Iterator[Arrivals]:
    """Rows of stations outside the network are left out."""
    for kind, whole in reading.tables.items():
        place = pd.Index(list(network.index)).get_indexer(pd.Index(whole["station"]))
        table = whole.assign(station=network.active[place])[place >= 0]
        for model, rows in table.groupby("model", observed=True) if kind == "nwp" else [(None, table)]:
            if len(rows):
                available = hour_ending(seconds(available_times(kind, rows, settings)))
                yield Arrivals(_reports(rows) if model is None else _runs(str(model), rows), available)


def timeline(archive: Archive, settings: Settings) -> Timeline:
    found = list(arrivals(archive.reading, archive.network, settings))
    if not found:
        raise HazecastError("the archive holds no records of its stations")
    # A few stamps from a clock that was reset must not stretch every array over decades.
    hours = np.concatenate([each.records.hour for each in found])
    first, last = np.percentile(hours[:: len(hours) // 100_000 + 1], [1, 99], method="nearest")
    for i, (rows, available) in enumerate(found):
        near = (rows.hour > first - _STRAY_H) & (rows.hour < last + _STRAY_H)
        if not near.all():
            archive.reading.dropped["time", "years_from_the_rest"] += int((~near).sum())
            found[i] = Arrivals(rows.where(near), available[near])
    return Timeline(found, len(archive.network))


def _reports(rows: pd.DataFrame) -> records.Records:
    corrected = (
        rows["corrected"].eq(True).to_numpy(bool, na_value=False) if "corrected" in rows else np.False_
    )
    values = _columns(rows[[name for name in REPORTED if name in rows]])
    return records.reports(rows["station"].to_numpy(), seconds(rows["time"]), np.asarray(corrected), values)


def run_variables(rows: pd.DataFrame) -> dict[str, Floats]:
    return _columns(rows.drop(columns=list(_RUN_KEYS), errors="ignore").select_dtypes("number"))


def _runs(model: str, rows: pd.DataFrame) -> records.Records:
    values = run_variables(rows)
    run_hour = seconds(rows["run_time"]) // HOUR_S
    return records.runs(
        model, rows["station"].to_numpy(), run_hour, rows["lead_h"].to_numpy(np.int64), values
    )


def _columns(table: pd.DataFrame) -> dict[str, Floats]:
    return {name: table[name].to_numpy(np.float32, na_value=np.nan) for name in table.columns}
