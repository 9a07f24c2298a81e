"""What alerts keep in Redis. It is part of the state, and shares its format number."""

from datetime import datetime

import msgspec

from streamer.messages.alerts import Alert
from streamer.storage.layout import Keys


class AlertKeys:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.active = keys("alerts", "active")  # hash: episode -> the last `Sent` about it
        self.held = keys("alerts", "held")  # hash: episode -> its newest `Alert`, if that is late or muted
        self.journal = keys("alerts", "journal")  # stream of `Sent`
        self.index = keys("alerts", "index")  # hash: alert id -> its place in the journal
        self.cursors = keys("alerts", "cursors")  # hash: receiver -> the last place that it is done with
        self.mutes = keys("alerts", "mutes")
        self.exclusions = keys("alerts", "exclusions")
        self.unapplied = keys("alerts", "unapplied")  # set of exclusions whose past values are still held

    def episodes(self, rule: str, shard: int) -> str:
        """A hash by place in the network, of the stations with a running or recent episode."""
        return self._keys("alerts", "episodes", rule, shard)

    def heard(self, target: str, shard: int) -> str:
        """The last hour with a report from each station, as the last cycle found it."""
        return self._keys("alerts", "heard", target, shard)


class Sent(msgspec.Struct):
    alert: Alert
    previous_time: datetime | None = None  # when `alert.previous` was emitted, which CAP has to quote


decode_sent = msgspec.json.Decoder(Sent).decode
decode_alert = msgspec.json.Decoder(Alert).decode
