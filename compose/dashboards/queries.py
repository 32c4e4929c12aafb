"""PromQL, built from the metrics' declarations, so that a query cannot name a metric or label that is not there."""

from mailstencil.streams.metrics.declared import Metric

NOW = "$__rate_interval"
RANGE = "$__range"


def series(metric: Metric, suffix: str = "", **wanted: str) -> str:
    """The series of the chosen deployment. A wanted value may be several, with `|` between them, or a variable."""
    labels = {label.name: label for label in metric.labels}
    matchers = ['job="$job"']
    for name, value in wanted.items():
        if labels[name].values and not set(value.split("|")) <= set(labels[name].values):
            raise ValueError(f"{metric.name} has no {name} {value}")
        matchers.append(f'{name}{"=~" if "|" in value or "$" in value else "="}"{value}"')
    return f"{metric.name}{suffix}{{{', '.join(matchers)}}}"


def total(expression: str, by: str = "") -> str:
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"


def state_total(metric: Metric, by: str = "", **wanted: str) -> str:
    """The sum of a gauge of state. A moving partition may be shown by two workers, and is counted once."""
    labels = ", ".join(label.name for label in metric.labels)
    return total(f"max by ({labels}) ({series(metric, **wanted)})", by)


def rate(metric: Metric, by: str = "", **wanted: str) -> str:
    return total(f"rate({series(metric, **wanted)}[{NOW}])", by)


def increase(metric: Metric, by: str = "", **wanted: str) -> str:
    """How much a counter grew in the dashboard's time range."""
    return total(f"increase({series(metric, **wanted)}[{RANGE}])", by)


def share(part: str, whole: str) -> str:
    """The ratio of two queries. It is empty, and not NaN, where the whole is zero."""
    return f"{part} / ({whole} > 0)"


def quantile(metric: Metric, rank: float, window: str = NOW) -> str:
    buckets = total(f"rate({series(metric, '_bucket')}[{window}])", "le")
    return f"histogram_quantile({rank}, {buckets}) >= 0"  # the comparison drops the NaN of an idle stream


def mean(metric: Metric, window: str = NOW) -> str:
    return share(*(total(f"rate({series(metric, suffix)}[{window}])") for suffix in ("_sum", "_count")))


def process(name: str) -> str:
    """One of the standard metrics of a process."""
    return f'process_{name}{{job="$job"}}'
