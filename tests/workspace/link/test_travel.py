"""The form in which events leave a host, and in which they are let in."""

import time

import orjson
import pytest

from ekglog.core.times import parse_time
from ekglog.state.log.append import LINE_BYTES
from ekglog.workspace.link.travel import incoming
from tests.support import error, line, shell
from tests.workspace.link.travelling import HOME, ROOT, relayed, sent

KEY = "sk-ant-api03-" + "Zq7x" * 12
VALID = {"id": "a", "time": 1772359200, "status": "error"}


def call(tool, args, log=None, status="success"):
    return line(0, session="s", tool=tool, args=args, log=log, status=status)


@pytest.mark.parametrize("send_content", [False, True])
def test_no_secret_home_user_or_unknown_field_travels(send_content):
    text = f"{KEY} in {HOME}/.netrc of annika at /tmp/pytest-of-Annika or C:\\Users\\bob\\x or file:///Users/cy/y"
    names = ("id", "task_id", "session", "channel", "agent", "errsig", "log", "summary", "strategy", "model", "batch")
    fields = dict.fromkeys(names, text) | {"metrics": {text: text}, "host": "private", "ticket": "private"}
    written = line(0, status="error", tool="lookup", args={"q": [text], HOME: 1}, checkout=ROOT, **fields)
    spelled = orjson.dumps(sent(written, send_content=send_content)).decode().lower()
    assert "~/.netrc" in spelled
    assert not [word for word in ("zq7x", "annika", "bob", "/cy", "private") if word in spelled]


def test_masked_names_stay_distinct_and_a_role_account_stays_a_word():
    assert sent(error(task_id="/home/ann/x"))["task_id"] != sent(error(task_id="/home/bob/x"))["task_id"]
    event = sent(shell(0, "node /home/node/a.js; curl http://x.org/home/b"), home="/home/node", root="/app")
    assert event["args"]["command"] == "node ~/a.js; curl http://x.org/home/b"


@pytest.mark.parametrize(
    "written",
    [
        line(0, kind="prompt", session="s", summary="CANARY"),
        line(0, task_id="t", status="success", summary="CANARY", log="CANARY", metrics={"a": "CANARY"}),
        shell(0, "cat a.py | head", "CANARY: No such file or directory", status="success"),
        shell(0, "diff a b", "< CANARY", exit_code=1),
        shell(0, "cat > a.py <<'EOF'\nCANARY\nEOF"),
        shell(0, "rm a", "The user doesn't want to proceed. They said: CANARY", status="cancelled"),
        call("Bash", {"command": "ls", "description": "CANARY"}, "CANARY"),
        call("Edit", {"file_path": "a", "old_string": "CANARY"}, "String not found.\nString: CANARY", "error"),
        call("apply_patch", {"input": "*** Update File: a.py\n+CANARY"}),
        call("str_replace_editor", {"command": "create", "path": "a", "file_text": "CANARY"}),
        call("mcp__fs__change", {"path": "a", "newText": "CANARY"}),
        call("Task", {"prompt": "CANARY"}, "unknown agent", "error"),
        call("python", {"code": "CANARY"}),
    ],
)
def test_content_travels_only_by_choice(written):
    assert b"CANARY" not in relayed(written)
    assert b"CANARY" in relayed(written, send_content=True)


def test_kinds_that_mean_nothing_elsewhere_stay():
    assert sent(line(0, kind="template_use", item="t")) is None
    assert sent(line(0, kind="shown", session="s", item="c", value="escalate")) is None
    assert sent(line(0, kind="shown", session="s", value="brief", args={"lessons": ["a"]}))["args"] == {
        "lessons": ["a"]
    }


@pytest.mark.parametrize("fault", [{"status": KEY}, {"kind": "spell"}, {"id": None}, {"time": {"a": 1}}])
def test_a_malformed_event_is_refused(fault):
    assert incoming(VALID, host="h", project="p") and not incoming(VALID | fault, host="h", project="p")


@pytest.mark.parametrize("size", [1, 100_000])
def test_what_arrives_is_redacted_bounded_and_marked_again(size):
    nested = {"a": 1}
    for _ in range(min(size, 300)):
        nested = {"a": nested}
    raw = VALID | {"tool": "t", "log": f"{KEY} " + "é\n" * size, "args": {"password": "hunter22", "n": nested}}
    written = incoming(raw | {"host": "boss", "relayed": "", "time": 4e9, "x": 1}, host="h", project="p")
    event = orjson.loads(written)
    assert written.count(b"\n") == 1 and len(written) <= LINE_BYTES and written.count(b"{") < 40
    assert b"Zq7x" not in written and b"hunter22" not in written and "x" not in event
    assert (event["host"], event["relayed"]) == ("h", "p") and parse_time(event["time"]) <= time.time() + 1


def test_a_writers_own_host_field_is_kept_as_it_is(ws):
    ws.record(status="success", host={"name": "db1"}, Host=5)
    with open(ws.layout.log, "rb") as log:
        event = orjson.loads(log.read())
    assert (event["host"], event["Host"]) == ({"name": "db1"}, 5)
