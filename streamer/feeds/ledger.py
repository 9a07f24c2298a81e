"""Which days an archive has been given, by source and station, so that `fetch` can resume."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import msgspec

from model_store.errors import HazecastError

FILE_NAME = "fetched.jsonl"
VERSION = 1


class Entry(msgspec.Struct):
    source: str
    part: str
    first: date
    served: dict[str, str]  # for each station, a 1 or a 0 for each day
    settled: bool  # whether the days were old enough for the service to have all it ever will
    version: int = VERSION


class Ledger:
    """A file that only grows, by a line after each part. Losing a line only repeats a download."""

    def __init__(self, archive: Path) -> None:
        self._path = archive / FILE_NAME
        self._days: dict[tuple[str, str], dict[date, bool]] = defaultdict(dict)
        parts = {path.stem for path in archive.glob("*/*.parquet")}
        for entry in self._stored():
            # A part that the user deleted is fetched again.
            if entry.settled and (entry.part in parts or "1" not in "".join(entry.served.values())):
                self._apply(entry)

    def served(self, source: str, station: str, day: date) -> bool | None:
        """Whether the service had anything for that day; None if it has not been asked."""
        return self._days[source, station].get(day)

    def add(self, entry: Entry) -> None:
        self._apply(entry)
        if entry.settled:
            with self._path.open("ab") as file:
                file.write(b"\n" + msgspec.json.encode(entry))  # the break first: the last line may be torn

    def _apply(self, entry: Entry) -> None:
        for station, flags in entry.served.items():
            days = {entry.first + timedelta(days=offset): flag == "1" for offset, flag in enumerate(flags)}
            self._days[entry.source, station] |= days

    def _stored(self) -> Iterator[Entry]:
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            try:
                entry = msgspec.json.decode(line, type=Entry)
            except msgspec.DecodeError:
                continue
            if entry.version != VERSION:
                raise HazecastError(
                    f"{self._path} was written by another version of hazecast; delete it to start again"
                )
            yield entry
