"""Reading grids in a child process, since a damaged file can crash the libraries that decode it."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from signal import SIGABRT, SIGBUS, SIGFPE, SIGSEGV

import msgspec
import pyarrow as pa

from model_store.errors import HazecastError
from processors.stations import Station
from processors.variables import Kind
from streamer.readers.grids import read_grids
from streamer.readers.records import Reading, Refusal

_CRASHED = "is damaged: it crashed the library that decodes it; fetch it again"


class _Answer(msgspec.Struct):
    tables: dict[Kind, bytes]  # Arrow streams
    refused: list[Refusal]
    dropped: list[tuple[tuple[str, str], int]]
    notes: list[str]


def read_grids_apart(paths: Sequence[Path], stations: Sequence[Station]) -> Reading:
    """A run with a faulty file is refused whole."""
    if (answer := _ask(paths, stations)) is None:
        culprit = next((path for path in paths[:-1] if _ask([path], stations) is None), paths[-1])
        return _not_read(f"{culprit}: {_CRASHED}")
    tables = {kind: pa.ipc.open_stream(stream).read_pandas() for kind, stream in answer.tables.items()}
    return Reading(tables, answer.refused, Counter(dict(answer.dropped)), answer.notes)


def _ask(paths: Sequence[Path], stations: Sequence[Station]) -> _Answer | None:
    """None if the child crashed."""
    order = msgspec.msgpack.encode(([*map(os.fsencode, paths)], stations))
    child = subprocess.run([sys.executable, "-P", "-m", __name__], input=order, stdout=subprocess.PIPE)
    if -child.returncode in (SIGSEGV, SIGBUS, SIGABRT, SIGFPE):
        return None
    if child.returncode:
        raise HazecastError(f"the reader of grids ended with status {child.returncode}")
    return msgspec.msgpack.decode(child.stdout, type=_Answer)


def _not_read(cause: str) -> Reading:
    return Reading(refused=[Refusal("grids not read", None, cause)])


def _answer(order: bytes) -> _Answer:
    names, stations = msgspec.msgpack.decode(order, type=tuple[list[bytes], list[Station]])
    try:
        reading = read_grids([Path(os.fsdecode(name)) for name in names], stations)
    except HazecastError as error:
        reading = _not_read(str(error))
    streams = {kind: pa.ipc.serialize_pandas(table).to_pybytes() for kind, table in reading.tables.items()}
    return _Answer(streams, reading.refused, list(reading.dropped.items()), reading.notes)


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.msgpack.encode(_answer(sys.stdin.buffer.read())))
