"""`status`."""

from ekglog.cli.opening import for_query
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_facts, print_json
from ekglog.health import Status
from ekglog.text import count

_SHOWN_REJECTS = 10


def status(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Is it working? The daemon, the events read and the lines rejected.

    Example: ekglog status
    """
    report = for_query(workspace).status()
    print_json(report) if json else _print_status(report)


def _print_status(report: Status) -> None:
    idle = "not running (queries work without it; `ekglog daemon start` keeps the files current)"
    print_facts(
        {
            "workspace": report.workspace,
            "daemon": f"running (pid {report.daemon.pid})" if report.daemon.running else idle,
            "hooks": ", ".join(f"{h.client} ({h.scope}{', enforcing' * h.enforce})" for h in report.hooks),
            "last hook fault": report.hook_fault and f"{report.hook_fault.time} {report.hook_fault.error}",
            "events": f"{report.events:,}",
            "last event": report.last_event,
            "skipped": report.skipped or None,
            "duplicates": report.duplicates or None,
            "rejected": report.rejected,
        }
    )
    for reject in report.rejects[-_SHOWN_REJECTS:]:
        print(f"  {reject.file} line {reject.line}: {reject.reason}")
    if report.rejected > _SHOWN_REJECTS:
        print(f"  These are the last {_SHOWN_REJECTS}; --json lists more.")
    for agent in report.agents:
        captured = f"{count(agent.calls, 'call')}, {count(agent.outcomes, 'outcome')}, {agent.learned:,} learned from"
        print(f"agent {agent.name}: {captured}" + (f" ({agent.remedy})" if agent.remedy else ""))
    for problem in report.problems:
        print(f"problem: {problem}")
