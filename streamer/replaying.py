"""Publishing an archive in the order in which it became available, with a cycle at each issue hour."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
import pandas as pd

from processors.arrays import Ints
from processors.state.records import hour_ending
from processors.state.window import REPORT_HOURS
from processors.variables import Kind
from streamer.arrivals import available_times, seconds
from streamer.client import Client
from streamer.log.interface import INPUTS, Message, Topic
from streamer.messages import tables
from streamer.messages.types import Cycle
from streamer.readers.records import Reading
from streamer.settings import Settings
from streamer.times import time_of


@dataclass(frozen=True)
class Replay:
    """Each table is in order of availability, beside the first issue hour that may use each row."""

    tables: dict[Kind, tuple[pd.DataFrame, Ints]]

    @classmethod
    def of(cls, reading: Reading, settings: Settings) -> "Replay":
        ordered = {}
        for kind, table in reading.tables.items():
            available = available_times(kind, table, settings)
            order = np.argsort(seconds(available), kind="stable")
            ordered[kind] = (
                table.assign(available_time=available).iloc[order],
                hour_ending(seconds(available))[order],
            )
        return cls({kind: each for kind, each in ordered.items() if len(each[1])})

    @property
    def hours(self) -> range:
        """Up to the last report. Runs alone count only where there are no reports."""
        kinds = (self.tables.keys() & {"observation", "pollutant"}) or self.tables.keys()
        hours = [self.tables[kind][1] for kind in kinds]
        return range(min(int(each[0]) for each in hours), max(int(each[-1]) for each in hours) + 1)

    def messages(self, after: int, until: int) -> Iterator[Message]:
        """What became available after one issue hour, in time for another. Its runs trigger nothing."""
        spans = {
            kind: table.iloc[slice(*np.searchsorted(at, [after, until], "right"))]
            for kind, (table, at) in self.tables.items()
        }
        return tables.messages(
            Reading({kind: span for kind, span in spans.items() if len(span)}), trigger=False
        )

    def steps(self, hours: range, issue_hours: Collection[int]) -> list[tuple[int, int, bool]]:
        """Spans of hours, and whether a cycle follows each. The first begins early, to fill the window."""
        issues = {hour for hour in hours if hour % 24 in issue_hours}
        marks = sorted({*issues, *hours[::24], *hours[-1:]})
        return [
            (after, until, until in issues)
            for after, until in zip([hours.start - REPORT_HOURS, *marks], marks, strict=False)
        ]

    def send(self, client: Client, after: int, until: int, is_issue: bool) -> None:
        client.send(self.messages(after, until))
        if is_issue:
            cycle = Cycle(time_of(until), "replay", client.ends(*INPUTS))
            client.send([Message(Topic.CYCLES, None, msgspec.json.encode(cycle))])
