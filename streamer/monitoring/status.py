"""Whether all is well, as `/api/status` gives it and `hazecast status` reads it."""

from datetime import datetime

from msgspec import Struct


class FeedStatus(Struct):
    """`newest` is a report's or a run's own time. A feed that no serving model uses has no limit."""

    name: str
    newest: datetime | None
    age_s: int | None
    limit_s: int | None
    stale: bool


class TargetStatus(Struct):
    """The latest forecasts of one target. `flags` counts stations."""

    name: str
    version: str
    issue_time: datetime
    age_s: int
    limit_s: int
    stale: bool
    stations: int
    flags: dict[str, int]


class Status(Struct, kw_only=True):
    """All is well if `problems` is empty. `edition` changes whenever the forecasts or the stations do."""

    time: datetime
    problems: list[str]
    edition: str
    stations: int
    cycles: int
    waiting: dict[str, int]  # records by topic
    feeds: list[FeedStatus]
    targets: list[TargetStatus]
    alerts: dict[str, int]  # active ones, by severity


def duration(seconds: float) -> str:
    for unit, size in (("years", 365 * 86_400), ("days", 86_400), ("h", 3600)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0) // 60:.0f} min"
