"""Messages, version 1. The JSON Schemas in the docs are made from these."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_BYTES = 1_000_000
MAX_RUN_VARIABLES = 200
MAX_LEADS = 1000

Time = Annotated[datetime, Meta(tz=True)]
Name = Annotated[
    str, Meta(pattern=r"^[^/\x00-\x1f]+\Z", max_length=64, extra_json_schema={"pattern": "^[^/]+$"})
]
Series = list[float | None]
Cause = Literal["run", "schedule", "replay"]


class Report(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """Weather, pollutants or daily AOD at one station and time, in canonical units."""

    station: str
    time: Time
    available_time: Time | None = None
    corrected: bool = False
    visibility_bound: Literal["at_least", "below"] | None = None
    kind: Literal["observation", "pollutant", "aod"] | None = None
    version: Literal[1] = 1

    visibility_m: float | None = None
    temperature_c: float | None = None
    dewpoint_c: float | None = None
    relative_humidity_pct: float | None = None
    specific_humidity_kgkg: float | None = None
    pressure_hpa: float | None = None
    sea_level_pressure_hpa: float | None = None
    wind_speed_ms: float | None = None
    wind_direction_deg: float | None = None
    wind_u_ms: float | None = None
    wind_v_ms: float | None = None
    precipitation_mm: float | None = None
    cloud_cover_pct: float | None = None
    solar_radiation_wm2: float | None = None
    pm25_ugm3: float | None = None
    pm10_ugm3: float | None = None
    no2_ugm3: float | None = None
    o3_ugm3: float | None = None
    so2_ugm3: float | None = None
    co_ugm3: float | None = None
    aod_550: float | None = None


class RunHeader(Struct, omit_defaults=True):
    model: Name
    run_time: datetime | None = None
    available_time: datetime | None = None
    trigger: bool = True
    files: Annotated[list[str], Meta(min_length=1, max_length=10_000)] | None = None
    version: Literal[1] = 1


class Run(RunHeader):
    """Notice of an NWP run, with either its `files` or its values at `stations`.

    Each station has `lead_h` and one array of that length for each variable. A run too large for one message
    comes in several, all but the last with `trigger` false.
    """

    stations: dict[str, dict[str, Annotated[Series, Meta(max_length=MAX_LEADS)]]] | None = None


class Cycle(Struct, omit_defaults=True):
    """An order to forecast from exactly the inputs before `offsets`."""

    issue_time: Time
    cause: Cause
    offsets: dict[str, int]
    revision: int = 0
    due: Time | None = None  # when it should have run; by default, its time in the log
    versions: dict[str, str] | None = None  # by target; by default, those that serve
    run: tuple[str, Time] | None = None
    version: Literal[1] = 1


class Member(Struct):
    """`value` is by lead and uncorrected. The others are by lead band."""

    value: Series
    nmb: Series
    me: Series
    weight: Series


class Forecast(Struct, kw_only=True):
    """One station, target and issue time. Arrays run over `lead_h`."""

    version: Literal[1] = 1
    id: str
    station: str
    target: str
    unit: str
    issue_time: Time
    revision: int
    emitted_time: Time
    cause: Cause
    model_version: str
    flags: list[str]
    lead_h: list[int]
    value: Series
    raw: Series | None = None
    q10: Series | None = None
    q50: Series | None = None
    q90: Series | None = None
    probabilities: dict[str, Series] = {}
    entropy: Series | None = None
    wet: Series | None = None
    bands: list[tuple[int, int]]
    members: dict[str, Member]


class Rejected(Struct, kw_only=True):
    """A message that could not be used. `bytes` is base64, and cut at the size limit."""

    version: Literal[1] = 1
    id: str
    topic: str
    partition: int
    offset: int
    cause: str
    size: int
    bytes: bytes
