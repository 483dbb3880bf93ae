import subprocess
import sys

import pytest

from ekglog.clients.author import Author
from ekglog.clients.claude_code import CLIENT
from ekglog.clients.claude_code.calls import call_event
from ekglog.clients.readers.values import content_text


def call(result, *, is_error=False, name="Bash", args=None, **extra):
    args = args or {"command": "make"}
    return call_event(session="s1", call_id="c1", name=name, args=args, result=result, is_error=is_error, **extra)


def test_a_failing_command():
    assert call("Exit code 2\nno rule to make target", is_error=True) == {
        "id": "claude-code:s1:c1",
        "session": "s1",
        "agent": "claude-code",
        "kind": "tool",
        "status": "error",
        "tool": "Bash",
        "args": {"command": "make"},
        "exit_code": 2,
        "log": "no rule to make target",
    }


def test_a_silent_failure_has_no_text():
    event = call("Exit code 3", is_error=True)
    assert event["exit_code"] == 3
    assert "log" not in event


@pytest.mark.parametrize(
    ("result", "log"),
    [
        ("<tool_use_error>No such tool</tool_use_error>", "No such tool"),
        ("boom\n\n<system-reminder>a</system-reminder>\n<system-reminder>b</system-reminder>\n", "boom"),
        ("expected </tool_use_error> here", "expected </tool_use_error> here"),
        (
            "<persisted-output>\nOutput too large (9MB). Full output saved to: /t/x1.txt\nboom\n</persisted-output>",
            "Output too large (9MB).\nboom",
        ),
    ],
)
def test_wrappers_are_removed(result, log):
    assert call(result, is_error=True)["log"] == log


@pytest.mark.parametrize(
    "text",
    [
        "The user doesn't want to proceed with this tool use. The user said:\nuse the other script",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "<tool_use_error>Cancelled: parallel tool call Bash(make) errored</tool_use_error>",
        "[Request interrupted by user for tool use]",
        "Exit code 137\n[Request interrupted by user for tool use]",
        "Permission to use Bash with command rm -r\nbuild has been denied.",
        "Claude requested permissions to write to a.txt, but you haven't granted it yet.",
    ],
)
def test_refusals_are_cancelled(text):
    assert call(text, is_error=True)["status"] == "cancelled"
    assert call(text)["status"] == "success"


@pytest.mark.parametrize(
    "text",
    ["Exit code 1\nUser rejected the transaction", "Exit code 126\nsh: ./x: Permission denied", "EACCES: denied"],
)
def test_errors_that_sound_like_refusals_stay_errors(text):
    assert call(text, is_error=True)["status"] == "error"


def test_an_interruption_is_cancelled_but_a_timeout_is_not():
    assert call("half", details={"interrupted": True})["status"] == "cancelled"
    assert call("Command timed out after 2m", is_error=True, details={"interrupted": True})["status"] == "error"


def test_exit_code_zero_only_where_it_is_known():
    assert call("Exit code 1 is what the script printed")["exit_code"] == 0
    assert "exit_code" not in call("", details={"exitMeaning": "no_match"})
    assert "exit_code" not in call("started", args={"command": "serve", "run_in_background": True})
    assert "exit_code" not in call("text", name="Read")


def test_passing_calls_keep_an_excerpt_that_tells_results_apart():
    one, other = ("a " * 3000 + middle + " z" * 3000 for middle in "12")
    assert 500 < len(call(one, name="Read")["log"]) <= 600
    assert 1900 < len(call(one)["log"]) <= 2000
    assert call(one)["log"] != call(other)["log"]
    assert call(one, is_error=True)["log"] == one


def test_short_ids_are_scoped_and_the_apis_are_not():
    assert (
        len(
            {
                Author(CLIENT, "s1", None).event_id("c1"),
                Author(CLIENT, "s2", None).event_id("c1"),
                Author(CLIENT, "s1", "a1").event_id("c1"),
            }
        )
        == 3
    )
    real = "toolu_01" + "Ab3" * 7
    assert Author(CLIENT, "s1", None).event_id(real) == Author(CLIENT, "fork", "a1").event_id(real)


def test_blocks_become_text():
    one, other = ([{"type": "text", "text": "shot"}, {"type": "image", "source": {"data": data}}] for data in "AB")
    assert content_text(one).startswith("shot\n[attachment ")
    assert content_text(one) != content_text(other)


def test_the_module_is_light():
    code = "import sys, ekglog.clients.claude_code.calls; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sqlite3", "typer", "gzip", "ekglog.clients.formats.registry"} & set(loaded)
