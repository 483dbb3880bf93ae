import uuid

import pytest

from tests.workspace.link.broker import SERVER, Broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """A running server that all tests share. A test that stops or wipes a server makes its own."""
    if SERVER is None:
        pytest.skip("nats-server is not installed")
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def project():
    """The name of a project that no other test uses."""
    return f"p{uuid.uuid4().hex[:12]}"
