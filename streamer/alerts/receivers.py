"""The kinds of receiver, and the request that each takes."""

import base64
import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple, Protocol

import msgspec
from pydantic import SecretStr

from streamer.alerts import cap
from streamer.alerts.layout import Sent
from streamer.messages.alerts import Alert
from streamer.settings.alerts import ALERTMANAGER, AlertSettings, WebhookSettings
from streamer.times import now, stamp

# Alertmanager resolves an alert that is not sent again in time. Five minutes, its default, would turn an
# outage of ours into an all clear.
LAPSE = timedelta(days=7)
_ANNOTATED = (
    "id",
    "station_name",
    "observed",
    "onset",
    "end",
    "worst_value",
    "unit",
    "probability",
    "reason",
)


class Request(NamedTuple):
    url: SecretStr
    body: bytes
    headers: dict[str, str]


class Receiver(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def batch(self) -> int:
        """How many alerts one request may hold."""

    def wants(self, alert: Alert) -> bool: ...

    def request(self, sent: Sequence[Sent]) -> Request: ...


@dataclass(frozen=True)
class Webhook:
    """Signed as the Standard Webhooks specification lays down, so that its libraries can verify it."""

    name: str
    settings: WebhookSettings
    sender: str
    batch = 1

    def wants(self, alert: Alert) -> bool:
        return self.settings.rules is None or alert.rule in self.settings.rules

    def request(self, sent: Sequence[Sent]) -> Request:
        (only,) = sent
        if self.settings.format == "cap":
            body, media_type = cap.document(only, self.sender), cap.MEDIA_TYPE
        else:
            body, media_type = msgspec.json.encode(only.alert), "application/json"
        # The signed text joins its parts with dots, so the specification wants none in the id.
        message_id, seconds = only.alert.id.replace(".", "_"), str(int(now().timestamp()))
        signature = hmac.digest(self.settings.key, f"{message_id}.{seconds}.".encode() + body, "sha256")
        headers = {
            "Content-Type": media_type,
            "webhook-id": message_id,
            "webhook-timestamp": seconds,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        return Request(self.settings.url, body, headers)


@dataclass(frozen=True)
class Alertmanager:
    url: SecretStr
    name = ALERTMANAGER
    batch = 200

    def wants(self, alert: Alert) -> bool:
        return True

    def request(self, sent: Sequence[Sent]) -> Request:
        url = self.url.get_secret_value().rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts"
        newest = {each.alert.episode: each.alert for each in sent}.values()
        body = msgspec.json.encode([_postable(alert) for alert in newest])
        return Request(SecretStr(url), body, {"Content-Type": "application/json"})


def _postable(alert: Alert) -> dict[str, Any]:
    labels = {name: getattr(alert, name) for name in ("event", "severity", "station", "target", "episode")}
    fields = msgspec.to_builtins(alert)
    annotations = {name: str(fields[name]) for name in _ANNOTATED if fields[name] is not None}
    if alert.drivers:
        annotations["drivers"] = "; ".join(driver.description for driver in alert.drivers)
    return {
        "labels": {"alertname": alert.rule, "source": "hazecast", **labels},
        "annotations": {"summary": alert.headline, **annotations},
        "startsAt": alert.emitted_time,  # of two, Alertmanager keeps the earlier
        "endsAt": alert.emitted_time if alert.status == "cleared" else stamp(now() + LAPSE),
    }


def receivers(settings: AlertSettings) -> list[Receiver]:
    found: list[Receiver] = [Webhook(each.name, each, settings.sender) for each in settings.webhooks]
    return [*found, Alertmanager(settings.alertmanager_url)] if settings.alertmanager_url else found
