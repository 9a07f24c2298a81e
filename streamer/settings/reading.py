"""How to read files that have their own names and time zone."""

from streamer.settings.section import Section


class ReadingSettings(Section):
    timezone: str | None = None
    columns: dict[str, str] = {}
