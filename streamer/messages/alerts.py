"""The message on the alerts topic, version 1."""

from typing import Literal

from msgspec import Struct

from processors.alerts.words import Reason, Severity, Status
from streamer.messages.types import Time


class Driver(Struct):
    """An input that moved the forecast. The scale of `contribution` is the model's own.

    A `compressed` value is a logarithm, or like one, and is not in its variable's unit.
    """

    name: str
    description: str
    group: str
    value: float | None
    contribution: float
    compressed: bool = False


class Alert(Struct, kw_only=True):
    """One step of an episode, which is one spell of one rule at one station."""

    version: Literal[1] = 1
    id: str  # the episode, a dot and the sequence
    episode: str
    sequence: int
    previous: str | None = None  # the id of the last message sent about this episode
    status: Status
    reason: Reason
    time: Time  # of the report or forecast behind this step
    emitted_time: Time
    flags: list[str] = []
    headline: str

    rule: str
    event: str
    severity: Severity
    target: str
    threshold: float
    unit: str

    station: str
    station_name: str | None = None
    latitude: float
    longitude: float

    observed: bool  # whether it is happening, and not only forecast
    onset: Time
    end: Time | None = None  # None where no end is in sight
    worst_value: float | None = None
    probability: float | None = None  # None from a model that gives none
    drivers: list[Driver] = []
