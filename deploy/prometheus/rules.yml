# Each rule has an entry in the runbook, docs/monitoring.md, and a firing and a quiet case in rules.test.yml.
# Every worker gives the same gauges about the network, so the rules take their `max`.
groups:
  - name: hazecast
    rules:
      - alert: HazecastDown
        expr: absent(up{job="hazecast"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No worker answers
          runbook: docs/monitoring.md#hazecastdown

      - alert: HazecastWorkerUnready
        expr: max by (instance) (up{job="hazecast"} == 0 or hazecast_worker_ready == 0 or hazecast_state_readable == 0)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is down, or cannot use Redis or Kafka"
          runbook: docs/monitoring.md#hazecastworkerunready

      - alert: HazecastWorkerStalled
        expr: max(hazecast_worker_stalled) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Input is waiting and nothing moves
          runbook: docs/monitoring.md#hazecastworkerstalled

      - alert: HazecastForecastsStale
        expr: max by (target) (hazecast_forecast_age_seconds > hazecast_forecast_age_limit_seconds)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.target }} forecasts are overdue
          runbook: docs/monitoring.md#hazecastforecastsstale

      - alert: HazecastRunLate
        expr: max by (feed) (hazecast_feed_age_seconds{feed=~"nwp/.*"} > hazecast_feed_age_limit_seconds)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The next run of {{ $labels.feed }} is late
          runbook: docs/monitoring.md#hazecastrunlate

      - alert: HazecastFeedSilent
        expr: max by (feed) (hazecast_feed_age_seconds{feed!~"nwp/.*"} > hazecast_feed_age_limit_seconds)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.feed }} feed has gone silent
          runbook: docs/monitoring.md#hazecastfeedsilent

      - alert: HazecastStationsSilent
        expr: >-
          max by (target) (hazecast_flagged_stations{flag="no_report"} / ignoring (flag) hazecast_forecast_stations)
          > 0.25
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the {{ $labels.target }} stations are silent"
          runbook: docs/monitoring.md#hazecaststationssilent

      # In the first hours persistence is very hard to beat, and a few cases prove nothing.
      - alert: HazecastSkillLost
        expr: >-
          max by (target, band) (hazecast_score_rmse{system="model", band!="1-6 h"})
          > max by (target, band) (hazecast_score_rmse{system="persistence"})
          and max by (target, band) (hazecast_score_cases{system="model"}) >= 500
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: Persistence beats the {{ $labels.target }} forecasts at {{ $labels.band }}
          runbook: docs/monitoring.md#hazecastskilllost

      - alert: HazecastDeliveriesFailing
        expr: >-
          sum by (receiver) (increase(hazecast_deliveries_total{outcome="failed"}[15m])) > 0
          unless sum by (receiver) (increase(hazecast_deliveries_total{outcome="delivered"}[15m])) > 0
          unless max by (receiver) (hazecast_delivery_backlog) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Alerts are not reaching {{ $labels.receiver }}
          runbook: docs/monitoring.md#hazecastdeliveriesfailing

      - alert: HazecastDeliveriesDropped
        expr: sum by (receiver) (increase(hazecast_deliveries_total{outcome="dropped"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Some alerts will never reach {{ $labels.receiver }}
          runbook: docs/monitoring.md#hazecastdeliveriesdropped
