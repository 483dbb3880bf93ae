"""Runs a command as if ekglog were not there, and only then records it: no fault of ours can come first.

A run is a `task` event. Its strikes then count for eight days, so a daily or weekly job can reach the threshold.
"""

import errno
import os
import shlex
import signal
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import orjson

from ekglog.advice.policy.advisor import Advisor
from ekglog.core.events import Event
from ekglog.core.settings import load_settings
from ekglog.core.system import SignalRelay
from ekglog.core.text import safe_name
from ekglog.integrations.streams import Streams
from ekglog.parse.calls.call import describe
from ekglog.parse.calls.outcome import is_no_match_exit
from ekglog.state.fold.follower import Behind
from ekglog.state.log.append import encode, write_lines
from ekglog.state.store.database import Store
from ekglog.workspace.facade import Workspace
from ekglog.workspace.sessions.privacy import permitted

_CATCH_UP_SEC = 5.0


class _CommandResult(NamedTuple):
    code: int
    output: str
    interrupted: bool = False


def run_and_record(command: Sequence[str], task: str | None, folder: str | None, say: Callable[[str], None]) -> int:
    """Run the command, record how it ended, and return the exit code that a shell would report."""
    started = time.perf_counter()
    ending = _run(command, say)
    took = round((time.perf_counter() - started) * 1000, 1)
    lost = "the run was not recorded"
    try:
        workspace = Workspace(folder)
        workspace.require()
        ran = cast(Event, _event(shlex.join(command), task, ending) | {"duration_ms": took})
        line = encode(permitted(ran, load_settings(workspace.layout.settings), workspace.layout.root))
        write_lines(workspace.layout, line)
        lost = "no advice"
        if (event := orjson.loads(line))["status"] == "error":
            say(_advice(workspace, event))
    except Behind:
        say("no advice, since the log is still being read; `ekglog sync` catches up")
    except (Exception, KeyboardInterrupt) as fault:
        say(f"{lost}: {str(fault) or type(fault).__name__}")
    return ending.code


def _run(command: Sequence[str], say: Callable[[str], None]) -> _CommandResult:
    # The relay comes first, since the threads of the streams must inherit its signal mask.
    with SignalRelay() as relay, Streams() as streams:
        try:
            child = relay.start(command, stdout=streams.stdout, stderr=streams.stderr)
        except OSError as error:
            missing = error.errno == errno.ENOENT or not command[0]
            cause = "command not found" if missing and os.sep not in command[0] else error.strerror
            say(complaint := f"{command[0]}: {cause}")
            # As an agent's shell words it, so that a fix learned there is found.
            return _CommandResult(127 if missing else 126, f"bash: {complaint}")
        streams.start()
        code = relay.wait(child)
    for fault in streams.faults:
        say(f"some of the command's output was lost: {fault}")
    output = streams.excerpt()
    if code >= 0:
        return _CommandResult(code, output, relay.asked_to_stop)
    output += f"\nerror: killed by signal {-code} ({signal.strsignal(-code)})"
    return _CommandResult(128 - code, output.strip(), relay.asked_to_stop or streams.reader_left)


def _event(line: str, task: str | None, ending: _CommandResult) -> dict[str, Any]:
    line, task = (text.encode(errors="replace").decode() for text in (line, task or line))
    args = {"command": line}
    if not ending.code or is_no_match_exit(describe("Bash", args, ""), ending.code, ending.output):
        status = "success"
    else:
        status = "cancelled" if ending.interrupted else "error"
    who = {"kind": "task", "task_id": safe_name(task), "source": "run"}
    return who | {"status": status, "args": args, "exit_code": ending.code, "log": ending.output}


def _advice(workspace: Workspace, event: dict[str, Any]) -> str:
    engine = workspace.engine

    def ask(store: Store) -> str:
        advisor = Advisor(store, workspace.layout, engine.settings, time.time())
        # The chain that this run struck, which need not be the task's worst.
        chain = max(advisor.open_chains(safe_name(event["task_id"])), key=lambda chain: chain.last, default=None)
        advice = advisor.advise_on(chain) if chain else advisor.advise(None, event.get("log"))
        return f"{advice.action}: {advice.message}"

    try:
        return engine.read(ask, deadline=time.monotonic() + _CATCH_UP_SEC)
    finally:
        workspace.close()
