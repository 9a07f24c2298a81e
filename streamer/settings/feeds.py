"""The outside services that `fetch` downloads from and the daemon polls. All are off until turned on."""

import re
from typing import Annotated, Literal

from pydantic import Field, HttpUrl, PositiveFloat, PositiveInt, SecretStr, field_validator

from streamer.settings.section import Section

Pollutant = Literal["pm25", "pm10", "no2", "o3", "so2", "co"]
Hours = Annotated[tuple[Annotated[int, Field(ge=0, le=23)], ...], Field(min_length=1)]
Delay = Annotated[float, Field(ge=0, le=48)]


class ServiceSettings(Section):
    enabled: bool = False
    url: HttpUrl
    calls_per_minute: PositiveFloat


class KeyedServiceSettings(ServiceSettings):
    api_key: SecretStr | None = None

    @field_validator("api_key")
    @classmethod
    def _fit_for_a_request(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not re.fullmatch(r"[\w.~-]*", text, re.ASCII):
            raise ValueError("a key holds only letters, digits and . _ ~ -")
        return SecretStr(text) if text else None


class AviationWeatherSettings(ServiceSettings):
    url: HttpUrl = HttpUrl("https://aviationweather.gov")
    calls_per_minute: PositiveFloat = 60
    interval_s: PositiveFloat = 120


class IemSettings(ServiceSettings):
    url: HttpUrl = HttpUrl("https://mesonet.agron.iastate.edu")
    calls_per_minute: PositiveFloat = 50


class OpenAqSettings(KeyedServiceSettings):
    url: HttpUrl = HttpUrl("https://api.openaq.org")
    calls_per_minute: PositiveFloat = 33  # 2,000 an hour is the tighter of its two limits
    interval_s: PositiveFloat = 900
    pollutants: tuple[Pollutant, ...] = Field(("pm25", "pm10", "no2", "o3", "so2", "co"), min_length=1)
    radius_km: float = Field(25, ge=0.001, le=25)
    locations: dict[str, PositiveInt] = {}
    delay_h: Delay = 2


class OpenMeteoSettings(KeyedServiceSettings):
    url: HttpUrl = HttpUrl("https://single-runs-api.open-meteo.com")
    calls_per_minute: PositiveFloat = 500
    interval_s: PositiveFloat = 600
    models: tuple[Annotated[str, Field(pattern=r"^[a-z0-9_]+$")], ...] = ("ecmwf_ifs", "gfs_global")
    run_hours: Hours = (0, 6, 12, 18)
    history_run_hours: Hours = (0, 12)
    delay_h: Delay = 7


class FeedSettings(Section):
    aviationweather: AviationWeatherSettings = AviationWeatherSettings()
    iem: IemSettings = IemSettings()
    openaq: OpenAqSettings = OpenAqSettings()
    open_meteo: OpenMeteoSettings = OpenMeteoSettings()
