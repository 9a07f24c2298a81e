# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: one worker goes, and then the other
    interval: 1m
    input_series:
      - { series: 'up{job="hazecast", instance="a"}', values: 1x9 0x30 }
      - { series: 'up{job="hazecast", instance="b"}', values: 1x19 0x20 }
    alert_rule_test:
      - { alertname: HazecastDown, eval_time: 19m, exp_alerts: [] }
      - alertname: HazecastDown
        eval_time: 23m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No worker answers, runbook: docs/monitoring.md#hazecastdown }
      - { alertname: HazecastWorkerUnready, eval_time: 12m, exp_alerts: [] }
      - alertname: HazecastWorkerUnready
        eval_time: 16m
        exp_alerts: &unready
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: a is down, or cannot use Redis or Kafka
              runbook: docs/monitoring.md#hazecastworkerunready

  - name: a worker answers, but has lost Redis
    interval: 1m
    input_series:
      - { series: 'up{job="hazecast", instance="a"}', values: 1x20 }
      - { series: 'hazecast_worker_ready{job="hazecast", instance="a"}', values: 1x9 0x10 }
    alert_rule_test:
      - { alertname: HazecastWorkerUnready, eval_time: 9m, exp_alerts: [] }
      - { alertname: HazecastWorkerUnready, eval_time: 16m, exp_alerts: *unready }

  - name: a pause, and then a stall
    interval: 1m
    input_series:
      - { series: 'hazecast_worker_stalled{instance="a"}', values: 0 1 1 0x6 1x10 }
    alert_rule_test:
      - { alertname: HazecastWorkerStalled, eval_time: 2m, exp_alerts: [] }
      - alertname: HazecastWorkerStalled
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Input is waiting and nothing moves
              runbook: docs/monitoring.md#hazecastworkerstalled

  - name: cycles stop, as two workers see it
    interval: 1m
    input_series:
      - { series: 'hazecast_forecast_age_seconds{instance="a", target="pm25"}', values: 0+60x200 }
      - { series: 'hazecast_forecast_age_seconds{instance="b", target="pm25"}', values: 0+60x200 }
      - { series: 'hazecast_forecast_age_limit_seconds{instance="a", target="pm25"}', values: 7800x200 }
      - { series: 'hazecast_forecast_age_limit_seconds{instance="b", target="pm25"}', values: 7800x200 }
    alert_rule_test:
      - { alertname: HazecastForecastsStale, eval_time: 2h, exp_alerts: [] }
      - alertname: HazecastForecastsStale
        eval_time: 2h20m
        exp_alerts:
          - exp_labels: { severity: critical, target: pm25 }
            exp_annotations:
              summary: The pm25 forecasts are overdue
              runbook: docs/monitoring.md#hazecastforecastsstale

  - name: a run and the reports stop, beside an old run that no model uses
    interval: 1m
    input_series:
      - { series: 'hazecast_feed_age_seconds{feed="nwp/gfs"}', values: 46800+60x300 }
      - { series: 'hazecast_feed_age_limit_seconds{feed="nwp/gfs"}', values: 50400x300 }
      - { series: 'hazecast_feed_age_seconds{feed="nwp/unused"}', values: 900000x300 }
      - { series: 'hazecast_feed_age_seconds{feed="observation"}', values: 0+60x300 }
      - { series: 'hazecast_feed_age_limit_seconds{feed="observation"}', values: 14400x300 }
    alert_rule_test:
      - { alertname: HazecastRunLate, eval_time: 1h, exp_alerts: [] }
      - alertname: HazecastRunLate
        eval_time: 5h
        exp_alerts:
          - exp_labels: { severity: warning, feed: nwp/gfs }
            exp_annotations:
              summary: The next run of nwp/gfs is late
              runbook: docs/monitoring.md#hazecastrunlate
      - { alertname: HazecastFeedSilent, eval_time: 3h, exp_alerts: [] }
      - alertname: HazecastFeedSilent
        eval_time: 5h
        exp_alerts:
          - exp_labels: { severity: critical, feed: observation }
            exp_annotations:
              summary: The observation feed has gone silent
              runbook: docs/monitoring.md#hazecastfeedsilent

  - name: a few stations are silent, and then many
    interval: 1m
    input_series:
      - { series: 'hazecast_forecast_stations{target="visibility"}', values: 40x120 }
      - { series: 'hazecast_flagged_stations{target="visibility", flag="no_report"}', values: 4x59 20x60 }
      - { series: 'hazecast_flagged_stations{target="visibility", flag="no_aod"}', values: 40x120 }
    alert_rule_test:
      - { alertname: HazecastStationsSilent, eval_time: 59m, exp_alerts: [] }
      - alertname: HazecastStationsSilent
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: warning, target: visibility }
            exp_annotations:
              summary: 50% of the visibility stations are silent
              runbook: docs/monitoring.md#hazecaststationssilent

  - name: skill is lost at 7-24 h; the first hours and a thin sample do not count
    interval: 1m
    input_series:
      - { series: 'hazecast_score_rmse{target="pm25", band="7-24 h", system="model"}', values: 20x419 35x420 }
      - { series: 'hazecast_score_rmse{target="pm25", band="7-24 h", system="persistence"}', values: 30x840 }
      - { series: 'hazecast_score_cases{target="pm25", band="7-24 h", system="model"}', values: 4000x840 }
      - { series: 'hazecast_score_rmse{target="pm25", band="1-6 h", system="model"}', values: 11x840 }
      - { series: 'hazecast_score_rmse{target="pm25", band="1-6 h", system="persistence"}', values: 10x840 }
      - { series: 'hazecast_score_cases{target="pm25", band="1-6 h", system="model"}', values: 1400x840 }
      - { series: 'hazecast_score_rmse{target="pm25", band="25-48 h", system="model"}', values: 50x840 }
      - { series: 'hazecast_score_rmse{target="pm25", band="25-48 h", system="persistence"}', values: 40x840 }
      - { series: 'hazecast_score_cases{target="pm25", band="25-48 h", system="model"}', values: 60x840 }
    alert_rule_test:
      - { alertname: HazecastSkillLost, eval_time: 6h30m, exp_alerts: [] }
      - alertname: HazecastSkillLost
        eval_time: 14h
        exp_alerts:
          - exp_labels: { severity: warning, target: pm25, band: 7-24 h }
            exp_annotations:
              summary: Persistence beats the pm25 forecasts at 7-24 h
              runbook: docs/monitoring.md#hazecastskilllost

  - name: a receiver is flaky, then dead, and then given up on
    interval: 1m
    input_series:
      - { series: 'hazecast_deliveries_total{receiver="pager", outcome="failed"}', values: 0+1x90 }
      - { series: 'hazecast_deliveries_total{receiver="pager", outcome="delivered"}', values: 0+2x30 60x60 }
      - { series: 'hazecast_deliveries_total{receiver="pager", outcome="dropped"}', values: 0x79 3x10 }
      - { series: 'hazecast_delivery_backlog{receiver="pager"}', values: 3x90 }
    alert_rule_test:
      - { alertname: HazecastDeliveriesFailing, eval_time: 30m, exp_alerts: [] }
      - alertname: HazecastDeliveriesFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: { severity: critical, receiver: pager }
            exp_annotations:
              summary: Alerts are not reaching pager
              runbook: docs/monitoring.md#hazecastdeliveriesfailing
      - { alertname: HazecastDeliveriesDropped, eval_time: 1h, exp_alerts: [] }
      - alertname: HazecastDeliveriesDropped
        eval_time: 1h30m
        exp_alerts:
          - exp_labels: { severity: warning, receiver: pager }
            exp_annotations:
              summary: Some alerts will never reach pager
              runbook: docs/monitoring.md#hazecastdeliveriesdropped
