"""Implements `ekglog audit`."""

import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

import typer

from ekglog.advice.lessons.answers import Finding
from ekglog.advice.lessons.audit.mending import apply_fixes
from ekglog.advice.lessons.evidence import cost_text
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import place_of, print_answer, warn
from ekglog.cli.workspaces import for_query
from ekglog.core.errors import EkglogError
from ekglog.core.layout import current_place
from ekglog.core.text import count, one_line

_LINE_CHARS = 4000


def audit(
    fix: Annotated[bool, typer.Option("--fix", help="Show each edit, and ask whether to make it.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --fix, make every edit without asking.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit 3 if a finding is left.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Find the lines of the project's instructions that teach agents a mistake.

    Example: ekglog audit --fix
    """
    opened = for_query(workspace)
    findings = opened.audit()
    if fix:
        apply_fixes(findings if yes else _agreed(findings), current_place(opened.layout.root)[0])
    if hidden := sum(lesson.state == "hidden" for lesson in opened.lessons(all=True)):
        warn(f"Left out: {count(hidden, 'lesson')} marked unhelpful; see `ekglog lessons --all`.")
    nothing = "No line of the project's instructions was found to teach a mistake that agents repeat."
    print_answer(json, {"findings": findings}, "\n".join(_described(findings)) if findings else nothing)
    if check and not all(finding.fixed for finding in findings):
        raise typer.Exit(3)


def _agreed(findings: list[Finding]) -> list[Finding]:
    """Show each edit, and return the findings whose edit was agreed to. Findings in one line share an edit."""
    edits = {(each.path, each.line): each for each in findings if each.replacement is not None}
    agreed = set()
    for place, finding in edits.items():
        print(f"{finding.message}\n  {place_of(finding)}\n{_shown(finding)}", file=sys.stderr)
        if sys.stdin.isatty() and typer.confirm("Make this edit?", err=True):
            agreed.add(place)
    if edits and not sys.stdin.isatty():
        raise EkglogError("nothing was changed, since there is no terminal to ask on; pass --yes to go ahead")
    return [each for each in findings if (each.path, each.line) in agreed]


def _shown(finding: Finding) -> str:
    text = one_line(finding.text, _LINE_CHARS)
    if finding.replacement is None:
        return f"      {text}"
    return f"    - {text}\n    + {one_line(finding.replacement, _LINE_CHARS)}"


def _described(findings: list[Finding]) -> Iterator[str]:
    for _, (first, *others) in groupby(findings, key=lambda finding: finding.lesson):
        yield f"{first.message}\nCost so far: {cost_text(first.cost)} (lesson {first.lesson})"
        for finding in (first, *others):
            yield f"  {place_of(finding)}{' (fixed)' if finding.fixed else ''}\n{_shown(finding)}"
        yield ""
    fixed = sum(finding.fixed for finding in findings)
    by_hand = sum(finding.replacement is None for finding in findings)
    fixable = len(findings) - fixed - by_hand
    parts = {"fixed": fixed, "that `ekglog audit --fix` can mend": fixable, "to mend by hand": by_hand}
    yield f"{count(len(findings), 'finding')}: {', '.join(f'{n} {what}' for what, n in parts.items() if n)}."
