"""Defines `record` and `reset`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from ekglog.cli.answers import json_object
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer
from ekglog.cli.workspaces import for_writing
from ekglog.core.errors import EkglogError
from ekglog.core.json_lines import TOO_LONG, decode_line
from ekglog.core.layout import Layout
from ekglog.core.line_limits import LINE_LIMIT
from ekglog.core.text import count, one_line
from ekglog.state.log.append import check_fields, encode, write_lines


def _field(meaning: str, *names: str) -> Any:
    return typer.Option(*names, help=meaning, rich_help_panel="Event fields")


def record(
    context: typer.Context,
    stdin: Annotated[str | None, typer.Argument(metavar="[-]", help="Read JSON lines from stdin.")] = None,
    status: Annotated[str | None, _field("success, error, suppressed or cancelled.")] = None,
    task_id: Annotated[str | None, _field("The task; the same across its retries.", "--task", "--task-id")] = None,
    log: Annotated[str | None, _field("The error text, or an excerpt of the result.")] = None,
    time: Annotated[str | None, _field("RFC 3339 or epoch seconds. Default: now.")] = None,
    id: Annotated[str | None, _field("A second event with the same id is ignored.")] = None,
    session: Annotated[str | None, _field("The session.")] = None,
    agent: Annotated[str | None, _field("The agent.")] = None,
    channel: Annotated[str | None, _field("Where the work came from.")] = None,
    source: Annotated[str | None, _field("What wrote the event.")] = None,
    kind: Annotated[str | None, _field("tool, llm or task.")] = None,
    errsig: Annotated[str | None, _field("Your own fingerprint of the error.")] = None,
    tool: Annotated[str | None, _field("The tool that was called.")] = None,
    args: Annotated[str | None, _field("The tool's arguments, as a JSON object.")] = None,
    exit_code: Annotated[int | None, _field("The command's exit code.")] = None,
    checkout: Annotated[str | None, _field("The folder that paths are relative to.")] = None,
    batch: Annotated[str | None, _field("Shared by parallel calls and automatic retries.")] = None,
    provider: Annotated[str | None, _field("The model provider.")] = None,
    model: Annotated[str | None, _field("The model.")] = None,
    http_status: Annotated[int | None, _field("The HTTP status.")] = None,
    retry_after_sec: Annotated[float | None, _field("The wait that the provider stated.")] = None,
    duration_ms: Annotated[float | None, _field("How long it took.")] = None,
    tokens_in: Annotated[int | None, _field("Input tokens.")] = None,
    tokens_out: Annotated[int | None, _field("Output tokens.")] = None,
    cost_usd: Annotated[float | None, _field("The cost in US dollars.")] = None,
    task_type: Annotated[str | None, _field("The sort of task.")] = None,
    summary: Annotated[str | None, _field("What the task was.")] = None,
    strategy: Annotated[str | None, _field("How it was tried.")] = None,
    reward: Annotated[float | None, _field("How well it went.")] = None,
    metrics: Annotated[str | None, _field("Other measures, as a JSON object.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Append an event, redacted and clipped.

    Example: ekglog record --task deploy --status error --log "disk full"
    """
    own = ("stdin", "json", "workspace")
    fields = {name: value for name, value in context.params.items() if value is not None and name not in own}
    if stdin not in (None, "-"):
        raise typer.BadParameter(f"{stdin!r} is not an option; `-` reads stdin, and `ekglog import` reads files")
    if stdin is None and status is None:
        raise typer.BadParameter("give --status, or - to read JSON lines from stdin")
    for name in fields.keys() & {"args", "metrics"}:
        fields[name] = json_object(name, fields[name])
    opened = for_writing(workspace)
    if stdin:
        check_fields(fields)
        recorded = _record_stdin(opened.layout, fields)
    else:
        opened.record(**fields)
        recorded = 1
    print_answer(json, {"recorded": recorded})


def _stdin_lines() -> Iterator[bytes]:
    """Yield the lines of stdin. A line that is too long is cut just past the limit."""
    while rest := (line := sys.stdin.buffer.readline(LINE_LIMIT + 1)):
        while len(line) > LINE_LIMIT and rest and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(1 << 20)
        yield line


def _record_stdin(layout: Layout, defaults: dict[str, Any]) -> int:
    """Append each good line as it comes, so that a bad one loses nothing else."""
    recorded, refused, first_cause = 0, 0, ""
    for number, line in enumerate(_stdin_lines(), 1):
        objects, cause = decode_line(line) if len(line) <= LINE_LIMIT else ([], TOO_LONG)
        for fields in objects:
            try:
                encoded = encode(defaults | fields)
            except EkglogError as error:
                cause = str(error)
                continue
            write_lines(layout, encoded)
            recorded += 1
        if cause:
            refused += 1
            first_cause = first_cause or f"line {number}: {one_line(cause)}"
    if refused:
        raise EkglogError(f"recorded {count(recorded, 'event')} and refused {count(refused, 'line')}; {first_cause}")
    return recorded


def reset(
    task: Annotated[str | None, typer.Option(help="Close this task's chains.")] = None,
    provider: Annotated[str | None, typer.Option(help="End the cooldown of this provider or provider/model.")] = None,
    tool: Annotated[str | None, typer.Option(help="End the cooldown of this tool or host.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Close a task's chains, or end the cooldown of a provider or a tool.

    Example: ekglog reset --provider openai
    """
    if not task and not provider and not tool:
        raise typer.BadParameter("give --task, --provider or --tool")
    for_writing(workspace).reset(task=task, provider=provider, tool=tool)
    given = {"task": task, "provider": provider} | ({"tool": tool} if tool else {})
    named = (f"{what} {one_line(name)}" for what, name in given.items() if name)
    print_answer(json, given, f"Reset {' and '.join(named)}.")
