"""Defines `checks`."""

from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_json, print_table
from ekglog.cli.workspaces import for_query
from ekglog.core.text import one_line
from ekglog.core.times import format_span


def checks(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the project's tests, builds and linters as they really pass, and what is failing.

    Example: ekglog checks --json
    """
    found = for_query(workspace).checks()
    if json:
        print_json(found)
        return
    if not found.checks:
        print("No test, build or linter has been seen to pass.")
    tables: dict[tuple[str, ...], list[tuple[object, ...]]] = {
        ("command", "folder", "passed", "takes", "last result"): [
            (
                each.command,
                each.folder,
                f"{each.passed} of {each.runs}",
                each.seconds and format_span(each.seconds),
                f"{'passed' if each.last_status == 'success' else 'failed'} {each.last_seen[:10]}",
            )
            for each in found.checks
        ],
        ("failing", "sessions", "since", "error"): [
            (one_line(each.name), each.sessions, each.since[:10], one_line(each.error, 80)) for each in found.failing
        ],
        ("flaky", "passed", "failed"): [(one_line(each.name), each.passed, each.failed) for each in found.flaky],
    }
    for headings, rows in tables.items():
        if rows:
            print_table(headings, rows)
