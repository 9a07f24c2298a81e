"""The outside services that the daemon polls."""

from streamer.settings.section import Section


class FeedSettings(Section):
    pass
