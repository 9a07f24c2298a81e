"""Alert rules, and where alerts go."""

from streamer.settings.section import Section


class AlertSettings(Section):
    pass
