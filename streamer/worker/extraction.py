"""The child process that reads a run's files: an `Order` on standard input, messages on standard output."""

import sys
from pathlib import Path

import msgspec

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.log.interface import Message
from streamer.messages import tables
from streamer.messages.types import Run
from streamer.readers.grids import read_grids
from streamer.readers.grids.errors import IncompleteFileError
from streamer.times import as_utc, stamp

INCOMPLETE = 75  # EX_TEMPFAIL


class Order(msgspec.Struct):
    run: Run
    paths: list[str]
    stations: list[Station]


def extract(order: Order) -> list[Message]:
    run = order.run
    reading = read_grids([Path(path) for path in order.paths], order.stations, run.model)
    if not reading.tables:
        raise HazecastError(
            str(reading.refused[0]) if reading.refused else "the files hold nothing at our stations"
        )
    if (table := reading.tables.get("nwp")) is not None:
        if run.run_time:
            held = ", ".join(map(stamp, table["run_time"].unique()))
            table = table[table["run_time"] == as_utc(run.run_time)]
            if table.empty:
                raise HazecastError(f"the files hold the run of {held}, not of {stamp(run.run_time)}")
        reading.tables["nwp"] = (
            table.assign(available_time=as_utc(run.available_time)) if run.available_time else table
        )
    for refusal in reading.refused:
        print(refusal, file=sys.stderr)
    return list(tables.messages(reading, trigger=run.trigger))


if __name__ == "__main__":
    try:
        messages = extract(msgspec.json.decode(sys.stdin.buffer.read(), type=Order))
    except HazecastError as error:
        print(error, file=sys.stderr)
        sys.exit(INCOMPLETE if isinstance(error, IncompleteFileError) else 1)
    sys.stdout.buffer.write(msgspec.msgpack.encode(messages))
