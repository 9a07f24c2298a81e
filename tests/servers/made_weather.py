"""Simulated weather: a function of place and time, with foggy dawns on moist days. Times are Unix hours."""

from datetime import UTC, datetime

import numpy as np


def weather(hours, latitude, longitude):
    hours = np.asarray(hours, float)
    warmth = np.cos(2 * np.pi * (hours + longitude / 15 - 15) / 24)
    moisture = (np.sin(hours / 19 + latitude) + np.sin(hours / 47 + longitude)) / 2
    temperature = 14 + 5 * warmth - 2 * moisture
    spread = np.clip(4 + 3.5 * warmth - 3 * moisture + 0.3 * np.sin(hours * 2.3), 0, None)
    wind = 3.5 + 1.5 * warmth - 1.5 * moisture
    return {
        "temperature": temperature,
        "dewpoint": temperature - spread,
        "humidity": 100 * np.exp(-0.065 * spread),
        "visibility": np.minimum(300 + 2500 * spread**1.5, 24_000),
        "wind": wind,
        "direction": (270 + 60 * moisture) % 360,
        "pressure": 1015 + 6 * np.sin(hours / 47 + longitude),
        "cloud": np.clip(100 - 15 * spread, 0, 100),
        "mixing": 700 + 500 * warmth,
        "sun": 700 * np.clip(warmth, 0, None),
        "pm25": 45 / wind + 4 * moisture + np.sin(hours * 1.7) + 3,
    }


def metars(station, latitude, longitude, start, end, *, in_miles):
    """(Unix seconds, text) of the reports in [start, end], made at 56 minutes past each hour."""
    seconds = np.arange((start - 3360) // 3600, end // 3600 + 1, dtype=int) * 3600 + 3360
    seconds = seconds[(seconds >= start) & (seconds <= end)]
    made = weather(seconds / 3600, latitude, longitude)
    for row, second in enumerate(seconds.tolist()):
        now = {name: values[row] for name, values in made.items()}
        groups = (
            f"{station} {datetime.fromtimestamp(second, UTC):%d%H%M}Z",
            f"{round(now['direction'], -1):03.0f}{now['wind'] * 1.944:02.0f}KT",
            _miles(now["visibility"]) if in_miles else f"{min(round(now['visibility'], -2), 9999):04.0f}",
            "OVC003" if now["cloud"] > 85 else "FEW020",
            f"{now['temperature']:02.0f}/{now['dewpoint']:02.0f}",
            f"A{now['pressure'] * 2.953:.0f}" if in_miles else f"Q{now['pressure']:04.0f}",
        )
        yield second, " ".join(groups)


def _miles(metres):
    miles = metres / 1609.344
    return f"{min(int(miles), 10)}SM" if miles >= 1 else "1/2SM" if miles >= 0.5 else "1/4SM"
