"""How to read files that have their own names, time zone and spelling."""

from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import field_validator

from streamer.settings.section import Section


class ReadingSettings(Section):
    timezone: str | None = None  # of times that carry no offset; UTC if not given
    columns: dict[str, str] = {}  # the file's name for a column -> ours
    day_first: bool | None = None  # for dates such as 03/04/2024
    decimal: Literal[".", ","] | None = None  # for numbers such as 1,234
    encoding: str | None = None  # for text that is not Unicode
    received: datetime | None = None  # dates bare METARs; the file's modification time if not given

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name if name is None else ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is no time zone; use a name such as America/Denver") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is no text encoding; use a name such as cp1252") from None
        return name


DEFAULTS = ReadingSettings()
