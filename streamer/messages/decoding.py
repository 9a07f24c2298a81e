"""From batches of input messages to checked arrays. No message, however bad, raises from here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain, compress, repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np

from model_store.errors import HazecastError
from processors.arrays import Floats, Ints, Mask, fill, missing
from processors.quality import checked
from processors.state import records
from processors.state.records import HOUR_S, RUN_HOUR
from processors.stations import Network
from processors.variables import REPORTED, to_canonical
from streamer.log.interface import Batch, Message, Topic
from streamer.messages.rejecting import UNUSABLE, RefusalError, rejection
from streamer.messages.types import MAX_BYTES, MAX_RUN_VARIABLES, Name, Report, Run
from streamer.readers.metar import decode_metar
from streamer.times import as_utc

FUTURE_S = 1800  # how far ahead of the log's clock a stamp may be
EARLIEST_S = datetime(1900, 1, 1, tzinfo=UTC).timestamp()

_FIELDS = Report.__struct_fields__
_report = msgspec.json.Decoder(Report).decode
_object = msgspec.json.Decoder(dict[str, Any]).decode
_run = msgspec.json.Decoder(Run).decode


class Reports(NamedTuple):
    station: Ints
    seconds: Ints
    corrected: Mask
    values: dict[str, Floats]
    logged_s: Ints
    available_time: list[datetime | None]
    visibility_bound: list[str | None]

    def records(self) -> records.Records:
        return records.reports(self.station, self.seconds, self.corrected, self.values)


class RunValues(NamedTuple):
    model: str
    run_hour: int
    available_s: int
    station: Ints
    lead_h: Ints
    values: dict[str, Floats]

    def records(self) -> records.Records:
        run_hour = np.full(len(self.station), self.run_hour)
        return records.runs(self.model, self.station, run_hour, self.lead_h, self.values)


class FileNotice(msgspec.Struct):
    """A run notification whose files are still to be read."""

    partition: str
    offset: int
    logged_s: int
    content: bytes

    def rejected(self, cause: object) -> Message:
        return rejection(self.partition, self.offset, self.content, cause)


@dataclass
class Decoded:
    """What some batches hold. `admit` may refuse a run's values by raising."""

    network: Network
    admit: Callable[[RunValues], None] = lambda values: None
    reports: list[Reports] = field(default_factory=list)
    runs: list[RunValues] = field(default_factory=list)
    notices: list[FileNotice] = field(default_factory=list)
    rejected: list[Message] = field(default_factory=list)
    causes: Counter[tuple[str, str]] = field(default_factory=Counter)  # messages, by topic and kind of cause
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # values, by variable and cause

    def add(self, batch: Batch) -> None:
        if batch.topic == Topic.RUNS:
            for row in range(len(batch.values)):
                self._add_run(batch, row)
        elif batch.values:
            self._add_reports(batch)

    def _reject(self, batch: Batch, row: int, cause: object) -> None:
        self.causes[batch.topic, getattr(cause, "kind", "malformed")] += 1
        self.rejected.append(rejection(batch.partition, batch.offsets[row], batch.values[row], cause))

    def _add_reports(self, batch: Batch) -> None:
        rows, reports, other_units = self._decode_reports(batch)
        if not reports:
            return
        flat = list(chain.from_iterable(map(msgspec.structs.astuple, reports)))
        columns = {name: flat[place :: len(_FIELDS)] for place, name in enumerate(_FIELDS)}
        station = np.fromiter(map(self.network.index.get, columns["station"], repeat(-1)), np.int64)
        seconds = np.ceil(np.fromiter(map(datetime.timestamp, columns["time"]), float)).astype(np.int64)
        logged_s = np.array(batch.times_ms)[rows] // 1000
        usable = (station >= 0) & (seconds >= EARLIEST_S) & (seconds <= logged_s + FUTURE_S)
        for i in np.flatnonzero(~usable).tolist():
            self._reject(
                batch, rows[i], _unknown(reports[i].station) if station[i] < 0 else _untimely(reports[i].time)
            )
        if not usable.any():
            return
        nothing, kept = [None] * len(reports), usable.tolist()
        given = {name: columns[name] for name in REPORTED if columns[name] != nothing}
        given |= {name: list(map(by_row.get, rows)) for name, by_row in other_units.items()}
        values = self._checked(
            {name: np.fromiter(each, float, len(each))[usable] for name, each in given.items()}
        )
        available, bound = (
            list(compress(columns[name], kept)) for name in ("available_time", "visibility_bound")
        )
        corrected = np.fromiter(columns["corrected"], bool)[usable]
        self.reports.append(
            Reports(station[usable], seconds[usable], corrected, values, logged_s[usable], available, bound)
        )

    def _decode_reports(self, batch: Batch) -> tuple[list[int], list[Report], dict[str, dict[int, float]]]:
        rows, reports = [], []
        other_units: dict[str, dict[int, float]] = defaultdict(dict)
        for row, content in enumerate(batch.values):
            try:
                if len(content) > MAX_BYTES:
                    raise _too_large(content)
                try:
                    report = _report(content)
                except msgspec.ValidationError:
                    report, others = _normalised(_object(content), batch.times_ms[row])
                    for name, value in others.items():
                        other_units[name][row] = value
            except UNUSABLE as error:
                self._reject(batch, row, error)
            else:
                rows.append(row)
                reports.append(report)
        return rows, reports, other_units

    def _add_run(self, batch: Batch, row: int) -> None:
        content, logged_s = batch.values[row], batch.times_ms[row] // 1000
        try:
            if len(content) > MAX_BYTES:
                raise _too_large(content)
            run = _run(content)
            if (run.files is None) == (run.stations is None):
                raise HazecastError("a run notification needs either `files` or `stations`")
            if run.stations is None:
                self.notices.append(FileNotice(batch.partition, batch.offsets[row], logged_s, content))
            else:
                values = self._run_values(run, run.stations, logged_s)
                self.admit(values)
                self.runs.append(values)
        except UNUSABLE as error:
            self._reject(batch, row, error)

    def _run_values(
        self, run: Run, stations: Mapping[str, Mapping[str, list[Any]]], logged_s: int
    ) -> RunValues:
        if run.run_time is None or (run_s := as_utc(run.run_time).timestamp()) % HOUR_S:
            raise HazecastError("`run_time` must be given, and on a whole hour")
        if not EARLIEST_S <= run_s <= logged_s + FUTURE_S:
            raise _untimely(run.run_time)
        known = {name: series for name, series in stations.items() if name in self.network.index}
        if not known:
            raise _unknown(next(iter(stations), ""))
        lengths = [len(series.get("lead_h", ())) for series in known.values()]
        names = sorted(set(chain.from_iterable(known.values())) - {RUN_HOUR})
        if len(names) > MAX_RUN_VARIABLES:
            raise RefusalError("too_large", f"a run may have {MAX_RUN_VARIABLES} variables, not {len(names)}")
        msgspec.convert(names, list[Name])
        columns = {name: _joined(name, known, lengths) for name in names}
        lead_h = columns.pop("lead_h", np.empty(0))
        if not len(lead_h) or not ((lead_h >= 0) & (lead_h < 10_000) & (lead_h % 1 == 0)).all():
            raise HazecastError("`lead_h` must hold whole hours from 0 to 9999")
        self.dropped["station", "unknown"] += len(stations) - len(known)
        station = np.repeat([self.network.index[name] for name in known], lengths)
        available_s = int(as_utc(run.available_time).timestamp()) if run.available_time else logged_s
        available_s = min(max(int(run_s), available_s), logged_s)
        values = self._checked(columns)
        return RunValues(run.model, int(run_s) // HOUR_S, available_s, station, lead_h.astype(int), values)

    def _checked(self, given: Mapping[str, Floats]) -> dict[str, Floats]:
        values: dict[str, Floats] = {}
        for spelling, column in given.items():
            name, possible, faults = checked(spelling, column)
            values[name] = fill(values.get(name, missing(1)), possible.astype(np.float32))
            for cause, dropped in faults.items():
                self.dropped[name if name in REPORTED else "other", cause] += int(dropped.sum())
        return values


def _unknown(station: str) -> RefusalError:
    return RefusalError("unknown_station", f"the station {station[:64]!r} is not in the station list")


def _untimely(time: datetime) -> RefusalError:
    when = "before 1900" if time.year <= 1900 else "in the future"
    return RefusalError("wrong_clock", f"{time.isoformat()} is {when}; check the sender's clock and zone")


def _too_large(content: bytes) -> RefusalError:
    return RefusalError("too_large", f"a message may have {MAX_BYTES} bytes, and this has {len(content)}")


def _joined(name: str, stations: Mapping[str, Mapping[str, list[Any]]], lengths: list[int]) -> Floats:
    parts = [series.get(name) or [None] * n for series, n in zip(stations.values(), lengths, strict=True)]
    if list(map(len, parts)) != lengths:
        raise HazecastError(f"`{name}` and `lead_h` differ in length")
    return np.fromiter(chain.from_iterable(parts), float, sum(lengths))


def _normalised(fields: dict[str, Any], logged_ms: int) -> tuple[Report, dict[str, float]]:
    """A report that is not quite canonical, and its values in other units. Unknown fields are passed over."""
    fields = {name.lower(): value for name, value in fields.items() if value is not None}
    if type(fields.get("station")) is int:
        fields["station"] = str(fields["station"])
    for name in fields.keys() & {"time", "available_time"}:
        fields[name] = as_utc(msgspec.convert(fields[name], datetime))
    if "metar" in fields:
        near = fields.get("time") or datetime.fromtimestamp(logged_ms / 1000, UTC)
        metar = decode_metar(msgspec.convert(fields["metar"], str), near)
        coded = {
            "station": metar.station,
            "corrected": metar.corrected,
            "visibility_bound": metar.visibility_bound,
        }
        fields = coded | metar.values | fields | {"time": metar.time}
    others = {
        name: msgspec.convert(value, float)
        for name, value in fields.items()
        if name not in _FIELDS and (conversion := to_canonical(name[:64])) and conversion.name in REPORTED
    }
    report = msgspec.convert({name: value for name, value in fields.items() if name in _FIELDS}, Report)
    if not others and fields.keys().isdisjoint(REPORTED):
        raise HazecastError(f"none of {', '.join(sorted(fields))} is a variable that we know")
    return report, others
