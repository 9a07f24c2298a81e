"""An alert in the Common Alerting Protocol, version 1.2."""

import re
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from streamer.alerts.layout import Sent
from streamer.messages.alerts import Alert

MEDIA_TYPE = "application/cap+xml"
_NAMESPACE = "urn:oasis:names:tc:emergency:cap:1.2"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def document(sent: Sent, sender: str) -> bytes:
    alert, root = sent.alert, Element("alert", xmlns=_NAMESPACE)
    kind = "Alert" if alert.status == "raised" else "Cancel" if alert.reason == "withdrawn" else "Update"
    _add(
        root,
        identifier=alert.id,
        sender=sender,
        sent=_time(alert.emitted_time),
        status="Actual",
        msgType=kind,
        scope="Public",
        references=sent.previous_time and f"{sender},{alert.previous},{_time(sent.previous_time)}",
        incidents=alert.episode,
    )
    _inform(SubElement(root, "info"), alert)
    indent(root)
    content: bytes = tostring(root, "utf-8", xml_declaration=True)
    return content


def _inform(info: Element, alert: Alert) -> None:
    _add(
        info,
        category="Env" if alert.target == "pm25" else "Met",
        event=alert.event,
        responseType="AllClear" if alert.reason == "passed" else None,
        urgency=_urgency(alert),
        severity=alert.severity.title(),
        certainty=_certainty(alert),
        onset=_time(alert.onset),
        headline=alert.headline,
        description=f"Main drivers: {'; '.join(each.description for each in alert.drivers)}."
        if alert.drivers
        else None,
    )
    # The expected end is not `expires`: receivers would drop the alert then, though nothing had cleared it.
    parameters = {
        name: getattr(alert, name) for name in ("rule", "threshold", "unit", "worst_value", "probability")
    }
    parameters |= {"end": alert.end and _time(alert.end), "flags": " ".join(alert.flags) or None}
    for name, value in parameters.items():
        if value is not None:
            _add(SubElement(info, "parameter"), valueName=name, value=value)
    area = SubElement(info, "area")
    longitude = (alert.longitude + 180) % 360 - 180
    _add(area, areaDesc=alert.station_name or alert.station, circle=f"{alert.latitude:.4f},{longitude:.4f} 0")
    _add(SubElement(area, "geocode"), valueName="station", value=alert.station)


def _urgency(alert: Alert) -> str:
    if alert.status == "cleared":
        return "Past"
    if alert.observed:
        return "Immediate"
    return "Expected" if (alert.onset - alert.time).total_seconds() <= 3600 else "Future"


def _certainty(alert: Alert) -> str:
    if alert.status == "cleared":
        return "Unlikely" if alert.reason == "passed" else "Unknown"
    if alert.observed:
        return "Observed"
    return "Likely" if alert.probability is None or alert.probability > 0.5 else "Possible"


def _add(parent: Element, **children: object) -> None:
    """In the order given, which the schema enforces."""
    for name, value in children.items():
        if value is not None:
            SubElement(parent, name).text = _NOT_XML.sub("\ufffd", str(value))


def _time(time: datetime) -> str:
    """CAP forbids Z, and writes UTC as -00:00."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}-00:00"
