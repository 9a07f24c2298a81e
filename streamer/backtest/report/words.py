"""How the report writes names and numbers."""

import math
from collections.abc import Mapping
from typing import Any

from processors.stations import Station
from processors.targets import DustTarget, Target

TARGETS = {"visibility": "Visibility", "pm25": "PM2.5", "dust": "Dust grade"}
SYSTEMS = {
    "model": "Model",
    "persistence": "Persistence",
    "climatology": "Climatology",
    "plain": "Plain LightGBM",
    "raw": "Raw NWP",
}
_SHORT_FORMS = (
    "mb",
    "mae",
    "mse",
    "rmse",
    "sd",
    "cc",
    "ia",
    "fb",
    "pc",
    "po",
    "pod",
    "far",
    "csi",
    "ets",
    "qwk",
)
_LABELS = (
    SYSTEMS
    | {name: name.upper() for name in _SHORT_FORMS}
    | {"n": "Cases", "mre": "MRE %", "kappa": "Kappa", "f1_macro": "Macro F1", "f1_weighted": "Weighted F1"}
    | {"brier": "Brier", "accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy"}
    | {"precision_macro": "Macro precision"}
)
_LONGEST_LIST = 5


def label(key: str) -> str:
    return _LABELS.get(key, key.replace("_", " "))


def event(target: Target, threshold: float) -> str:
    amount = f"grade {threshold:g}" if isinstance(target, DustTarget) else f"{threshold:,g} {target.unit}"
    return f"{target.worse} {amount}"


def station(place: Station) -> str:
    name = place.name or place.station
    return name if name.lower() == place.station.lower() else f"{name} ({place.station})"


def number(value: float) -> str:
    """Whole from 100 up, and never with an exponent."""
    if not math.isfinite(value):
        return "–"
    size = abs(value)
    decimals = 0 if isinstance(value, int) or size >= 100 else 1 if size >= 10 else 2 if size > 1 else 3
    return f"{value:z,.{4 if 0 < size < 0.01 else decimals}f}".replace("-", "−")


def percent(value: float) -> str:
    return f"{value:z,.1f} %".replace("-", "−") if math.isfinite(value) else "–"


def interval(value: float, low: float, high: float) -> str:
    return f"{number(value)} ({number(low)} to {number(high)})" if math.isfinite(low) else number(value)


def is_interval(value: Any) -> bool:
    return isinstance(value, Mapping) and set(value) == {"value", "low", "high"}


def cell(value: Any) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return number(value)
        case Mapping() if is_interval(value):
            return interval(**{name: math.nan if each is None else each for name, each in value.items()})
        case list() | tuple():
            return ", ".join(map(cell, value)) if len(value) <= _LONGEST_LIST else f"{len(value)} in all"
    return str(value)
