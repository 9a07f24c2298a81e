"""Between the hours that the logic counts in and the times that people and messages use."""

from datetime import UTC, datetime

from processors.state.records import HOUR_S


def hour_of(time: datetime) -> int:
    """Rounded down. A time with no zone is UTC."""
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp() // HOUR_S)


def time_of(hour: int) -> datetime:
    return datetime.fromtimestamp(hour * HOUR_S, UTC)


def stamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
