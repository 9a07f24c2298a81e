"""The feeds that the daemon's leader polls."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from threading import Event
from typing import Protocol

from processors.stations import Station
from streamer.feeds.aviationweather import STATIONS_A_REQUEST, AviationWeather, airports, read_reports
from streamer.feeds.client import Patience
from streamer.feeds.open_meteo import OpenMeteo
from streamer.feeds.openaq import OpenAq, read_means
from streamer.feeds.report_feed import ReportFeed
from streamer.feeds.run_feed import RunFeed
from streamer.readers.records import Reading
from streamer.settings.feeds import FeedSettings


class Feed(Protocol):
    name: str
    interval_s: float

    def poll(
        self, stations: Sequence[Station], cursor: str | None, now: datetime
    ) -> Iterator[tuple[Reading, str]]:
        """What is new since the cursor, in pieces, each with the cursor to store once it is published.

        It blocks. A piece may be empty. After a HazecastError, poll again with the last cursor stored.
        """


def live_feeds(settings: FeedSettings, stop: Event | None = None) -> list[Feed]:
    """The feeds that are turned on. Setting `stop` ends a poll at its next wait, with a HazecastError."""
    patience = Patience(stop=stop or Event())
    feeds: list[Feed] = []
    if settings.aviationweather.enabled:
        feeds.append(
            ReportFeed(
                "aviationweather",
                settings.aviationweather.interval_s,
                covered=airports,
                download=AviationWeather(settings.aviationweather, patience).reports,
                read=lambda reports, _: read_reports(reports),
                stations_a_request=STATIONS_A_REQUEST,
                furthest_back=timedelta(days=29),  # it keeps 30
            )
        )
    if settings.openaq.enabled:
        openaq = OpenAq(settings.openaq, patience)
        feeds.append(
            ReportFeed(
                "openaq",
                settings.openaq.interval_s,
                covered=list,
                download=lambda stations, start, now: openaq.hours(stations[0], start, now, now),
                read=read_means,
                stations_a_request=1,
                furthest_back=timedelta(days=90),  # it may time out on a longer span
            )
        )
    if settings.open_meteo.enabled:
        feeds.append(RunFeed(OpenMeteo(settings.open_meteo, patience), settings.open_meteo))
    return feeds
