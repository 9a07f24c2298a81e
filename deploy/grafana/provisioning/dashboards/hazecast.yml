apiVersion: 1
providers:
  - name: hazecast
    folder: hazecast
    type: file
    options:
      path: /etc/grafana/dashboards
