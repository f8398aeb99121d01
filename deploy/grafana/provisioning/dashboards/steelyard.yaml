apiVersion: 1
providers:
  - name: steelyard
    type: file
    options:
      path: /etc/grafana/dashboards
