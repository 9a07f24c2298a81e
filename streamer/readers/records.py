"""What every reader returns: canonical tables, and what it had to leave out.

A table has a row for each record, in any order, repeats included:

- observation, pollutant, aod: `station` (text), `time` (UTC), then canonical variables (floats, NaN for
  missing). Optional: `available_time` (UTC), `corrected` (bool), `visibility_bound` (`at_least`, `below`).
- nwp: `model`, `station`, `run_time` (UTC), `lead_h` (whole hours), optionally `available_time`, then
  variables. Numeric columns with unknown names are kept.

`rows` turns a table into the JSON objects that `read` prints and `send` publishes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from processors.stations import Network
from processors.variables import Kind

_ROWS_AT_ONCE = 50_000


class Refusal(NamedTuple):
    source: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.source}{'' if self.line is None else f':{self.line}'}: {self.cause}"


@dataclass
class Reading:
    tables: dict[Kind, pd.DataFrame] = field(default_factory=dict)
    refused: list[Refusal] = field(default_factory=list)
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # values, by (variable, cause)
    notes: list[str] = field(default_factory=list)  # what was passed over and is no fault, such as a column

    def remarks(self) -> list[str]:
        """A line for all that was left out."""
        dropped = (f"{name}: {count:,} dropped ({cause})" for (name, cause), count in self.dropped.items())
        return [*self.notes, *dropped, *map(str, self.refused)]


class Archive(NamedTuple):
    network: Network
    reading: Reading


def merged(readings: Iterable[Reading]) -> Reading:
    """Several readings as one, their rows in the order given."""
    whole = Reading()
    parts: dict[Kind, list[pd.DataFrame]] = {}
    for reading in readings:
        whole.refused += reading.refused
        whole.dropped += reading.dropped
        whole.notes += reading.notes
        for kind, table in reading.tables.items():
            parts.setdefault(kind, []).append(table)
    for kind, tables in parts.items():
        table = whole.tables[kind] = pd.concat(tables, ignore_index=True)
        if "corrected" in table:
            table["corrected"] = table["corrected"].fillna(False).astype(bool)
    return whole


def rows(kind: Kind, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """A table's records as canonical JSON objects: `kind` first, and nothing that is missing."""
    names = list(table.columns)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        chunk = table.iloc[start : start + _ROWS_AT_ONCE]
        for values in zip(*(_json_values(chunk[name]) for name in names), strict=True):
            record: dict[str, Any] = {"kind": kind}
            for name, value in zip(names, values, strict=True):
                if value is not None:
                    record[name] = value
            yield record


def _json_values(column: pd.Series) -> list[Any]:
    if column.name == "corrected":
        return [True if flag else None for flag in column.fillna(False)]
    if column.name == "lead_h":
        column = column.astype(np.int64)
    if column.dtype.kind == "M":
        codes, times = pd.factorize(column)
        texts = np.datetime_as_string(times.to_numpy("datetime64[s]"), timezone="UTC")
        return list(np.array([*texts.tolist(), None], object)[codes])
    array = pa.array(column, from_pandas=True)
    return list((shortest_decimals(array) if column.dtype.kind == "f" else array).to_pylist())


def shortest_decimals(values: pa.Array) -> pa.Array:
    """The shortest decimals that mean the same in float32, which is what the state holds."""
    return values.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
