apiVersion: 1
providers:
  - {name: Gatewatch, type: file, options: {path: /etc/grafana/dashboards}}
