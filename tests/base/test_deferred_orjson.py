import random
import struct
import subprocess
import sys
from collections import namedtuple

import orjson
import pytest

from ekglog.base import deferred_orjson

LEAVES = [None, True, False, 0, -1, 2**63 - 1, 2**63, -(2**63), 2**64, 0.0, -0.0, 1e-4, 1e-5, 1e15, 1e16, float("nan")]
LEAVES += ["", "\ud83d", b"bytes", namedtuple("Pair", "a b")(1, 2), {1: 2}]
CHARACTERS = [*map(chr, range(0xA1)), *"\u2028\ufeff\uffff😀é"]
TEXTS = [
    b"NaN",
    b"-Infinity",
    b"1e999",
    b"-0",
    b"-0.0",
    b"1E2",
    b"1e-999",
    b"01",
    b"1.",
    b"",
    b"\x0c1",
    b"1 2",
    b"[1,]",
]
TEXTS += [b"18446744073709551616", b"-9223372036854775809", b"9" * 5000, b'{"a":1,"b":2,"a":3}', b"\xef\xbb\xbf{}"]
TEXTS += [
    rb'"\ud83d"',
    rb'"\uDE00"',
    rb'"\ud83d\ude00"',
    rb'"\u0000\/"',
    b'"\xff"',
    b'"\xed\xa0\xbd"',
    b'"\n"',
    '"\ud83d"',
]
TEXTS += [b"[" * depth + b"]" * depth for depth in (100, 1025)] + [rb'"\u1_23"', "١", bytearray(b" {} \r\n")]


@pytest.fixture(autouse=True)
def as_in_a_new_process(monkeypatch):
    monkeypatch.setattr(deferred_orjson, "_is_worth_avoiding", lambda: True)


def outcome(module, function, *arguments):
    try:
        return ascii(getattr(module, function)(*arguments))
    except (module.JSONDecodeError, module.JSONEncodeError):
        return "refused"


def assert_alike(function, *arguments):
    assert outcome(deferred_orjson, function, *arguments) == outcome(orjson, function, *arguments)


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices(CHARACTERS, k=rng.randrange(6)))

    makers = [text, lambda: rng.choice(LEAVES), lambda: rng.uniform(-1, 1) * 10 ** rng.randrange(-6, 18)]
    makers.append(lambda: struct.unpack("d", rng.randbytes(8))[0])
    if depth < 3:
        makers.append(lambda: rng.choice((list, tuple))(random_value(rng, depth + 1) for _ in range(rng.randrange(3))))
        makers.append(lambda: {text(): random_value(rng, depth + 1) for _ in range(rng.randrange(4))})
    return rng.choice(makers)()


def test_values_are_written_and_read_as_orjson_does():
    rng = random.Random(1)
    for _ in range(4000):
        value = random_value(rng)
        for option in (None, orjson.OPT_SORT_KEYS, orjson.OPT_NON_STR_KEYS, orjson.OPT_INDENT_2):
            assert_alike("dumps", value, None, option)
        assert_alike("dumps", value, repr)
        if outcome(orjson, "dumps", value) != "refused":
            assert_alike("loads", orjson.dumps(value))


def test_odd_texts_are_read_or_refused_as_orjson_does():
    for text in TEXTS:
        assert_alike("loads", text)


def test_the_options_are_orjsons():
    for name in ("OPT_SORT_KEYS", "OPT_NON_STR_KEYS", "OPT_INDENT_2"):
        assert getattr(deferred_orjson, name) == getattr(orjson, name)


@pytest.mark.parametrize("work", ["loads(str(row))", "dumps(row)"])
def test_orjson_takes_over_after_a_few_large_rows_but_not_after_many_small_ones(work):
    script = f"""
import sys
from ekglog.base.deferred_orjson import dumps, loads
for row, times in (([1], 2000), ([1] * 1000, 25)):
    for _ in range(times):
        {work}
    print("orjson" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"False", b"True"]
