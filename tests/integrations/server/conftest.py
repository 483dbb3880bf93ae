import pytest

from tests.integrations.server.support import TOKEN, Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served")) as started:
        yield started


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("guarded"), token=TOKEN) as started:
        yield started
