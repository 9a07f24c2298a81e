"""Between canonical tables and input messages."""

from collections.abc import Iterator

import msgspec
import numpy as np
import orjson
import pandas as pd

from processors.state.records import HOUR_S
from processors.variables import FAMILIES, Kind
from streamer.arrivals import run_variables, utc_times
from streamer.log.interface import Message, Topic
from streamer.messages.decoding import Decoded, Reports, RunValues
from streamer.messages.types import MAX_BYTES
from streamer.readers.records import Reading, merged, rows
from streamer.times import stamp, time_of

_PART_BYTES = MAX_BYTES * 0.9


def messages(reading: Reading, *, trigger: bool = True) -> Iterator[Message]:
    """Reports first, so that the cycles that runs trigger can use them."""
    for kind in FAMILIES:
        if kind in reading.tables:
            yield from report_messages(kind, reading.tables[kind])
    if "nwp" in reading.tables:
        for _, run in reading.tables["nwp"].groupby(["run_time", "model"], observed=True):
            yield from run_messages(run, trigger=trigger)


def report_messages(kind: Kind, table: pd.DataFrame) -> Iterator[Message]:
    topic = Topic.OBSERVATIONS if kind == "observation" else Topic.POLLUTANTS
    return (Message(topic, row["station"].encode(), msgspec.json.encode(row)) for row in rows(kind, table))


def run_messages(run: pd.DataFrame, *, trigger: bool) -> Iterator[Message]:
    """One run, in as many parts as it needs. They share a key, so they stay in order."""
    model = str(run["model"].iloc[0])
    header = {"model": model, "run_time": stamp(run["run_time"].iloc[0])}
    if "available_time" in run and run["available_time"].notna().any():
        header["available_time"] = stamp(run["available_time"].max())
    columns = {"lead_h": run["lead_h"].to_numpy(np.int32)}
    columns |= {name: values for name, values in run_variables(run).items() if not np.isnan(values).all()}

    def part(stations: dict[str, orjson.Fragment], last: bool) -> Message:
        content = orjson.dumps(header | {"trigger": trigger and last, "stations": stations})
        return Message(Topic.RUNS, model.encode(), content)

    stations: dict[str, orjson.Fragment] = {}
    size = 0
    for station, own in run.groupby("station", observed=True, sort=False).indices.items():
        series = orjson.dumps(
            {name: each[own] for name, each in columns.items()}, option=orjson.OPT_SERIALIZE_NUMPY
        )
        if stations and size + len(series) > _PART_BYTES:
            yield part(stations, last=False)
            stations, size = {}, 0
        stations[str(station)] = orjson.Fragment(series)
        size += len(series) + len(str(station)) + 4
    yield part(stations, last=True)


def reading(decoded: Decoded, wait_s: float) -> Reading:
    """Decoded messages as tables, each record with the time at which a cycle could first use it."""
    ids = np.array(decoded.network.ids, object)
    reports = (_report_tables(each, ids, wait_s) for each in decoded.reports)
    return merged([*reports, *(_run_table(each, ids) for each in decoded.runs)])


def _report_tables(reports: Reports, ids: np.ndarray, wait_s: float) -> Reading:
    # The cycle of hour H waits a little, so a report logged within that wait was available to it.
    in_time = np.maximum(reports.seconds, reports.logged_s - int(wait_s))
    stated = [np.nan if time is None else time.timestamp() for time in reports.available_time]
    available_s = np.fmin(stated, np.where(np.isnan(stated), in_time, reports.logged_s))
    keys = {
        "station": ids[reports.station],
        "time": utc_times(reports.seconds, "s"),
        "available_time": utc_times(available_s.astype(int), "s"),
        "corrected": reports.corrected,
    }
    found, bound = Reading(), {"visibility_bound": pd.array(reports.visibility_bound, "str")}
    for kind, family in FAMILIES.items():
        if values := {name: reports.values[name] for name in family if name in reports.values}:
            own = keys | bound if kind == "observation" else keys
            found.tables[kind] = pd.DataFrame(own | values).dropna(how="all", subset=list(values))
    return found


def _run_table(run: RunValues, ids: np.ndarray) -> Reading:
    keys = {
        "model": run.model,
        "station": ids[run.station],
        "run_time": time_of(run.run_hour),
        "lead_h": run.lead_h,
        "available_time": time_of(run.available_s // HOUR_S),  # its cycle's issue time
    }
    return Reading({"nwp": pd.DataFrame(keys | {n: v for n, v in run.values.items() if n not in keys})})
