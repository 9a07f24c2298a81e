"""Between the hours that the logic counts in and the times that people and messages use."""

from datetime import UTC, datetime

from processors.state.records import HOUR_S


def now() -> datetime:
    return datetime.now(UTC)


def as_utc(time: datetime) -> datetime:
    """A time with no zone is UTC."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def hour_of(time: datetime) -> int:
    """Rounded down."""
    return int(as_utc(time).timestamp() // HOUR_S)


def time_of(hour: int) -> datetime:
    return datetime.fromtimestamp(hour * HOUR_S, UTC)


def stamp(time: datetime) -> str:
    return f"{as_utc(time).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
