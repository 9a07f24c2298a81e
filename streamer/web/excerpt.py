"""A history for questions about a few stations."""

from collections.abc import Collection

import numpy as np

from processors.arrays import Floats, Ints
from processors.quality import LOOKBACK_H
from processors.state.history import Cases
from processors.state.window import Snapshot, Window
from streamer.storage.mirror import REPORTS, RUNS, Mirror


class Excerpt:
    """A snapshot decodes the whole network. This decodes only the stations asked for."""

    def __init__(self, mirror: Mirror, issue: int) -> None:
        self._windows, self._issue = (mirror.windows[REPORTS], mirror.windows[RUNS]), issue
        self.variables: Collection[str] = {name for window in self._windows for name in window.variables}

    def read(self, name: str, cases: Cases, hours: range) -> Floats:
        places, position = np.unique(cases.station, return_inverse=True)
        needed = range(self._issue + hours.start - LOOKBACK_H, self._issue + hours.stop)
        reports, runs = (_cut(window, name, needed, places) for window in self._windows)
        return Snapshot(reports, runs, len(places), self._issue).read(
            name, Cases(position, cases.issue), hours
        )


def _cut(whole: Window, name: str, hours: range, places: Ints) -> Window:
    part = Window(whole.capacity)
    if (row := whole.variables.get(name)) is not None:
        part.variables[name] = 0
        for hour in hours:
            # A slab lacks the variables and the stations that came after it was last written.
            if (slab := whole.slabs.get(hour)) is not None and row < len(slab):
                part.slabs[hour] = slab[row, places[places < slab.shape[1]]][None]
    return part
