"""What a metric is, and a sheet of numbers for a set of them.

Counting is one addition to a dictionary, without the lock and the checks that prometheus-client's counters take for
each call. That library writes the page. Labels are bounded here, so no caller can make series without end.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from math import inf
from typing import Literal

from prometheus_client.core import Metric as Family
from prometheus_client.utils import floatToGoString

Values = tuple[str, ...]
OVERFLOW = "(other)"  # stands for every value past a label's limit; no category can have this name


@dataclass(frozen=True)
class Label:
    name: str
    values: Values = ()  # known beforehand
    more: int = 0  # how many others it may take
    described: str = ""  # what those are


@dataclass(frozen=True, eq=False)
class Metric:
    kind: Literal["counter", "gauge", "histogram"]
    name: str
    help: str
    labels: tuple[Label, ...] = ()
    buckets: tuple[float, ...] = ()


@dataclass
class _Histogram:
    bounds: tuple[float, ...]
    counts: list[int]  # of the numbers up to each bound
    total: float = 0.0


@dataclass
class _Series:
    numbers: dict[Values, float]
    others: dict[str, set[str]] = field(default_factory=dict)  # the values that each label has taken beyond its own


class Sheet:
    """A counter starts at zero for all known label values, or Prometheus would miss its first increase."""

    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._series: dict[Metric, _Series] = {}
        self._histograms: dict[Metric, _Histogram] = {}
        for metric in metrics:
            if metric.kind == "histogram":
                self._histograms[metric] = _Histogram((*metric.buckets, inf), [0] * (len(metric.buckets) + 1))
            else:
                known = product(*(label.values for label in metric.labels)) if metric.kind == "counter" else ()
                self._series[metric] = _Series(dict.fromkeys(known, 0))

    def add(self, metric: Metric, amount: float, *values: str) -> None:
        numbers = self._series[metric].numbers
        try:
            numbers[values] += amount
        except KeyError:
            values = self._admit(metric, values)
            numbers[values] = numbers.get(values, 0) + amount

    def set(self, metric: Metric, number: float, *values: str) -> None:
        numbers = self._series[metric].numbers
        numbers[values if values in numbers else self._admit(metric, values)] = number

    def clear(self, metric: Metric) -> None:
        self._series[metric] = _Series({})

    def observe(self, metric: Metric, numbers: Iterable[float]) -> None:
        histogram, ordered = self._histograms[metric], sorted(numbers)
        for index, bound in enumerate(histogram.bounds):
            histogram.counts[index] += bisect_right(ordered, bound)
        histogram.total += sum(ordered)

    def families(self) -> Iterator[Family]:
        for metric, series in self._series.items():
            names = [label.name for label in metric.labels]
            samples = series.numbers.items()
            yield _family(metric, (("", dict(zip(names, values, strict=True)), n) for values, n in samples))
        for metric, histogram in self._histograms.items():
            bounds = map(floatToGoString, histogram.bounds)
            buckets = [("_bucket", {"le": le}, n) for le, n in zip(bounds, histogram.counts, strict=True)]
            yield _family(metric, [*buckets, ("_count", {}, histogram.counts[-1]), ("_sum", {}, histogram.total)])

    def _admit(self, metric: Metric, values: Values) -> Values:
        admitted = []
        for label, value in zip(metric.labels, values, strict=True):
            others = self._series[metric].others.setdefault(label.name, set())
            if value not in label.values and len(others) < label.more:
                others.add(value)
            admitted.append(value if value in label.values or value in others else OVERFLOW)
        return tuple(admitted)


def _family(metric: Metric, samples: Iterable[tuple[str, Mapping[str, str], float]]) -> Family:
    family = Family(metric.name.removesuffix("_total"), metric.help, metric.kind)
    for suffix, labels, number in samples:
        family.add_sample(metric.name + suffix, dict(labels), number)
    return family
