"""Creates prometheus-client's metrics from those in `declared.py`, and adds two things that the library lacks.

Each label has a cap on its values, so that no input can create series without end. And a histogram takes a whole
batch in one call, since the library's `observe` would cost a call for each mail.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from math import inf
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from .declared import Label, Metric

OVERFLOW = "(other)"  # stands for every value past a label's cap; no category can have this name

disable_created_metrics()  # type: ignore[no-untyped-call]  # or each counter has a second, `_created` series


class Registry(CollectorRegistry):
    """Counters and gauges. A counter starts at 0 for all known labels, or Prometheus would miss its first increase."""

    def __init__(self, metrics: Iterable[Metric]) -> None:
        super().__init__()
        self._metrics: dict[Metric, Counter | Gauge] = {}
        self._admitted: dict[tuple[Metric, str], set[str]] = defaultdict(set)
        self.series = lru_cache(4096)(self._series)  # the cap and `labels()` cost more than the counting
        for metric in metrics:
            kind = Counter if metric.kind == "counter" else Gauge
            self._metrics[metric] = kind(metric.name, metric.help, [one.name for one in metric.labels], registry=self)
            for values in product(*(label.values for label in metric.labels)) if kind is Counter else ():
                self.series(metric, *values)

    def add(self, metric: Metric, amount: float, *values: str) -> None:
        """Increase the series with these label values. An amount below 0 is ignored, as a counter never falls."""
        if amount > 0:
            self.series(metric, *values).inc(amount)

    def _series(self, metric: Metric, *values: str) -> Any:
        capped = [self._capped(metric, label, value) for label, value in zip(metric.labels, values, strict=True)]
        return self._metrics[metric].labels(*capped) if capped else self._metrics[metric]

    def _capped(self, metric: Metric, label: Label, value: str) -> str:
        admitted = self._admitted[metric, label.name]
        if value not in label.values and len(admitted) < label.more:
            admitted.add(value)
        return value if value in label.values or value in admitted else OVERFLOW


class BatchHistogram:
    """A histogram without labels that observes many numbers at once."""

    def __init__(self, metric: Metric, registry: CollectorRegistry) -> None:
        self._metric, self._counts, self._sum = metric, dict.fromkeys((*metric.buckets, inf), 0), 0.0
        registry.register(self)

    def observe(self, numbers: Iterable[float]) -> None:
        ordered = sorted(numbers)
        for bound in self._counts:
            self._counts[bound] += bisect_right(ordered, bound)
        self._sum += sum(ordered)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        buckets = list(zip(map(floatToGoString, self._counts), self._counts.values(), strict=True))
        yield HistogramMetricFamily(self._metric.name, self._metric.help, buckets, self._sum)
