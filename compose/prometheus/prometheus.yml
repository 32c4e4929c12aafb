global:
  scrape_interval: 5s # Grafana's data source states the same
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: mailstencil
    # Docker's DNS gives this name one address for each running replica.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 6066
        refresh_interval: 5s
