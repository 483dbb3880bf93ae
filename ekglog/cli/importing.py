"""Implements `ekglog import`."""

from typing import Annotated, Any

import typer

from ekglog.base.text import count, one_line
from ekglog.cli.audit import place_of
from ekglog.cli.opening import for_writing
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_json, progress_bar, warn
from ekglog.importing import FailedFile, ImportResult, import_paths
from ekglog.importing.formats import FORMATS
from ekglog.lessons.answers import Lesson
from ekglog.lessons.audit.findings import Finding
from ekglog.readers.format import Reject
from ekglog.upkeep import guard

_SHOWN = 5


def import_(
    paths: Annotated[list[str], typer.Argument(help="Transcripts, traces or event logs, or folders of them.")],
    format: Annotated[str | None, typer.Option(help=f"One of {', '.join(FORMATS)}. Default: detected.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Read agents' past sessions into the log. Importing again adds only what is new.

    Example: ekglog import {path}
    """
    opened = for_writing(workspace, guard.EVERYTHING)
    with progress_bar("Importing") as progress:
        result = import_paths(opened, paths, format=format, warn=warn, progress=progress)
    for failed in result.failed:
        warn(f"{failed.path}: {failed.cause}")
    for reject in result.rejects:
        warn(f"{reject.path}, line {reject.line}: {reject.reason}")
    if result.imported:
        opened.sync()
    lessons = [each for each in opened.lessons() if each.state == "current" and each.kind != "etiquette"]
    # Lint rules are many and have no fix, so they must not crowd out the rest.
    lessons.sort(key=lambda lesson: lesson.kind == "lint")
    findings = opened.audit() if lessons else []
    if json:
        listed = {"failed": _listed(result.failed), "rejects": _listed(result.rejects)}
        print_json(vars(result) | listed | {"lessons": lessons[:_SHOWN], "findings": findings})
    else:
        _print_result(result)
        _print_next_steps(lessons, findings)


import_.__doc__ = (import_.__doc__ or "").format(path=next(each.example for each in FORMATS.values() if each.example))


def _listed(items: list[FailedFile] | list[Reject]) -> list[dict[str, Any]]:
    """Return the items as JSON objects. A file's name need not be valid UTF-8, but JSON must be."""
    return [item._asdict() | {"path": item.path.encode(errors="replace").decode()} for item in items]


def _print_result(result: ImportResult) -> None:
    if result.imported:
        origin = f" from {count(result.sessions, 'session')}" if result.sessions else ""
        calls = f": {count(result.tool_calls, 'tool call')} and {count(result.model_calls, 'model call')}"
        detail = calls if result.tool_calls or result.model_calls else ""
        print(f"Imported {count(result.imported, 'event')}{origin}{detail}.")
        print(f"Of these, {result.errors:,} failed and {result.cancelled:,} were cancelled.")
    else:
        print("Nothing new to import.")
    if result.duplicates:
        print(f"Already in the log: {count(result.duplicates, 'event')}.")
    if result.skipped:
        print(f"Could not be used: {count(result.skipped, 'record')}.")
    if result.unfinished:
        print(f"Left out for want of a result: {count(result.unfinished, 'call')}.")
    if result.failed:
        print(f"Could not be read in full: {count(len(result.failed), 'file')}.")


def _print_next_steps(lessons: list[Lesson], findings: list[Finding]) -> None:
    if lessons:
        print(f"\n{count(len(lessons), 'lesson')} (`ekglog lessons` lists all):")
        for lesson in lessons[:_SHOWN]:
            print(f"- {lesson.message}")
    if findings:
        print(f"\nThe project's own instructions teach mistakes in {count(len(findings), 'place')}:")
        for finding in findings[:_SHOWN]:
            print(f"- {place_of(finding)} ({count(finding.sessions, 'session')}): {one_line(finding.text, 100)}")
        can_fix = any(finding.replacement is not None for finding in findings)
        print("`ekglog audit` shows each" + (", and with `--fix` mends what it can." if can_fix else "."))
