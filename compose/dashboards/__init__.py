"""The source of the Grafana dashboards. `python -m compose.dashboards` writes their JSON and the docs' tables."""
