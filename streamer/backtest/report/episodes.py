"""Finding the hours when conditions, or forecasts, were at their worst."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from processors.arrays import Floats, ratio
from streamer.backtest.rows import Rows

SPAN_H = 12  # over which an episode is judged
AROUND_H = 36  # shown on each side of it
EARLY_H = 24


class Episode(NamedTuple):
    """Both tables have a row for each hour around `hour`."""

    station: int
    hour: int
    latest: pd.DataFrame  # the last forecast issued for each hour
    early: pd.DataFrame  # the last one issued at least `EARLY_H` ahead


def episodes(rows: Rows) -> dict[str, list[Episode]]:
    """By heading. No episode comes twice."""
    beyond_usual = (rows.observed - np.median(rows.observed)) * (1 if rows.target.worse == "above" else -1)
    severe = _peaks(rows, np.maximum(beyond_usual, 0), 4, [])
    missed = _peaks(rows, np.abs(rows.columns["model"] - rows.observed), 2, severe)
    return {"The worst conditions observed": severe, "The largest errors at other times": missed}


def _peaks(rows: Rows, badness: Floats, count: int, taken: list[Episode]) -> list[Episode]:
    """The highest running means. One weather system hits many stations, so no two overlap in time."""
    valid = rows.issue + rows.lead
    first, hours = int(valid.min()), int(np.ptp(valid)) + 1
    cell, size = rows.station * hours + valid - first, (int(rows.station.max()) + 1) * hours
    hourly = ratio(np.bincount(cell, badness, size).astype(np.float32), np.bincount(cell, None, size))
    running = uniform_filter1d(np.nan_to_num(hourly).reshape(-1, hours), SPAN_H, mode="constant")
    worst = running.max(axis=0)
    found: list[Episode] = []
    for _ in range(count):
        for each in (*taken, *found):
            worst[np.abs(first + np.arange(hours) - each.hour) < 2 * AROUND_H] = 0
        if worst[hour := int(worst.argmax())] > 1e-6:
            found.append(_episode(rows, int(running[:, hour].argmax()), first + hour))
    return found


def _episode(rows: Rows, station: int, hour: int) -> Episode:
    valid = rows.issue + rows.lead
    near = np.flatnonzero((rows.station == station) & (np.abs(valid - hour) <= AROUND_H))
    near = near[np.argsort(rows.lead[near], kind="stable")]
    table = pd.DataFrame({name: values[near] for name, values in rows.columns.items()}, valid[near])
    hours = range(hour - AROUND_H, hour + AROUND_H + 1)
    latest, early = (
        each[~each.index.duplicated()].reindex(hours) for each in (table, table[rows.lead[near] >= EARLY_H])
    )
    return Episode(station, hour, latest, early)
