"""An option that takes a time, or a span from now."""

import re
from datetime import UTC, datetime, timedelta

import click

_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(m|min|h|d)", re.IGNORECASE)
_SECONDS = {"m": 60, "h": 3600, "d": 86_400}


class Moment(click.ParamType):
    name = "time"

    def __init__(self, *, ahead: bool) -> None:
        self._sign = 1 if ahead else -1

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        try:
            if span := _SPAN.fullmatch(value.strip()):
                seconds = self._sign * float(span[1]) * _SECONDS[span[2][0].lower()]
                return datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds)
            time = datetime.fromisoformat(value.strip().upper())
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is neither a time, as in 2027-01-31T18:00, nor a span, as in 90m, 6h or 2d")
