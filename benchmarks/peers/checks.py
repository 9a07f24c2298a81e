"""The checking that both stream peers do on a message."""

from datetime import datetime
from typing import Any

from processors.quality import RULES
from processors.variables import WEATHER

_LIMITS = {name: RULES[name.rpartition("_")[0]][:2] for name in WEATHER}


def checked(report: dict[str, Any]) -> tuple[int, dict[str, float]]:
    """The report's hour, and its possible values."""
    hour = -int(-datetime.fromisoformat(report["time"]).timestamp() // 3600)
    return hour, {
        name: value
        for name, value in report.items()
        if name in _LIMITS and _LIMITS[name][0] <= value <= _LIMITS[name][1]
    }
