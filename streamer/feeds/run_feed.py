"""The live feed of model runs: each run once, whole, when Open-Meteo has finished it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import pandas as pd

from processors.stations import Station
from streamer.feeds import cursor as cursors
from streamer.feeds.client import RequestError
from streamer.feeds.open_meteo import OpenMeteo, run_times
from streamer.feeds.report_feed import LAGS
from streamer.readers.records import Reading
from streamer.settings.feeds import OpenMeteoSettings

_FURTHEST_BACK = timedelta(days=14)
_TAKEN_AS_IT_IS = timedelta(hours=12)
_GIVEN_UP = timedelta(hours=24)


class RunFeed:
    """The cursor lists the runs that are dealt with."""

    name = "open_meteo"

    def __init__(self, service: OpenMeteo, settings: OpenMeteoSettings) -> None:
        self.interval_s = settings.interval_s
        self._service = service
        self._settings = settings
        self._usual: dict[tuple[str, datetime], pd.Series[int]] = {}

    def poll(
        self, stations: Sequence[Station], cursor: str | None, now: datetime
    ) -> Iterator[tuple[Reading, str]]:
        now = now.astimezone(UTC)
        active = [station for station in stations if not station.retired]
        if not active:
            return
        done = cursors.decode(cursor)
        start = max(min([now - LAGS, *done.values()]), now - _FURTHEST_BACK)
        self._usual = {key: usual for key, usual in self._usual.items() if now - key[1] < _TAKEN_AS_IT_IS}
        failures: dict[str, RequestError] = {}
        # Newest first: the first run published sets off a cycle, which should not rest on a stale one.
        for run_time in run_times(start, now, self._settings.run_hours):
            for model in self._settings.models:
                key = f"{model} {run_time:%Y-%m-%dT%H}"
                if key in done or model in failures:
                    continue
                try:
                    reading = self._finished(model, run_time, active, now - run_time)
                except RequestError as error:
                    failures[model] = error
                    continue
                if reading is not None:
                    done[key] = run_time
                    yield reading, cursors.encode(done)
        if failures:
            raise RequestError("; ".join(map(str, failures.values())))
        # Old entries stay until a poll gets through, since the oldest shows how far back to catch up.
        recent = {key: run_time for key, run_time in done.items() if run_time >= now - LAGS}
        if recent != done:
            yield Reading(), cursors.encode(recent)

    def _finished(
        self, model: str, run_time: datetime, stations: Sequence[Station], age: timedelta
    ) -> Reading | None:
        """The run, or None if it is worth waiting for. A run that never came is an empty reading."""
        if age >= _TAKEN_AS_IT_IS:
            reading = self._service.runs(model, [run_time], stations)
            return reading if reading.tables or age >= _GIVEN_UP else None
        # Some models are several products that arrive an hour apart, and a reply does not say if it is
        # complete. So a run must have all that the one a day before had. One station is asked first, to
        # save calls.
        for asked in (stations[:1], stations) if len(stations) > 1 else (stations,):
            reading = self._service.runs(model, [run_time], asked)
            hours = _hours_held(reading)
            if (
                hours.empty
                or hours.sub(self._usual_hours(model, run_time, stations[0]), fill_value=0).min() < 0
            ):
                return None
        return reading if reading.tables["nwp"]["station"].nunique() == len(stations) else None

    def _usual_hours(self, model: str, run_time: datetime, station: Station) -> "pd.Series[int]":
        if (model, run_time) not in self._usual:
            for days in (1, 2):
                usual = _hours_held(self._service.runs(model, [run_time - timedelta(days=days)], [station]))
                if not usual.empty:
                    break
            self._usual[model, run_time] = usual
        return self._usual[model, run_time]


def _hours_held(reading: Reading) -> "pd.Series[int]":
    """For each variable, the last lead that every station has."""
    if not reading.tables:
        return pd.Series(dtype=int)
    table = reading.tables["nwp"].set_index("station")
    return table.notna().mul(table["lead_h"].to_numpy() + 1, axis=0).groupby("station").max().min()
