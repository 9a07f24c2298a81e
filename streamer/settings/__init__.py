"""Settings: `hazecast.toml`, overridden by `HAZECAST_*` variables, with `__` between levels."""

import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from model_store.errors import HazecastError
from streamer.settings.feeds import FeedSettings
from streamer.settings.reading import ReadingSettings
from streamer.settings.section import Location, home

FILE_NAME = "hazecast.toml"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HAZECAST_", env_nested_delimiter="__", frozen=True, hide_input_in_errors=True
    )

    data: Location = Path("hazecast-data")
    stations: Location = Path("stations.csv")
    reading: ReadingSettings = ReadingSettings()
    feeds: FeedSettings = FeedSettings()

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
