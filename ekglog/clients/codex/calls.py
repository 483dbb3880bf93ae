"""One Codex tool call as an event, and the many shapes in which Codex reports how it ended.

The hook and the importer both build their events here. Tools get the names and arguments that the hook is given:
every kind of shell call is `Bash` with a `command`.
"""

import re
import shlex
from dataclasses import dataclass, field
from typing import Unpack

from ekglog.clients.author import Author, is_denial
from ekglog.clients.readers.results import EventFields
from ekglog.clients.readers.values import (
    Record,
    as_count,
    as_exit_code,
    as_object,
    as_text,
    content_text,
    json_text,
    parse_object,
)
from ekglog.clients.recorded_calls import with_digest
from ekglog.core.events import Event

SHELL, PATCH, POLL, SCRIPT = "Bash", "apply_patch", "write_stdin", "exec"
PATCH_FAILURE = "apply_patch verification failed"

_SHELL_NAMES = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
_HEADER_OPENINGS = ("Chunk ID: ", "Command: ", "Exit code: ", "Wall time", "Process ", "Script ")
_FAILURES = (
    PATCH_FAILURE,
    "exec_command failed",
    "write_stdin failed",
    "failed to parse function arguments",
    "collab spawn failed",
    "execution error",
    "failed in sandbox",
    "tool call error",
    "unsupported call",
    "unsupported custom tool call",
)
_CANCELLATIONS = ("aborted", "exec command rejected", "patch rejected", "user rejected", "user cancelled")
_HOOK_REFUSAL = "blocked by PreToolUse hook"
_REFUSALS = ("rejected by user", "aborted by user")


@dataclass
class CodexResult:
    """Says how a call ended.

    `status` is an event's, or `running`, in which case `process` names the command for later polls.
    """

    status: str
    text: str
    exit_code: int | None = None
    process: str = ""
    duration_ms: int | None = None


@dataclass(eq=False)
class CodexCall:
    id: str
    tool: str
    args: object
    batch: str = ""
    # The id, made unique within the conversation, if that is known.
    name: str = ""
    started: float | None = None
    ended: float | None = None
    outcome: CodexResult = field(default_factory=lambda: CodexResult("running", ""))
    # Whether this is a command that ran on after the model had its first result.
    in_background: bool = False

    def event(self, author: Author) -> Event:
        outcome, duration = self.outcome, self.outcome.duration_ms
        if duration is None and self.started and self.ended and outcome.status != "cancelled":
            duration = round(max(self.ended - self.started, 0) * 1000)
        event = author.call(
            self.name or self.id,
            self.tool,
            outcome.status,
            outcome.text.rstrip(),
            is_shell=self.tool == SHELL,
            args=self.args,
            exit_code=outcome.exit_code if self.tool == SHELL else None,
            batch=self.batch,
            duration_ms=duration,
            time=self.ended,
        )
        # `codex exec --json` does not print a patch's text.
        return with_digest(event, self.tool, outcome.status if self.tool == PATCH else self.args)


def reply_event(author: Author, reply_id: str, **fields: Unpack[EventFields]) -> Event:
    """Return the event for a model call. `codex exec --json` tells only of turns, each of which stands for one."""
    return with_digest(author.event(reply_id, **EventFields(kind="llm") | fields), "", fields["status"])


def requested(item: Record) -> tuple[str, Record]:
    """Return the tool and arguments of a call as the model made it."""
    name = as_text(item.get("name")) or ("local_shell" if "action" in item else "")
    raw = item.get("arguments") or item.get("input") or item.get("action")
    if isinstance(raw, str) and item.get("type") == "custom_tool_call":
        return name, {"command" if name == PATCH else "code": raw}
    args = (parse_object(raw) or {"arguments": raw}) if isinstance(raw, str) else as_object(raw)
    if name in _SHELL_NAMES:
        return SHELL, {"command": _command(args.get("cmd") or args.get("command"))}
    if name == PATCH:
        return name, {"command": as_text(args.get("input"))}
    if (namespace := as_text(item.get("namespace"))).startswith("mcp__"):
        name = f"{namespace.removesuffix('__')}__{name}"
    return name, args


def _command(command: object) -> str:
    if not isinstance(command, list):
        return as_text(command)
    words = [as_text(word) for word in command]
    if (
        len(words) >= 3
        and words[-2] in ("-lc", "-c", "-Command")
        and words[0].removesuffix(".exe").endswith(("sh", "shell"))
    ):
        return words[-1]
    return shlex.join(words)


def completed(item: Record) -> tuple[str, object, CodexResult] | None:
    """Return the tool, arguments and outcome of an `item_completed` record's item, if it is a call."""
    kind, state, args = item.get("type"), item.get("status"), item.get("arguments")
    if kind == "CommandExecution":
        tool, args = SHELL, {"command": _command(item.get("command"))}
        code = item.get("exit_code")
        text = as_text(item.get("aggregated_output")) or content_text([item.get("stdout"), item.get("stderr")])
        outcome = _exited(code, text) if type(code) is int else CodexResult("success", text)
    elif kind == "FileChange":
        tool, args = PATCH, {"command": _patch(as_object(item.get("changes")))}
        outcome = CodexResult("success", content_text([item.get("stdout"), item.get("stderr")]))
    elif kind == "McpToolCall":
        tool = f"mcp__{as_text(item.get('server'))}__{as_text(item.get('tool'))}"
        error = as_text(as_object(item.get("error")).get("message")) or as_text(item.get("error"))
        outcome = failure(error) if error else reported(item.get("result"))
    else:
        return None
    if state == "declined":
        outcome.status, outcome.exit_code = "cancelled", None
    elif state == "failed" and outcome.status == "success":
        outcome.status = "error"
    took = as_object(item.get("duration"))
    if (seconds := as_count(took.get("secs"))) is not None:
        outcome.duration_ms = seconds * 1000 + (as_count(took.get("nanos")) or 0) // 10**6
    return tool, args, outcome


def _patch(changes: Record) -> str:
    parts = ["*** Begin Patch"]
    for path, value in changes.items():
        change = as_object(value)
        parts.append(f"*** {as_text(change.get('type')).title() or 'Update'} File: {path}")
        parts.append(as_text(change.get("unified_diff") or change.get("content")).rstrip("\n"))
    return "\n".join([*parts, "*** End Patch\n"])


def reported(output: object) -> CodexResult:
    """Return how a call ended, going by the result that the model was sent."""
    if isinstance(output, dict):
        text = content_text(output.get("content")) or json_text(output)
        failed = output.get("isError") is True or output.get("is_error") is True or output.get("success") is False
        return CodexResult("error" if failed else "success", text)
    text = content_text(output)
    if text.startswith('{"output":') and (wrapped := parse_object(text)):
        code = as_object(wrapped.get("metadata")).get("exit_code")
        if type(code) is int:
            return _exited(code, as_text(wrapped.get("output")))
    if text.startswith(_HEADER_OPENINGS) and (outcome := _under_header(text)):
        return outcome
    refused = _HOOK_REFUSAL in text[:200].partition("\n")[0] or _is_cancellation(text)
    return failure(text) if refused or text.startswith(_FAILURES) else CodexResult("success", text)


def _under_header(text: str) -> CodexResult | None:
    # The echoed command may hold anything, so the header proper is looked for after it.
    start = max(text.find("\nChunk ID: "), 0) if text.startswith("Command: ") else 0
    header, found, body = f"{text[start:]}\n".partition("\nOutput:\n")
    if not found:
        return None
    body = body[:-1]
    if body.startswith("Total output lines: "):
        body = body.partition("\n")[2].lstrip("\n")
    for line in header.split("\n"):
        label, _, value = line.rpartition(" ")
        if label in ("Process exited with code", "Exit code:") and (code := as_exit_code(value)) is not None:
            return _exited(code, body)
        if label == "Process running with session ID":
            return CodexResult("running", body, process=value)
        if line == "Script failed":
            return failure(body.rpartition("Script error:\n")[2])
    return CodexResult("success", body)


def _exited(code: int, text: str) -> CodexResult:
    return CodexResult("error" if code else "success", text, code)


def failure(message: str) -> CodexResult:
    """Return the result of a call that the client itself says has gone wrong."""
    return CodexResult("cancelled" if _is_cancellation(message) else "error", message)


def _is_cancellation(message: str) -> bool:
    opening = message[:200].partition("\n")[0]
    if _HOOK_REFUSAL in opening:
        return is_denial(opening)
    return opening.startswith(_CANCELLATIONS) or is_denial(opening) or any(words in opening for words in _REFUSALS)


def patch_in_script(script: str) -> str:
    """Return the last patch that a code-mode script spells out, so that its failure is tied to its files."""
    start = script.rfind("*** Begin Patch")
    if start < 0:
        return ""
    patch = "".join(script[start:].partition("*** End Patch")[:2])
    if patch.startswith("*** Begin Patch\\n"):
        patch = re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), patch)
    return f"{patch}\n"
