import tracemalloc

import pytest

from ekglog.core.json_lines import TOO_CROWDED, TOO_DEEP, decode_in_full, decode_line
from ekglog.core.line_limits import MOST_VALUES
from ekglog.state.log.window import recent_events
from tests.support import error, log_of, write


def event_with(items: bytes) -> bytes:
    return b'{"status":"error","args":{"rows":[%b0],"command":"load"},"log":"a]\\"}"}' % items


@pytest.mark.parametrize("item", [b"0, ", b"[],", b'"]",', b'{"a":[]},'])
def test_a_crowded_array_is_dropped_and_the_event_kept(item):
    expected = {"status": "error", "args": {"rows": None, "command": "load"}, "log": 'a]"}'}
    assert decode_line(event_with(item * MOST_VALUES)) == ([expected], None)


def test_an_import_keeps_it():
    assert len(decode_in_full(event_with(b"[]," * MOST_VALUES))[0][0]["args"]["rows"]) > MOST_VALUES


def test_punctuation_in_text_is_no_crowd():
    text = b'[{\\",' * MOST_VALUES
    assert decode_line(event_with(b'"%b",' % text))[0][0]["args"]["rows"] == ['[{",' * MOST_VALUES, 0]


def test_what_cannot_be_thinned_is_refused():
    assert decode_line(b"{} " * 2 * MOST_VALUES) == ([], TOO_CROWDED)
    assert decode_line(b'{"a":' * MOST_VALUES) == ([], TOO_DEEP)
    assert decode_line(b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}") == ([], TOO_DEEP)


def test_a_tear_cannot_hide_a_crowd():
    assert decode_line(b'{"log":"torn{"rows":[%b0],"status":"ok"}' % (b"[]," * MOST_VALUES))[0] == []


def test_the_classic_window_does_not_build_the_crowd(ws):
    line = event_with(b"[]," * 4 * MOST_VALUES) + b"\n"
    write(ws, line, error())
    tracemalloc.start()
    try:
        assert [event["log"] for event in recent_events(str(log_of(ws)))] == ['a]"}', "disk full"]
        assert tracemalloc.get_traced_memory()[1] < 10 * len(line)
    finally:
        tracemalloc.stop()
