"""Input of any size is recorded, in bounded memory."""

import json
import tracemalloc

import pytest

from ekglog import EkglogError
from ekglog.workspace.hooks import payload
from ekglog.workspace.hooks.payload import MOST_BYTES
from tests.hook.test_hook import call, logged


def gathered(text: bytes, size=65_537) -> bytes:
    return payload.gathered(text[at : at + size] for at in range(0, len(text), size))


def test_a_huge_failure_keeps_its_command_its_status_and_both_ends(ws):
    call("make world", "first words\n" + "compiling a unit\n" * 500_000 + "error: last words")
    (event,) = logged(ws)
    assert (event["tool"], event["args"], event["status"]) == ("Bash", {"command": "make world"}, "error")
    assert "first words" in event["log"] and event["log"].endswith("error: last words")


@pytest.mark.parametrize("unit", ["\\", '"', '\\"', "é", "€x", "\n", "[{,"])
@pytest.mark.parametrize("ascii_only", [True, False])
def test_a_string_is_never_cut_inside_a_character(unit, ascii_only):
    text = json.dumps({"a": "<" + unit * (MOST_BYTES + 1), "b": 1}, ensure_ascii=ascii_only).encode()
    short = json.loads(gathered(text))
    head, _, rest = short["a"].partition("\n[shortened")
    assert short["b"] == 1 and len(head) > 4000 and set(head + rest.partition("]\n")[2]) == {"<", *unit}
    assert gathered(text) == gathered(text, 1 << 20)


@pytest.mark.parametrize("bulk", [["a ] line"] * 600_000, {f"key {n}": [{"n": n}] for n in range(200_000)}], ids=type)
def test_the_fields_after_a_crowd_of_values_are_kept(bulk):
    text = json.dumps({"tool_response": {"rows": bulk}, "tool_input": {"command": ["ls", "-l"]}, "id": 7}).encode()
    short = json.loads(content := gathered(text))
    assert len(content) < MOST_BYTES < len(text) and short["tool_response"]["rows"]
    assert (short["tool_input"], short["id"]) == ({"command": ["ls", "-l"]}, 7)


def test_texts_that_differ_only_in_the_middle_stay_different():
    side = b"x" * MOST_BYTES
    assert gathered(b'{"a":"%b1%b"}' % (side, side)) != gathered(b'{"a":"%b2%b"}' % (side, side))


def test_memory_does_not_grow_with_the_input():
    piece = b"row\\n" * 200_000
    tracemalloc.start()
    try:
        short = payload.gathered(iter([b'{"stdout": "', *[piece] * 60, b'"}']))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert json.loads(short)["stdout"] and peak < 6 * MOST_BYTES


@pytest.mark.parametrize("junk", [b"x", b"["])
def test_huge_junk_is_refused(junk):
    with pytest.raises(EkglogError, match="over 4 MiB"):
        gathered(junk * 3 * MOST_BYTES)
