"""Implements `ekglog audit`."""

from itertools import groupby
from typing import Annotated

import typer

from ekglog.base.text import count, one_line
from ekglog.base.times import format_span
from ekglog.cli.opening import for_query
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import place_of, print_json, warn
from ekglog.lessons.audit.findings import Finding

_LINE_CHARS = 4000


def audit(
    fix: Annotated[bool, typer.Option("--fix", help="Write the replacements that are known.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit 3 if a finding is left.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Find the lines of the project's instructions that teach agents a mistake.

    Example: ekglog audit --fix
    """
    # A log that came with the repository must not decide what is written.
    opened = for_query(workspace)
    findings = opened.audit(fix=fix)
    if hidden := sum(lesson.state == "hidden" for lesson in opened.lessons(all=True)):
        warn(f"Left out: {count(hidden, 'lesson')} marked unhelpful; see `ekglog lessons --all`.")
    if json:
        print_json({"findings": findings})
    elif findings:
        _print_findings(findings)
    else:
        print("No line of the project's instructions was found to teach a mistake that agents repeat.")
    if check and not all(finding.fixed for finding in findings):
        raise typer.Exit(3)


def _print_findings(findings: list[Finding]) -> None:
    for _, group in groupby(findings, key=lambda finding: finding.lesson):
        first, *others = group
        cost = first.cost
        recovery = f", {cost.recovery_calls:,} more to recover" if cost.recovery_calls else ""
        took = f", {format_span(cost.seconds)}" if cost.seconds >= 1 else ""
        print(first.message)
        print(f"Cost so far: {count(cost.failed_calls, 'failed call')}{recovery}{took} (lesson {first.lesson})")
        for finding in (first, *others):
            print(f"  {place_of(finding)}{' (fixed)' if finding.fixed else ''}")
            if finding.replacement is None:
                print(f"      {one_line(finding.text, _LINE_CHARS)}")
            else:
                print(
                    f"    - {one_line(finding.text, _LINE_CHARS)}\n    + {one_line(finding.replacement, _LINE_CHARS)}"
                )
        print()
    fixed = sum(finding.fixed for finding in findings)
    by_hand = sum(finding.replacement is None for finding in findings)
    fixable = len(findings) - fixed - by_hand
    parts = {"fixed": fixed, "that `ekglog audit --fix` can mend": fixable, "to mend by hand": by_hand}
    print(f"{count(len(findings), 'finding')}: {', '.join(f'{n} {what}' for what, n in parts.items() if n)}.")
