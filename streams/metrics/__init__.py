"""A worker's metrics and health: `declared.py` lists them, `Metrics` keeps them and `server.py` shows them."""

from .hooks import Metrics

__all__ = ["Metrics"]
