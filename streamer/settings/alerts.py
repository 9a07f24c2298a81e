"""Alert rules, and where alerts go."""

import base64
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, HttpUrl, PositiveFloat, SecretStr, model_validator

from processors.alerts.words import Severity
from streamer.settings.forecast import TargetName
from streamer.settings.section import Section

ALERTMANAGER = "alertmanager"
_KEY_PREFIX = "whsec_"


def _web_address(url: SecretStr) -> SecretStr:
    try:
        HttpUrl(url.get_secret_value())
    except ValueError:
        raise ValueError("must be an http:// or https:// address") from None
    return url


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]
Lead = Annotated[int, Field(ge=1, le=96)]
SecretUrl = Annotated[SecretStr, AfterValidator(_web_address)]


class RuleSettings(Section):
    name: Name
    event: Name | None = None  # by default, the name
    target: TargetName
    threshold: float = Field(gt=0, allow_inf_nan=False)
    probability: float = Field(0.4, gt=0, le=1)
    leads: tuple[Lead, Lead] = (1, 12)
    stations: Annotated[frozenset[str], Field(min_length=1)] | None = None  # by default, all
    severity: Severity = "moderate"
    clear_after_hours: float = Field(3, ge=0, le=24)

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if self.leads[0] > self.leads[1]:
            raise ValueError("leads are the first and then the last, as in [1, 12]")
        if self.target == "dust" and self.threshold not in (2, 3, 4, 5):
            raise ValueError("a dust threshold is a grade from 2 to 5")
        return self


class WebhookSettings(Section):
    name: Name
    url: SecretUrl
    secret: SecretStr
    format: Literal["json", "cap"] = "json"
    rules: frozenset[str] | None = None  # by default, all

    @property
    def key(self) -> bytes:
        """A secret in the Standard Webhooks form is base64. Any other is the key as it stands."""
        text = self.secret.get_secret_value()
        if text.startswith(_KEY_PREFIX):
            return base64.b64decode(text.removeprefix(_KEY_PREFIX) + "==")
        return text.encode()

    @model_validator(mode="after")
    def _has_a_sound_key(self) -> Self:
        if len(self.key) < 16:
            raise ValueError("the secret must have at least 16 bytes")
        return self


DEFAULT_RULES = [
    RuleSettings(name="fog", target="visibility", threshold=1000, probability=0.2, severity="severe"),
    RuleSettings(name="haze", target="visibility", threshold=3000, probability=0.4, severity="minor"),
    RuleSettings(name="pm25", target="pm25", threshold=75, probability=0.5, leads=(1, 24)),
    RuleSettings(name="dust", target="dust", threshold=2, leads=(1, 24), severity="severe"),
]


class AlertSettings(Section):
    rules: list[RuleSettings] = Field(DEFAULT_RULES, max_length=500)
    webhooks: list[WebhookSettings] = Field([], max_length=32)
    alertmanager_url: SecretUrl | None = None
    sender: str = Field("hazecast", pattern=r"^[A-Za-z0-9@._:/-]{1,100}$")  # of CAP messages
    kept: int = Field(50_000, ge=1)  # messages that a receiver or an event stream may fall behind by
    give_up_hours: PositiveFloat = 24
    explained: int = Field(20, ge=0)  # alerts that get drivers, for each target, shard and cycle

    @property
    def receivers(self) -> list[str]:
        return [webhook.name for webhook in self.webhooks] + [ALERTMANAGER] * bool(self.alertmanager_url)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        rules = [rule.name for rule in self.rules]
        for kind, names in (("rules", rules), ("receivers", self.receivers)):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"two {kind} are named {repeated[0]}")
        for webhook in self.webhooks:
            if unknown := sorted((webhook.rules or frozenset()).difference(rules)):
                raise ValueError(f"the webhook {webhook.name} asks for {unknown[0]}, which is not a rule")
        return self
