"""The script that pi and OpenCode load: its file, and how it behaves under Node when the hook does not."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ekglog.clients import hooked_clients
from ekglog.clients.script_file import without_remarks
from ekglog.core.errors import EkglogError
from tests.support import run, run_json

pytestmark = pytest.mark.usefixtures("probed_once")
CLIENTS = pytest.mark.parametrize("name", ["pi", "opencode"])
# Each plays a session with one failing command, and prints what the model would be given.
HOSTS = {
    "pi": """
        const on = {}, sessionManager = { getSessionId: () => "s", getBranch: () => [], getHeader: () => ({}) };
        script.default({ on: (name, handler) => (on[name] = handler) });
        const fire = (type, more) => on[type]({ type, ...more }, { cwd: process.cwd(), sessionManager });
        const call = { toolName: "bash", toolCallId: "c", input: { command: "make" } };
        await fire("session_start");
        seen.brief = (await fire("before_agent_start", { prompt: "Go." }))?.message.content;
        seen.denial = (await fire("tool_call", call))?.reason;
        const result = await fire("tool_result", { ...call, content: [{ type: "text", text: output }] });
        seen.added = result?.content[1].text;
    """,
    "opencode": """
        const on = await script.Ekglog({ directory: process.cwd() });
        const call = { tool: "bash", sessionID: "s", callID: "c" }, parts = [{ id: "prt_1", type: "text" }];
        await on["chat.message"]({ sessionID: "s" }, { message: { id: "m" }, parts });
        seen.brief = parts[1]?.text;
        const part = { ...call, id: "prt_2", type: "tool", state: { status: "running" } };
        await on.event({ event: { type: "message.part.updated", properties: { part } } });
        await on.event({ event: { type: "some.other.event" } });
        await on["tool.execute.before"](call, { args: {} }).catch((error) => (seen.denial = error.message));
        const result = { output };
        await on["tool.execute.after"](call, result);
        seen.added = result.output.slice(output.length) || undefined;
    """,
}


def script_of(name, folder):
    return Path(hooked_clients()[name].settings().settings_path("project", str(folder)))


def play(name, folder, command, before=""):
    if not shutil.which("node"):
        pytest.skip("needs Node")
    settings = hooked_clients()[name].settings()
    file = settings.open(str(script := folder / "script.mjs"))
    file.put(dict.fromkeys((*settings.events, settings.before_tool), command), {})
    file.save({})
    script.write_text(script.read_text().replace("WAIT_MS = 5000", before or "WAIT_MS = 60000"))
    start = 'import * as script from "./script.mjs"; const seen = {}, output = "x".repeat(300000);'
    (folder / "host.mjs").write_text(f"{start}{HOSTS[name]}console.log(JSON.stringify(seen));")
    done = subprocess.run(["node", "host.mjs"], cwd=folder, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@CLIENTS
def test_the_script_passes_on_what_the_hook_says(name, tmp_path):
    seen = play(name, tmp_path, """echo '{"context": "é $& `x`", "block": true, "reason": "no"}'""")
    assert seen == {"brief": "é $& `x`\n\né $& `x`", "denial": "no", "added": "\n<ekglog>\né $& `x`\n</ekglog>"}
    assert without_remarks(f"out\n{seen['added'] * 2}") == "out"


@CLIENTS
@pytest.mark.parametrize(
    "command",
    [
        "./absent",
        "kill -9 $$",
        "echo '{oops'; echo no >&2; exit 2",
        "echo null",
        "seq 200000",
        "\0",
        """echo '{"context": 1, "block": "yes", "reason": "no"}'""",
    ],
)
def test_a_broken_hook_changes_nothing(name, command, tmp_path):
    assert play(name, tmp_path, command) == {}


@CLIENTS
def test_a_hook_that_hangs_is_left_behind(name, tmp_path):
    os.mkfifo(tmp_path / "never")
    try:
        assert play(name, tmp_path, "exec cat never", "WAIT_MS = 50") == {}
    finally:
        (tmp_path / "never").rename(tmp_path / "last")
        fd = os.open(tmp_path / "last", os.O_RDWR)
        os.close(fd)


@CLIENTS
@pytest.mark.parametrize("text", ["", "// Mine. It runs ekglog-hook pi\n"])
def test_a_file_of_the_user_s_is_left_alone(name, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (script := script_of(name, tmp_path)).parent.mkdir(parents=True)
    script.write_text(text)
    file = hooked_clients()[name].settings().open(str(script))
    with pytest.raises(EkglogError, match="ekglog did not write it"):
        file.put({"event": "command"}, {})
    assert not run_json("init", "--agent", name, "--remove")["hooks"][0]["changed"]
    assert script.read_text() == text


@CLIENTS
@pytest.mark.parametrize("had_folder", [False, True])
def test_removal_takes_only_the_folders_that_were_made(name, had_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = script_of(name, tmp_path)
    if had_folder:
        script.parents[1].mkdir()
    run("init", "--agent", name)
    run("init", "--agent", name, "--enforce")
    script.write_text("\ufeff" + script.read_text(), newline="\r\n")
    assert not run_json("init", "--agent", name, "--enforce")["hooks"][0]["changed"]
    # As a formatter and a checkout on Windows would leave it.
    script.write_text(script.read_text().replace('"command":', "command:"), newline="\r\n")
    assert [hook["enforce"] for hook in run_json("status")["hooks"]] == [True]
    run("init", "--agent", name, "--remove")
    assert not script.parent.exists() and script.parents[1].exists() == had_folder
