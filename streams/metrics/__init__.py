"""A worker's Prometheus metrics and health routes.

`declared.py` lists the metrics, the worker reports to `Metrics` in `recorder.py`, and `server.py` serves them.
"""

from .recorder import Metrics

__all__ = ["Metrics"]
