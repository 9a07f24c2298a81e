"""The HTTP server."""

import re
from ipaddress import ip_address

from pydantic import Field, PositiveInt, SecretStr, field_validator

from streamer.settings.section import Section


def is_loopback(host: str) -> bool:
    """Nothing is looked up: any name but localhost may point anywhere."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class HttpSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8642, ge=0, le=65535)
    token: SecretStr | None = None
    max_clients: PositiveInt = 256  # open connections, streams included
    max_streams: PositiveInt = 64

    @field_validator("token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        text = token.get_secret_value().strip()
        if not re.fullmatch(r"[!-~]{16,512}", text):
            raise ValueError("a token is 16 to 512 ASCII characters, no spaces; try `openssl rand -hex 24`")
        return SecretStr(text)

    @property
    def url(self) -> str:
        """Where a client on this machine finds the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
