import pytest

from tests.faults.processes import Processes


@pytest.fixture
def processes():
    started = Processes()
    yield started
    started.end_all()
