"""A log that has lost lines, or states unusable times, gives no wrong answer in silence."""

import pytest

from tests.support import T0, error, line, log_of, write


def zeroed(data, start, end):
    return data[:start] + bytes(len(data[start:end])) + data[end:]


LOSSES = {
    "cut": lambda data: data[:-900],
    "cut to one line": lambda data: data[: data.index(b"\n") + 1],
    "a hole": lambda data: zeroed(data, -3000, -1000),
    "only zeros": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize("goes_on", [False, True])
@pytest.mark.parametrize("count", [60, 3000])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_store_drops_what_a_power_cut_took_from_the_log(ws, loss, count, goes_on):
    write(ws, *(error(at, id=f"e{at}") for at in range(count)))
    assert ws.status().events == count
    log_of(ws).write_bytes(LOSSES[loss](log_of(ws).read_bytes()))
    if goes_on:
        ws.record(status="success")
    assert ws.status().events == ws.rebuild().events < count


def test_an_emptied_log_is_named_until_a_rebuild(ws):
    write(ws, error(0), error(1))
    ws.status()
    log_of(ws).write_bytes(b"")
    ws.status()
    write(ws, error(2))
    assert "emptied" in ws.status().problems[0]
    assert ws.rebuild().problems == []


@pytest.mark.parametrize("time", ["soon", "2026-13-45", "2999-01-01T00:00:00Z", [2026, 3], {"at": 1}])
def test_an_unusable_time_is_named_with_its_line(ws, time):
    write(ws, error(0), line(status="success"), line(status="success", time=T0))
    assert ws.status().problems == []
    write(ws, line(status="success", time=time))
    (problem,) = ws.status().problems
    assert "1 so far, the latest on line 4 of ekg-events.jsonl" in problem
