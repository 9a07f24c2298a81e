"""The HTTP server."""

from pydantic import Field, SecretStr

from streamer.settings.section import Section


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(8642, ge=0, le=65535)
    token: SecretStr | None = None
