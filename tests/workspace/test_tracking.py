import asyncio
import json
import urllib.error

import pytest

from ekglog import Workspace
from tests.support import log_of


def last(ws):
    return json.loads(log_of(ws).read_bytes().splitlines()[-1])


def test_a_block_that_ends_well(ws):
    with ws.track(task_id="t1", provider="alpha") as call:
        call.set(tokens_out=120)
    assert last(ws).keys() == {"time", "status", "task_id", "provider", "tokens_out", "duration_ms"}
    assert last(ws)["status"] == "success"


def test_an_exception_is_recorded_with_its_status_and_wait_and_raised_again(ws):
    refused = urllib.error.HTTPError("http://x", 429, "Too Many Requests", {"Retry-After": "42"}, None)
    with pytest.raises(urllib.error.HTTPError), ws.track(task_id="t1", provider="alpha"):
        raise refused
    assert (last(ws)["status"], last(ws)["http_status"], ws.advise("t1").retry_backoff_sec) == ("error", 429, 42)


def test_a_cancelled_coroutine_is_no_error(ws):
    async def work():
        async with ws.track(provider="alpha"):
            await asyncio.sleep(60)

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(work(), 0.01))
    assert last(ws)["status"] == "cancelled"


def test_a_fault_in_recording_does_not_fail_the_block(ws, caplog):
    with Workspace(ws.layout.log).track(task_id="t1"):
        pass
    assert "not recorded" in caplog.text


def test_an_exception_that_is_falsy_or_unprintable_is_still_raised(ws):
    class Empty(Exception):
        def __len__(self):
            return 0

    class Unprintable(Exception):
        def __str__(self):
            raise ValueError

    for kind in (Empty, Unprintable):
        with pytest.raises(kind), ws.track(task_id="t1"):
            raise kind
        assert last(ws)["status"] == "error"
