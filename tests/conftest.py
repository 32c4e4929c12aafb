import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.kafka.fixtures"]
pytest.register_assert_rewrite("tests.support")

# Time limits would make a test's verdict depend on the machine's load.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow], database=None)
settings.register_profile("ci", settings.get_profile("untimed"), derandomize=True)
settings.load_profile("ci" if os.environ.get("CI") else "untimed")

# The settings of whoever runs the tests must not reach the commands under test.
for name in [name for name in os.environ if name.startswith("MAILSTENCIL_")]:
    del os.environ[name]


def pytest_xdist_auto_num_workers():
    """One more than there are cores, as the tests on Kafka spend much of their time waiting."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    """Files with long tests go first, so that no process is left alone with one at the end."""
    long = {item.path for item in items if item.get_closest_marker("timeout")}
    on_kafka = {item.path for item in items if "broker" in item.fixturenames}
    items.sort(key=lambda item: (item.path not in long, item.path not in on_kafka))
