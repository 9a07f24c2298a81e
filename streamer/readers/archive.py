"""An archive: a station list, and for each kind of record one file, a folder of parts, or both."""

import csv
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from model_store.errors import HazecastError
from processors.stations import Network, Station
from processors.variables import Kind
from streamer.readers.canonical import interpret
from streamer.readers.records import Archive, Reading, merged
from streamer.readers.stations import read_stations
from streamer.readers.tables import FORMAT_KEY, FORMAT_VERSION, read_sheets
from streamer.settings.reading import DEFAULTS, ReadingSettings

STEMS: dict[Kind, str] = {
    "observation": "observations",
    "pollutant": "pollutants",
    "nwp": "nwp",
    "aod": "aod",
}
_SMALL_PART = 1_000_000  # bytes
_ENDINGS = ("csv", "tsv", "txt", "jsonl", "ndjson", "parquet", "xlsx")


def read_archive(folder: Path, settings: ReadingSettings = DEFAULTS) -> Archive:
    """Every record of the listed stations. A bad row is refused; a file that cannot be read is an error."""
    lists = _files(folder, "stations")
    if not lists:
        raise HazecastError(f"{folder} is not an archive: it has no stations.csv")
    listed = {each.station: each for path in lists for each in read_stations(path, settings)}
    network = Network(list(listed.values()))
    return Archive(network, merged(read_records(path, network, settings) for path in record_files(folder)))


def record_files(folder: Path) -> list[Path]:
    return [path for stem in STEMS.values() for path in _files(folder, stem)]


def read_records(path: Path, network: Network, settings: ReadingSettings) -> Reading:
    listed = network.index.keys()
    return merged(interpret(sheet, listed, only_listed=True) for sheet in read_sheets(path, settings))


def _files(folder: Path, stem: str) -> list[Path]:
    names = {f"{stem}.{ending}" for ending in _ENDINGS}
    files = []
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_dir(), path)):
        if path.is_dir() and path.name.lower() == stem:
            parts = (part for part in sorted(path.iterdir()) if not part.name.startswith((".", "~$")))
            files += [part for part in parts if part.name.lower().removesuffix(".gz").endswith(_ENDINGS)]
        elif path.name.lower().removesuffix(".gz") in names:
            files.append(path)
    return files


def write_part(folder: Path, name: str, reading: Reading) -> None:
    """Store each table as `<folder>/<kind's folder>/<name>.parquet`, in place of any part of that name."""
    if not name or name.startswith(".") or Path(name).name != name:
        raise HazecastError(f"{name!r} cannot name a part of an archive: it must be a plain file name")
    for kind, table in reading.tables.items():
        _write_table(
            folder / STEMS[kind] / f"{name}.parquet", pa.Table.from_pandas(table, preserve_index=False)
        )


def join_parts(folder: Path, name: str) -> None:
    """Join each kind's small parts `<name>-*.parquet` into one, since every file costs time to open."""
    for stem in STEMS.values():
        parts = [
            path
            for path in sorted(folder.glob(f"{stem}/{name}-*.parquet"))
            if path.stat().st_size < _SMALL_PART
        ]
        if len(parts) > 1:
            _write_table(parts[0], pa.concat_tables(map(pq.read_table, parts), promote_options="permissive"))
            for path in parts[1:]:
                path.unlink()


def _write_table(path: Path, table: pa.Table) -> None:
    with _replacing(path) as draft:
        pq.write_table(table.replace_schema_metadata({FORMAT_KEY: FORMAT_VERSION}), draft, compression="zstd")


def write_stations(path: Path, stations: Sequence[Station]) -> None:
    """Store the stations that are not retired, with the columns that any of them fills."""
    active = [station for station in stations if not station.retired]
    optional = [name for name in Station.__struct_fields__[3:] if name != "retired"]
    filled = [name for name in optional if any(getattr(station, name) is not None for station in active)]
    columns = [*Station.__struct_fields__[:3], *filled]
    with _replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_as_text(getattr(station, name)) for name in columns] for station in active)


def _as_text(value: object) -> object:
    """A leading space, which reading trims, keeps a spreadsheet from running a name as a formula."""
    return f" {value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which takes the place of `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
