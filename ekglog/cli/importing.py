"""Defines `import`."""

import os
import shutil
import tempfile
from contextlib import ExitStack, closing
from typing import Annotated, Any, NamedTuple

import typer

from ekglog.advice.lessons.answers import Finding, Lesson
from ekglog.advice.lessons.wording import fitting_rules, lint_line
from ekglog.cli.agent_choices import AUTO, Agent
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import place_of, print_json, progress_bar, warn
from ekglog.cli.workspaces import for_writing
from ekglog.clients import hooked_clients
from ekglog.clients.formats.registry import FORMATS
from ekglog.clients.install.history import past_sessions
from ekglog.core.errors import EkglogError
from ekglog.core.files import trying_to
from ekglog.core.text import count, one_line
from ekglog.workspace.facade import Workspace
from ekglog.workspace.importing import ImportResult, import_paths

_SHOWN = 5


class ImportReport(NamedTuple):
    """Holds what an import did, and the lessons and the faulty instructions that are known after it."""

    result: ImportResult
    lessons: list[Lesson]
    findings: list[Finding]

    def as_json(self) -> dict[str, Any]:
        listed = {key: [each._asdict() for each in vars(self.result)[key]] for key in ("failed", "rejects", "empty")}
        return vars(self.result) | listed | {"lessons": self.lessons[:_SHOWN], "findings": self.findings}

    def show(self) -> None:
        _print_result(self.result)
        _print_next_steps(self.lessons, self.findings)


def import_(
    paths: Annotated[
        list[str] | None, typer.Argument(help="Transcripts, traces or event logs, or folders of them. `-` is stdin.")
    ] = None,
    agent: Annotated[
        list[Agent] | None, typer.Option(help="Read this client's sessions of the project. Repeatable.")
    ] = None,
    format: Annotated[str | None, typer.Option(help=f"One of {', '.join(FORMATS)}. Default: detected.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Read agents' past sessions into the log. Importing again adds only what is new.

    Example: ekglog import {path}
    """
    if not paths and not agent:
        raise typer.BadParameter("give the PATHS to import, or --agent")
    opened = for_writing(workspace)
    agents = [each.value for each in agent or ()]
    clients = list(hooked_clients()) if AUTO in agents else agents
    history = history_of(clients, opened.layout.root) if clients else []
    if not paths and not history:
        raise EkglogError("nothing to import: give a transcript or a folder of them, if they are kept elsewhere")
    with closing(opened), ExitStack() as held:
        report = run_import(opened, [_as_file(path, held) for path in paths or ()], history, format)
    if json:
        print_json(report.as_json())
    else:
        report.show()


import_.__doc__ = (import_.__doc__ or "").format(path=next(each.example for each in FORMATS.values() if each.example))


def _as_file(path: str, held: ExitStack) -> str:
    """Return the path, or that of a private copy if it is a pipe from the shell, which can be read only once."""
    if path not in ("-", "/dev/stdin") and not (path.startswith("/dev/fd/") and os.path.exists(path)):
        return path
    with trying_to("read the piped input"):
        copy = os.path.join(held.enter_context(tempfile.TemporaryDirectory()), "stdin")
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as pipe, open(copy, "wb") as file:
            shutil.copyfileobj(pipe, file)
    return copy


def history_of(clients: list[str], project: str) -> list[str]:
    """Return the paths of the clients' sessions of the project, and say on stderr which clients have none."""
    paths: list[str] = []
    without = []
    for name in dict.fromkeys(clients):
        unreadable: list[str] = []
        try:
            found = past_sessions(hooked_clients()[name].settings(), project, unreadable.append)
        except OSError as error:
            warn(f"{name}: its history cannot be read: {error}")
            continue
        paths += map(str, found)
        for cause in unreadable:
            warn(cause)
        if not found and not unreadable:
            without.append(name)
    if without:
        warn(f"No past session of {', '.join(without)} was found that began in {project} or a worktree of it.")
    return paths


def run_import(opened: Workspace, paths: list[str], history: list[str], format: str | None = None) -> ImportReport:
    """Import the paths and the project's history, and name on stderr what could not be used."""
    with progress_bar("Importing") as progress:
        result = import_paths(opened, [*paths, *history], format=format, narrowed=history, warn=warn, progress=progress)
    for failed in result.failed:
        warn(f"{failed.path}: {failed.cause}")
    for empty in result.empty[:_SHOWN]:
        warn(f"{empty.path}: {empty.cause}")
    if more := result.empty[_SHOWN:]:
        warn(f"{count(len(more), 'other path')} gave nothing either; --json lists them all")
    for reject in result.rejects:
        warn(f"{reject.path}, line {reject.line}: {reject.reason}")
    if result.imported:
        opened.sync(exchange=False)
    lessons = [each for each in opened.lessons() if each.state == "current" and each.kind != "etiquette"]
    # Lint rules are many and have no fix, so they must not crowd out the rest.
    lessons.sort(key=lambda lesson: lesson.kind == "lint")
    return ImportReport(result, lessons, opened.audit() if lessons else [])


def _print_result(result: ImportResult) -> None:
    if result.imported:
        origin = f" from {count(result.sessions, 'session')}" if result.sessions else ""
        calls = f": {count(result.tool_calls, 'tool call')} and {count(result.model_calls, 'model call')}"
        detail = calls if result.tool_calls or result.model_calls else ""
        print(f"Imported {count(result.imported, 'event')}{origin}{detail}.")
        were = "was" if result.cancelled == 1 else "were"
        print(f"Of these, {result.errors:,} failed and {result.cancelled:,} {were} cancelled.")
    elif result.duplicates and not result.failed and not result.empty:
        print("Nothing new to import.")
    else:
        print("Nothing was imported.")
    if result.duplicates:
        print(f"Already in the log, or repeated in the files: {count(result.duplicates, 'event')}.")
    if result.forgotten:
        print(f"Left out after `ekglog forget`: {count(result.forgotten, 'event')}.")
    if result.empty:
        print(f"Held nothing to import: {count(len(result.empty), 'path')}.")
    if others := result.passed_over:
        example = one_line(os.path.basename(others[0]).encode(errors="replace").decode())
        print(f"Passed over, as in no known format: {count(len(others), 'file')}, such as {example}.")
    if result.skipped:
        causes = "" if result.skipped == len(result.rejects) else ", such as a damaged line or a result with no call"
        print(f"Could not be used: {count(result.skipped, 'record')}{causes}.")
    if result.unfinished:
        print(f"Left out for want of a result: {count(result.unfinished, 'call')}.")
    if result.failed:
        print(f"Could not be read in full: {count(len(result.failed), 'file')}.")


def _print_next_steps(lessons: list[Lesson], findings: list[Finding]) -> None:
    rules = [each for each in lessons if each.kind == "lint" and not each.reworded]
    lines = [each.message for each in lessons if each not in rules]
    if rules:
        lines.append(lint_line(fitting_rules([each.subject for each in rules])))
    if lines:
        print(f"\n{count(len(lines), 'lesson')} for agents (see `ekglog lessons`):")
        for line in lines[:_SHOWN]:
            print(f"- {line}")
    if findings:
        print(f"\nThe project's own instructions teach mistakes in {count(len(findings), 'place')}:")
        for finding in findings[:_SHOWN]:
            print(f"- {place_of(finding)} ({count(finding.sessions, 'session')}): {one_line(finding.text, 100)}")
        can_fix = any(finding.replacement is not None for finding in findings)
        print("`ekglog audit` shows each" + (", and with `--fix` mends what it can." if can_fix else "."))
