import json

import pytest

from ekglog.clients.formats.openai_messages import FORMAT
from tests.clients.transcripts import write
from tests.workspace.importing.samples import chat_call, chat_exchange, ids, pick, read

PROMPT = {"role": "user", "content": "build it"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Error: no such user", ("error", None, "Error: no such user")),
        ("Errors found: 0", ("success", None, "Errors found: 0")),
        ([{"type": "text", "text": "ValueError: bad"}], ("error", None, "ValueError: bad")),
        ('{"output": "no rule", "exit_code": 2, "error": null}\n[a remark]', ("error", 2, "no rule")),
        ({"error": {"message": "denied"}}, ("error", None, "denied")),
        ('{"success": false, "message": "no match"}', ("error", None, "no match")),
        ('{"error": null}', ("success", None, '{"error": null}')),
        ("<returncode>1</returncode>\n<output>\nboom\n</output>", ("error", 1, "boom")),
        ("[Tool execution cancelled]", ("cancelled", None, "[Tool execution cancelled]")),
    ],
)
def test_how_a_call_ended(tmp_path, content, expected):
    events, _ = read(FORMAT, write(tmp_path / "chat", chat_exchange(content)))
    assert pick(events, "status", "exit_code", "log") == [expected]


def test_parallel_calls_pair_by_id_and_share_a_batch(tmp_path):
    asked = {"role": "assistant", "tool_calls": [chat_call(name, name) for name in "abc"]}
    answers = [{"role": "tool", "tool_call_id": name, "content": name} for name in "bxa"]
    events, skipped_records = read(FORMAT, write(tmp_path / "chat", [PROMPT, asked, *answers]))
    assert pick(events, "args", "log", "summary") == [
        ({"command": "b"}, "b", "build it"),
        ({"command": "a"}, "a", None),
    ]
    assert (events[0]["batch"], skipped_records.skipped, skipped_records.unfinished) == (events[1]["batch"], 1, 1)


def test_ids_survive_layout_and_growth_and_tell_conversations_apart(tmp_path):
    first = [PROMPT, *chat_exchange("boom"), *chat_exchange("boom")]
    other = [PROMPT, *chat_exchange("fine")]
    expected = ids(FORMAT, write(tmp_path / "lines", first))
    (tmp_path / "grown").write_text(json.dumps({"messages": first + chat_exchange("ok")}, indent=2))
    assert ids(FORMAT, tmp_path / "grown")[:2] == expected
    events, _ = read(FORMAT, write(tmp_path / "lists", [first, other]))
    assert [event["id"] for event in events[:2]] == expected
    assert [len({event[name] for event in events}) for name in ("id", "session")] == [3, 2]
