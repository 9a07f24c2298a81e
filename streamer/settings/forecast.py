"""What to forecast, and when."""

from typing import Annotated

from pydantic import Field

from streamer.settings.section import Section

TargetName = Annotated[str, Field(pattern="^(visibility|pm25|dust)$")]
Thresholds = Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=1, max_length=16)]


class ForecastSettings(Section):
    horizon: int = Field(48, ge=1, le=96)
    issue_hours: frozenset[Annotated[int, Field(ge=0, le=23)]] = frozenset(range(24))
    wait_minutes: float = Field(10, ge=0, lt=60)  # past the hour, for that hour's reports to arrive
    late_after_minutes: float = Field(120, gt=0)
    dust_stations: list[str] = []
    thresholds: dict[TargetName, Thresholds] = {}
    station_thresholds: dict[TargetName, dict[str, Thresholds]] = {}
