"""`BROKER TOPIC GROUP COUNT`: Quix Streams with hand-written state, a key for each station and hour.

Prints when it began, and the sum of the visibilities in the newest hour.
"""

import sys
import time
from collections import Counter
from typing import Any

from quixstreams import Application, State

from benchmarks.peers.checks import checked
from processors.state.window import REPORT_HOURS

broker, topic, group, count = sys.argv[1:]
totals: Counter[int] = Counter()


def keep(report: dict[str, Any], state: State) -> None:
    if not totals:
        print(time.time(), flush=True)
    hour, values = checked(report)
    state.set(str(hour), values)
    state.delete(str(hour - REPORT_HOURS))
    totals[hour] += values["visibility_m"]


app = Application(broker, consumer_group=group, auto_offset_reset="earliest", loglevel="ERROR")
app.dataframe(app.topic(topic)).update(keep, stateful=True)
app.run(count=int(count), collect=False)
print(totals[max(totals)])
