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
