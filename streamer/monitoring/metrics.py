"""Counts of what this process has done. No label names a station or a run, so series stay bounded."""

from prometheus_client import Counter, Gauge, Histogram

MESSAGES = Counter("hazecast_messages", "Input messages consumed", ["topic"])
REJECTED = Counter("hazecast_rejected", "Input messages that could not be used", ["topic", "cause"])
DROPPED = Counter("hazecast_dropped_values", "Values that quality control dropped", ["variable", "cause"])
FORECASTS = Counter("hazecast_forecasts", "Forecast messages published", ["target"])
CYCLES = Counter("hazecast_cycles", "Cycles completed", ["cause"])
CYCLE_SECONDS = Histogram(
    "hazecast_cycle_seconds",
    "From opening a cycle to its last forecast",
    buckets=(0.05, 0.2, 1, 3, 10, 30, 120),
)
FAILURES = Counter("hazecast_failures", "Failures that a duty of the worker met, and went on from", ["duty"])
LEADER = Gauge("hazecast_leader", "1 while this worker is the leader")
LAG = Gauge("hazecast_consumer_lag", "Records in the log that the leader has yet to apply", ["topic"])
