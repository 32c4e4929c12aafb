"""The one place that reads the time of day. The logic takes it as an argument."""

import time


def now() -> int:
    """Milliseconds since 1970, as Kafka counts them."""
    return time.time_ns() // 1_000_000
