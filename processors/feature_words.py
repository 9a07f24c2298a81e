"""What a feature's name means, in words a forecaster can read.

A name is `[model/]subject[:detail]`. The subject is a variable or, for physics, a mechanism.
"""

import re
from collections.abc import Collection
from functools import cache

from processors.features.series import LOGGED
from processors.variables import AOD, POLLUTANTS, WEATHER, parse

PHYSICS = ("emission", "mixing", "transport", "scavenging")

_PLACE_AND_TIME = {
    "lead_h": "lead time",
    "ceiling": "the station's reporting ceiling",
    "latitude": "latitude",
    "longitude": "longitude",
    "elevation_m": "elevation",
    "station": "station",
    "solar_hour": "time of day",
    "month": "time of year",
    "season_cos": "season, winter to summer",
    "season_sin": "season, autumn to spring",
    "issue_hour_cos": "hour of issue, night to day",
    "issue_hour_sin": "hour of issue, morning to evening",
    "hour_sin": "time of day, morning to evening",
    "sun_height": "height of the sun",
}
_PHRASES = _PLACE_AND_TIME | {
    "now": "current value",
    "latest": "latest value",
    "latest_age_h": "hours since the last report",
    "mean_24h": "mean over 24 h",
    "mean_240h": "mean over ten days",
    "usual_departure": "the daily cycle of the last ten days",
    "dry_grade": "grade on dry hours",
    "spread": "dew point depression",
    "raw": "the NWP model's own forecast",
    "aod": "aerosol optical depth",
    "pm25": "PM2.5",
    "pm10": "PM10",
    "no2": "NO₂",
    "o3": "ozone",
    "so2": "SO₂",
    "co": "CO",
    "dewpoint": "dew point",
    "wind_u": "westerly wind",
    "wind_v": "southerly wind",
}
_DETAILS = (  # a pattern for the part after the colon, and its phrase, with {} for the subject
    (r"change_0h_ago", "change in {} over the last hour"),
    (r"change_(\d+)h_ago", r"hourly change in {}, \1 h ago"),
    (r"change_(\d+)h", r"change in {} over \1 h"),
    (r"lag_(\d+)h", r"{} \1 h ago"),
    (r"mean_(\d+)h", r"mean {} over \1 h"),
    (r"(lowest|highest)_(\d+)h", r"\1 {} in \2 h"),
    (r"above_(?:mean_of_)?(\d+)h", r"{} above its \1 h mean"),
    (r"log", "logarithm of {}"),
    (r"(range|sum)_(\d+)h", r"\1 of {} over \2 h"),
    (r"unrest_(\d+)h", r"unsteadiness of {} over \1 h"),
    (r"expected|smoothed", r"\g<0> {}"),
    (r"swollen", "{} at the expected humidity"),
    (r"trend|error", r"\g<0> in {}"),
    (r"from_now", "change in {} from now"),
    (r"(region|near|upwind|lowest|highest)_excess", r"{} at neighbours (\1) against here"),
    (r"(region|near|upwind)_(change|mean)_(\d+)h", r"\3 h \2 of {} at neighbours (\1)"),
    (r"(?:departure:)?slope_(\w+)", r"\1ward rise of {} across the region"),
    (r"change_1h:slope_(\w+)", r"\1ward rise of the trend in {}"),
    (r"usual", "{} at this time of day, lately"),
    (r"day_before", "{} at this time of day, last seen"),
    (r"anomaly", "{} against recent days"),
    (r"region", "{} in the region"),
    (r"(nearest|all)_neighbours", r"{} at \1 neighbours"),
    (r"above_(nearest|all)_neighbours", r"{} above \1 neighbours"),
    (r"change_at_(nearest|all)_neighbours", r"change in {} at \1 neighbours"),
    (r"neighbour_(\d+)", r"{} at neighbour \1"),
    (r"minus_(\w+)", r"{} less that at \1"),
)
_NEIGHBOURS = re.compile("neighbour|region|upwind|near_|excess|slope_")
_RECENT = (
    "now",
    "latest",
    "latest_age_h",
    "mean_24h",
    "mean_240h",
    "usual_departure",
    "dry_grade",
    "visibility_m",
)


def _parts(name: str) -> tuple[str, str, str]:
    model, _, own = name.rpartition("/")
    subject, _, detail = own.partition(":")
    return model, subject, detail


@cache
def mechanism(name: str) -> str:
    """A feature's group: one of `PHYSICS`, or nwp, neighbours, pollutants, weather, place and time,
    recent values (of visibility or the target), or other."""
    model, subject, _ = _parts(name)
    if subject in PHYSICS:
        return subject
    if model or subject == "raw":
        return "nwp"
    if _NEIGHBOURS.search(name):
        return "neighbours"
    if subject in _RECENT:
        return "recent values"
    if subject in (*POLLUTANTS, AOD):
        return "pollutants"
    if subject in (*WEATHER, "spread"):
        return "weather"
    return "place and time" if subject in _PLACE_AND_TIME else "other"


def is_compressed(name: str, groups: Collection[str]) -> bool:
    """Whether a feature's value is a logarithm, or like one, and so is not in its variable's unit.

    It depends on the model's feature groups: the papers' groups give some of the same names plain values.
    """
    _, subject, detail = _parts(name)
    return "recent" in groups and (
        subject == "spread" or detail == "log" or (subject in LOGGED and detail != "")
    )


@cache
def describe(name: str) -> str:
    """A short phrase. A name of an unknown form comes back as its own words."""
    model, subject, detail = _parts(name)
    if subject in PHYSICS:
        phrase = _words(detail).replace("richardson", "Richardson")
    elif model and subject == "lead_h":
        phrase = "age of the run"
    else:
        phrase = _detailed(_subject(subject), detail)
    return f"{phrase} ({'NWP' if model == 'nwp' else model} forecast)" if model else phrase


def _subject(subject: str) -> str:
    if not (variable := parse(subject)):
        return _PHRASES.get(subject) or _words(subject)
    quantity = _PHRASES.get(variable.quantity) or _words(variable.quantity)
    return f"{quantity} at {_words(variable.level)}" if variable.level else quantity


def _detailed(subject: str, detail: str) -> str:
    for pattern, phrase in _DETAILS:
        if match := re.fullmatch(pattern, detail):
            return _words(match.expand(phrase)).replace("{}", subject)
    return f"{subject}: {_words(detail)}" if detail else subject


def _words(text: str) -> str:
    spaced = re.sub(r"(\d)(hpa|h|m|d)\b", r"\1 \2", text.replace("_", " "))
    return spaced.replace(" hpa", " hPa")
