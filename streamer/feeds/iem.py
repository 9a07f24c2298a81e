"""The Iowa Environmental Mesonet: the history of METARs."""

import csv
from collections.abc import Sequence
from datetime import datetime
from io import BytesIO

import pandas as pd

from processors.stations import Station
from streamer.feeds.client import Client, RequestError
from streamer.readers.canonical import canonical
from streamer.readers.records import Reading


class Iem(Client):
    name = "IEM"

    def observations(self, stations: Sequence[Station], start: datetime, end: datetime) -> Reading:
        """The reports made in [start, end)."""
        query = {
            "station": ",".join(station.station for station in stations),
            "data": "metar",
            "report_type": "3,4",  # routine and special, as in the live feed; not the 5-minute data
            "sts": f"{start:%Y-%m-%dT%H:%M:%SZ}",
            "ets": f"{end:%Y-%m-%dT%H:%M:%SZ}",
            "tz": "UTC",
            "format": "onlycomma",  # no #DEBUG lines
        }
        body = self.get("/cgi-bin/request/asos.py", query)
        if not body.startswith(b"station,valid,metar"):
            raise RequestError(f"{self.name} sent a reply that is not its usual table: {self.excerpt(body)}")
        try:
            table = pd.read_csv(BytesIO(body), dtype=str, quoting=csv.QUOTE_NONE, na_filter=False)
        except ValueError as error:
            raise RequestError(f"{self.name} sent a table that cannot be read: {error}".strip()) from None
        return canonical(table, self.name) if len(table) else Reading()
