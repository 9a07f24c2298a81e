# Both receivers only show their alerts in Alertmanager's own page. Give each a mail, chat or pager setting.
route:
  receiver: operators
  group_by: [alertname]
  routes:
    - matchers: ['source="hazecast"'] # fog, haze, PM2.5 and dust, from the daemon itself
      receiver: forecasters
      group_by: [event, severity]
      group_wait: 10s
      group_interval: 1m

receivers:
  - name: operators
  - name: forecasters
