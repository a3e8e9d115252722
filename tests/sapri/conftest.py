import pytest


@pytest.fixture(autouse=True)
def _private_sockets(runtime):
    pass
