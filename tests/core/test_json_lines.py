import json

import pytest

from ekglog.core.line_limits import LINE_LIMIT
from tests.support import T0, error, line, write

CLEAN = b'{"time":"2026-03-01T10:00:00Z","task_id":"7","status":"error","log":"caf\xc3\xa9 closed"}'


def respelt(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new) + b"\n"


WHEN = b'"2026-03-01T10:00:00Z"'
SAME_AS_CLEAN = [
    respelt(b"task_id", b"taskId"),
    respelt(b"status", b"STATUS"),
    respelt(b'"time"', b'"ts"'),
    respelt(b'"time"', b'"Timestamp"'),
    respelt(b'"log"', b'"message"'),
    respelt(b'"log"', b'"message":"other","error"'),
    respelt(b'"error"', b'" Failed "'),
    respelt(b'"7"', b"7"),
    respelt(b'"time"', b'"time":"","kind":5,"ts"'),
    respelt(b"}", b',"session":null,"duration_ms":"12","tokens_in":[1],"metrics":3,"colour":"red"}'),
    respelt(b"}", b',"reward":NaN,"summary":"\\ud83d"}'),
    respelt(b"\xc3\xa9", b"\xe9"),
    *(
        respelt(WHEN, when)
        for when in (
            b'"2026-03-01 10:00:00"',
            b'"2026-03-01t12:00:00+02:00"',
            b'"2026-03-01T10:00:00.000000001Z"',
            b"%d" % T0,
            b'"%d000"' % T0,
        )
    ),
    b"\xef\xbb\xbf" + CLEAN + b"\r\n\r\n",
    b"\0" * 500 + CLEAN + b"\0\0\n",
    b'{"status":"running"}' + CLEAN + b"\n",
    CLEAN,
]


@pytest.mark.parametrize("written", SAME_AS_CLEAN)
def test_a_loose_line_reads_as_a_clean_one(ws, written):
    write(ws, written)
    advice, status = ws.advise("7"), ws.status()
    assert (advice.strikes, advice.signature.text, advice.retry_at) == (1, "café closed", "2026-03-01T10:00:30Z")
    assert (status.events, status.rejected) == (1, 0)


@pytest.mark.parametrize("torn", [b'{"status":"err', b'{"log":"a } \\" {', b'{"args":{"a":[1,', b"{", b'k full"}'])
def test_a_whole_object_after_a_torn_one_counts(ws, torn):
    write(ws, torn + error(0, 'a "}" and a \\', args={"x": {"y": "{"}}))
    assert (ws.advise("t1").strikes, ws.status().rejected) == (1, 1)


def test_so_does_one_that_lacks_its_newline(ws):
    write(ws, b'{"status":"err' + error(0)[:-1])
    assert ws.advise("t1").strikes == 1


def test_the_arguments_of_a_torn_event_are_no_event(ws):
    write(ws, b'{"status":"error","args":{"status":"success"}\n')
    assert (ws.status().events, ws.status().rejected) == (0, 1)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (b"hello\n", "not a JSON object"),
        (b"42\n", "not a JSON object"),
        (b'{"log":"x"}\n', "no status"),
        (b'{"status":"maybe"}\n', "unknown status 'maybe'"),
        (b'[{"status":"error"}]\n', "JSON array"),
        (json.dumps({"status": "error"}, indent=2).encode() + b"\n", "pretty-printed"),
        ('{"status":"error"}\r\n'.encode("utf-16") + b"\n", "UTF-16"),
        (b'{"status":"error","args":' + b'{"a":' * 200 + b"1" + b"}" * 201 + b"\n", "deeper than 200"),
        (b'{"status":"error","args":' + b"[" * 100_000 + b"\n", "deeper than 200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_rejected_with_its_line_and_cause(ws, written, cause):
    write(ws, error(0), written, error(1))
    status = ws.status()
    assert status.events == 2
    assert status.rejects[0].line == 2
    assert cause in status.rejects[0].reason


def test_an_oversize_line_is_rejected_once_however_it_arrives(ws):
    write(ws, b'{"status":"error","log":"', b"x" * LINE_LIMIT)
    assert ws.status().rejected == 1
    write(ws, b'xx"}\n', error(1), b"junk\n")
    status = ws.status()
    assert (status.events, [reject.line for reject in status.rejects]) == (1, [1, 3])


def test_unfinished_work_and_unknown_kinds_are_skipped_quietly(ws):
    write(ws, line(status="Started"), line(kind="heartbeat"), line(status="pending", tool="x"))
    assert (ws.status().skipped, ws.status().rejected, ws.status().events) == (3, 0, 0)


def test_an_id_counts_once_and_huge_numeric_ids_stay_apart(ws):
    write(ws, error(0, id=2**70), error(1, id=2**70 + 1))
    assert ws.advise("t1").strikes == 2
    write(ws, error(2, id=str(2**70)), error(3, id="a"), error(4, id="a"))
    assert (ws.advise("t1").strikes, ws.status().duplicates) == (3, 2)
