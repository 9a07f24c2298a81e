"""Settings: `hazecast.toml`, overridden by `HAZECAST_*` variables, with `__` between levels."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, NonNegativeFloat, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from model_store.errors import HazecastError
from streamer.settings.alerts import AlertSettings
from streamer.settings.feeds import FeedSettings
from streamer.settings.forecast import ForecastSettings
from streamer.settings.http import HttpSettings
from streamer.settings.reading import ReadingSettings
from streamer.settings.section import Location, home
from streamer.settings.services import KafkaSettings, RedisSettings
from streamer.settings.worker import RunSettings, WorkerSettings

if TYPE_CHECKING:
    from model_store.store import Version
    from processors.forecaster import Forecaster
    from processors.stations import Network

FILE_NAME = "hazecast.toml"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HAZECAST_", env_nested_delimiter="__", frozen=True, hide_input_in_errors=True
    )

    data: Location = Path("hazecast-data")
    stations: Location = Path("stations.csv")
    models: Location | None = None  # by default, inside `data`
    archive: Location = Path("archive")  # the daemon warms up from it, appends to it and retrains on it
    prefix: str = Field("hazecast", pattern=r"^[A-Za-z0-9_-]{1,64}$")  # of topics and Redis keys

    # How long after its own time a record with no `available_time` counts as available, in an archive.
    nwp_delay_h: NonNegativeFloat = 6
    observation_delay_h: NonNegativeFloat = 0
    pollutant_delay_h: NonNegativeFloat = 0
    aod_delay_h: NonNegativeFloat | None = None  # by default, until the next day begins

    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    model: dict[str, dict[str, Any]] = {}  # by model name; each model checks its own
    reading: ReadingSettings = Field(default_factory=ReadingSettings)
    feeds: FeedSettings = Field(default_factory=FeedSettings)
    runs: RunSettings = Field(default_factory=RunSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    redis: RedisSettings = Field(default_factory=RedisSettings)
    worker: WorkerSettings = Field(default_factory=WorkerSettings)
    http: HttpSettings = Field(default_factory=HttpSettings)

    @property
    def models_folder(self) -> Path:
        return self.models or self.data / "models"

    def forecaster(self, version: "Version", network: "Network") -> "Forecaster":
        """It gives probabilities at the target's usual thresholds, those set here, and the alert rules'."""
        from processors.forecaster import Forecaster
        from processors.targets import TARGETS

        target = version.manifest.target
        everywhere = {*TARGETS[target].thresholds, *self.forecast.thresholds.get(target, ())}
        by_station = {
            name: list(own) for name, own in self.forecast.station_thresholds.get(target, {}).items()
        }
        for rule in (rule for rule in self.alerts.rules if rule.target == target):
            if rule.stations is None:
                everywhere.add(rule.threshold)
            for station in rule.stations or ():
                by_station.setdefault(station, []).append(rule.threshold)
        return Forecaster(version, network, sorted(everywhere), by_station)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load(path: Path | None = None) -> Settings:
    path = path or Path(FILE_NAME)
    previous = home.set(path.parent)
    try:
        return Settings(**(tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, SettingsError) as error:
        raise HazecastError(f"{path}: {error}") from None
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise HazecastError(f"bad setting in {path} or HAZECAST_*: {'; '.join(faults)}") from None
    finally:
        home.reset(previous)
