import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from ekglog.integrations.server.bodies import ALL_BODIES_BYTES, BODY_BYTES
from ekglog.integrations.server.events import MOST_EVENTS
from tests.support import eventually

GOOD = {"status": "success", "summary": "kept"}
LINE = json.dumps(GOOD).encode() + b"\n"
GZIP = {"Content-Encoding": "gzip"}
HUGE = LINE + b" " * BODY_BYTES


@pytest.mark.parametrize(
    ("body", "headers", "count"),
    [
        (LINE * 3, {"Content-Type": "application/x-ndjson"}, 3),
        (LINE, {"Content-Type": "application/x-www-form-urlencoded"}, 1),
        (LINE.strip() * 2, {}, 2),
        (json.dumps(GOOD, indent=2), {"Content-Type": "application/json; charset=utf-8"}, 1),
        (b"\xef\xbb\xbf" + json.dumps([GOOD] * 2, indent=2).encode(), {}, 2),
        (gzip.compress(LINE) + gzip.compress(LINE), GZIP, 2),
        ([{**GOOD, "log": "cut in half \ud83d", "id": 2**70}], {}, 1),
        (HUGE[:BODY_BYTES], {}, 1),
        ([], {}, 0),
        (f"{json.dumps(GOOD, indent=2)}\n" * 2 + json.dumps([GOOD], indent=2), {}, 3),
        ((f"{json.dumps(GOOD)}\r\n" * 2).encode("utf-16"), {}, 2),
        (json.dumps([GOOD]).encode("utf-16-le"), {}, 1),
    ],
    ids=range(12),
)
def test_every_form_is_in_the_log_when_it_is_acknowledged(server, body, headers, count):
    before = len(server.logged())
    reply = server.ask("/v1/events", body, headers)
    assert (reply.status, reply.json) == (200, {"accepted": count, "rejected": 0, "errors": []})
    assert [event["summary"] for event in server.logged()[before:]] == ["kept"] * count


def test_good_events_beside_bad_ones_are_kept_and_the_bad_ones_named(server):
    before = len(server.logged())
    lines = b"[INFO] up\n" + LINE + b'\n{"status": "maybe"}\n{"status": \n' + LINE
    reply = server.ask("/v1/events", lines).json
    assert (reply["accepted"], reply["rejected"], [each["item"] for each in reply["errors"]]) == (2, 3, [1, 4, 5])
    assert "unknown status 'maybe'" in reply["errors"][1]["cause"]
    reply = server.ask("/v1/events", [7, GOOD, {**GOOD, "tokens_in": "many"}]).json
    assert [each["item"] for each in reply["errors"]] == [1, 3] and "tokens_in" in reply["errors"][1]["cause"]
    reply = server.ask("/v1/events", [{}] * 500)
    assert (reply.status, reply.json["rejected"], len(reply.json["errors"])) == (400, 500, 100)
    assert len(server.logged()) == before + 3


def test_events_are_redacted(server):
    secret = "ghp_" + "a1B2c3" * 6
    reply = server.ask("/v1/events", [{"status": "error", "log": f"bad {secret}", "note": secret}, {"status": secret}])
    assert reply.json["accepted"] == 1 and secret not in str([reply.json, server.logged()])


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"", {}, 400, "empty"),
        (b'[{"status": "success"}, {', {}, 400, "not valid JSON"),
        (b'{\n  "status": "success"\n  "tool": "a"\n}', {}, 400, "line 3"),
        (b"[" * 100_000, {}, 400, "nested"),
        (LINE, GZIP, 400, "gzip"),
        (gzip.compress(LINE), {}, 400, "Content-Encoding: gzip"),
        (json.dumps(GOOD, indent=2) + "\n{", {}, 400, "line 5"),
        (gzip.compress(LINE)[:-6], GZIP, 400, "gzip"),
        (LINE, {"Content-Encoding": "br"}, 415, "'br'"),
        (LINE, {"Content-Type": "image/png"}, 415, "image/png"),
        (HUGE, {}, 413, "8 MiB"),
        (iter([HUGE]), {}, 413, "8 MiB"),
        (gzip.compress(HUGE), GZIP, 413, "unzipped"),
        (LINE * (MOST_EVENTS + 1), {}, 413, "10,000"),
        ([GOOD] * (MOST_EVENTS + 1), {}, 413, "10,000"),
        ([[]] * 300_000, {}, 413, "250,000"),
    ],
    ids=range(16),
)
def test_a_refused_body_names_its_cause_and_writes_nothing(server, body, headers, status, cause):
    before = len(server.logged())
    reply = server.ask("/v1/events", body, headers)
    assert reply.status == status and cause in reply.json["error"]
    assert len(server.logged()) == before


def begin(server, size):
    connection = server.connect()
    connection.putrequest("POST", "/v1/events")
    connection.putheader("Content-Length", size)
    connection.endheaders()
    return closing(connection)


def test_a_stated_size_is_refused_before_the_body_is_sent(server):
    with begin(server, 10**12) as connection:
        assert connection.getresponse().status == 413


def test_bodies_in_memory_are_bounded_and_a_hang_up_frees_them(server):
    before = len(server.logged())
    with ExitStack() as unfinished:
        for _ in range(ALL_BODIES_BYTES // BODY_BYTES):
            unfinished.enter_context(begin(server, BODY_BYTES)).send(HUGE[: BODY_BYTES - 1])
        eventually(lambda: server.samples()["ekglog_http_body_bytes",] > ALL_BODIES_BYTES - 10)
        busy = server.ask("/v1/events", LINE)
        assert (busy.status, busy.headers["Retry-After"]) == (503, "1") and "busy" in busy.json["error"]
    eventually(lambda: server.samples()["ekglog_http_body_bytes",] == 0)
    assert server.ask("/v1/events", LINE).status == 200 and len(server.logged()) == before + 1


def test_many_clients_lose_nothing(server):
    def send(client):
        return server.ask("/v1/events", [{**GOOD, "id": f"many-{client}-{n}"} for n in range(10)]).json["accepted"]

    with ThreadPoolExecutor(32) as clients:
        assert sum(clients.map(send, range(64))) == 640
    assert len({event["id"] for event in server.logged() if event.get("id", "").startswith("many-")}) == 640
