from collections import Counter

import pytest

from ekglog.clients.pi.transcript import FORMAT
from tests.clients.transcripts import write
from tests.workspace.importing.samples import ids, pi_exchange, pi_header, pi_message, pick, read


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("no rule\n\nCommand exited with code 2", {"isError": True}, ("error", 2, "no rule")),
        ("no rule\n\n(Command exited with code 2)", {"isError": False}, ("error", 2, "no rule")),
        ("(no output)", {"details": {"status": "completed", "exitCode": 1}}, ("error", 1, None)),
        ('{"status":"error"}', {"details": {"status": "error", "error": "no key"}}, ("error", None, "no key")),
        ("half\n\nCommand aborted", {"isError": True}, ("cancelled", None, "half\n\nCommand aborted")),
        ("Command exited with code 3", {}, ("success", None, "Command exited with code 3")),
    ],
)
def test_how_a_call_ended(tmp_path, text, fields, expected):
    events, _ = read(FORMAT, write(tmp_path / "s", [pi_header(), *pi_exchange(1, "c1", text, **fields)]))
    assert pick(events[1:], "status", "exit_code", "log") == [expected]


def test_model_calls_and_their_retries(tmp_path):
    failures = [pi_message(at, "assistant", stopReason="error", errorMessage="529 Overloaded") for at in (2, 3)]
    lines = [pi_header(), pi_message(1, "user", content="fix\nit"), *failures, *pi_exchange(4, "c1", "ok")]
    events, _ = read(FORMAT, write(tmp_path / "s", lines))
    assert pick(events[:1], "http_status", "summary", "session", "checkout") == [(529, "fix it", "p1", "/src/app")]
    assert pick(events[2:3], "provider", "tokens_in", "tokens_out", "cost_usd") == [("alpha", 13, 5, 0.25)]
    assert len({event["batch"] for event in events[:3]}) == 1


@pytest.mark.parametrize(("call_id", "distinct"), [("call_1", 8), ("toolu_" + "x" * 24, 4)])
def test_only_random_ids_are_the_same_call_in_another_session(tmp_path, call_id, distinct):
    history = [*pi_exchange(1, call_id, "ok"), *pi_exchange(3, call_id, "ok")]
    paths = [write(tmp_path / name, [pi_header(name), *history]) for name in "ab"]
    assert len({each for path in paths for each in ids(FORMAT, path)}) == distinct


def test_roles_in_any_case_and_numbers_as_text(tmp_path):
    events, _ = read(FORMAT, write(tmp_path / "s", [pi_header(), pi_message(1, " Assistant", usage={"output": "5"})]))
    assert pick(events, "tokens_out") == [(5,)]


def test_a_real_session(data):
    events, skipped_records = read(FORMAT, data / "transcripts" / "pi" / "large-session.jsonl")
    calls = Counter(event["status"] for event in events if event["kind"] == "tool")
    assert (calls.total(), calls["error"] + calls["cancelled"], skipped_records.skipped) == (373, 19, 0)
