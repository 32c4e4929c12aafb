import pytest

from tests.images.support import Web


@pytest.fixture
def web():
    with Web() as server:
        yield server
