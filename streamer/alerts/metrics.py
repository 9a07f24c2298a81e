"""Counts of alerts and of their deliveries."""

from prometheus_client import Counter, Gauge

from streamer.settings.alerts import AlertSettings

ALERTS = Counter("hazecast_alerts", "Alerts raised", ["event", "severity"])
DELIVERIES = Counter("hazecast_deliveries", "Attempts to deliver an alert", ["receiver", "outcome"])
BACKLOG = Gauge("hazecast_delivery_backlog", "Alerts that a receiver has yet to take", ["receiver"])


def initialise(settings: AlertSettings) -> None:
    """Makes every series exist, since Prometheus sees no increase in one that appears at 1."""
    for rule in settings.rules:
        ALERTS.labels(rule.event or rule.name, rule.severity)
    for receiver in settings.receivers:
        BACKLOG.labels(receiver)
        for outcome in ("delivered", "failed", "dropped"):
            DELIVERIES.labels(receiver, outcome)
