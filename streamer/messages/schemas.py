"""JSON Schemas of the messages. `python -m streamer.messages.schemas docs/schemas` writes them."""

import sys
from pathlib import Path

import msgspec

from streamer.messages.alerts import Alert
from streamer.messages.types import Cycle, Forecast, Rejected, Report, Run


def schemas() -> dict[str, bytes]:
    """By file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{kind.__name__.lower()}.json": msgspec.json.format(
            msgspec.json.encode(dialect | msgspec.json.schema(kind))
        )
        for kind in (Report, Run, Cycle, Forecast, Alert, Rejected)
    }


if __name__ == "__main__":
    for name, content in schemas().items():
        Path(sys.argv[1], name).write_bytes(content)
