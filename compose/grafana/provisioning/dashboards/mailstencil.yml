apiVersion: 1
providers:
  - name: mailstencil
    folder: mailstencil
    type: file
    options:
      path: /etc/grafana/dashboards
