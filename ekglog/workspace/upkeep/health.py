"""Answers "is it working?"."""

import os
import time
from dataclasses import dataclass, field

from ekglog.advice.lessons.written import load_written
from ekglog.advice.review.dossier import worth_reviewing
from ekglog.clients import REGISTRY, hooked_clients
from ekglog.clients.install import InstalledHook, installed_hooks
from ekglog.clients.install.listing import first_step, unreadable_settings
from ekglog.core.documents import read_record
from ekglog.core.files import stamp
from ekglog.core.hook_faults import HookFault, borrower, last_fault
from ekglog.core.layout import Layout, named_workspace
from ekglog.core.settings import settings_problem
from ekglog.core.system import is_same_path
from ekglog.core.times import format_time
from ekglog.core.trust import objection
from ekglog.state.fold.builds import daemon_record, other_daemon_problems
from ekglog.state.fold.doubts import log_problems
from ekglog.state.log.tail import live_line_count
from ekglog.state.store.database import Store
from ekglog.state.trackers import incidents
from ekglog.state.trackers.experience import AgentCounts, newest_agents
from ekglog.state.trackers.rejects import latest_rejects
from ekglog.state.trackers.writers import last_heard

_MOST_AGENTS = 20
_STALLED_SEC = 60
_ONLY_FAULTS = "A hook has run and failed; see the last hook fault."


@dataclass(kw_only=True)
class DaemonState:
    """`error` is what went wrong in the daemon's latest pass, if anything did.

    `notifies` says whether it has a webhook, and `notify_error` why the latest post to it failed, if it did.
    """

    running: bool
    pid: int | None = None
    error: str | None = None
    notifies: bool = False
    notify_error: str | None = None


@dataclass(kw_only=True)
class Reject:
    """A line that is no event. `file` is the name that its file had when it was read."""

    line: int
    reason: str
    file: str


@dataclass(kw_only=True)
class AgentRecord:
    """`outcomes` counts an agent's `task` events, and `learned` those that name a strategy."""

    name: str
    calls: int
    outcomes: int
    learned: int
    remedy: str | None


@dataclass(kw_only=True)
class LinkState:
    """Says how the link to other hosts stands. `connected`, `unread` and `cause` are as of the last exchange.

    `unsent` counts events, `unread` the stream's messages, and `skipped` the malformed messages and lines that came.
    `cause` says why the last exchange failed, if it did. `url` holds no credentials.
    """

    url: str
    project: str
    host: str
    pull_only: bool = False
    connected: bool = False
    unsent: int = 0
    unread: int = 0
    skipped: int = 0
    cause: str | None = None


@dataclass(kw_only=True)
class Status:
    """Counts since the store was built. `rejects` lists the last 100; `problems` name their remedies.

    `lag` is how many lines of the live log the published files have yet to take in. `hooks_heard` gives, for each
    client whose hook has recorded anything here, the time at which it last did.
    """

    workspace: str
    events: int
    skipped: int
    duplicates: int
    rejected: int
    rejects: list[Reject]
    last_event: str | None
    daemon: DaemonState
    lag: int
    agents: list[AgentRecord]
    hooks: list[InstalledHook] = field(default_factory=list)
    hooks_heard: dict[str, str] = field(default_factory=dict)
    hook_fault: HookFault | None
    problems: list[str]
    link: LinkState | None = None
    # The recurring troubles that `review` may find a lesson for.
    worth_reviewing: int = 0


def daemon_state(layout: Layout) -> DaemonState:
    record = daemon_record(layout)
    stated = {key: record[key] for key in ("pid", "error", "notifies", "notify_error") if record and key in record}
    return DaemonState(running=record is not None, **stated)


def status(store: Store, layout: Layout) -> Status:
    progress, daemon = store.progress, daemon_state(layout)
    published = read_record(layout.advice_json, dict[str, object]).get("line_count")
    lag = max(live_line_count(progress["position"]) - (published if isinstance(published, int) else 0), 0)
    return Status(
        workspace=layout.root,
        events=progress["events"],
        skipped=progress["skipped"],
        duplicates=progress["duplicates"],
        rejected=progress["rejected"],
        rejects=[Reject(**reject) for reject in latest_rejects(store.tables)],
        last_event=format_time(store.newest) if store.newest else None,
        daemon=daemon,
        lag=lag,
        agents=[_agent(counts) for counts in newest_agents(store.tables, _MOST_AGENTS)],
        hooks_heard={name: format_time(int(at)) for name in hooked_clients() if (at := last_heard(store.tables, name))},
        hook_fault=last_fault(layout),
        problems=_problems(store, layout, daemon, lag),
        worth_reviewing=worth_reviewing(store.tables, layout),
    )


def _has_stalled(layout: Layout) -> bool:
    """Tell whether the log's last change is long past. A daemon that has just started has yet to read it."""
    changed_ns = max((stamp(path) or (0, 0, 0))[2] for path in (layout.log, layout.daemon_lock))
    return time.time() - changed_ns / 1e9 > _STALLED_SEC


def add_hooks(report: Status, layout: Layout) -> Status:
    """Add the installed hooks. This is kept apart because it runs git and each hook's Python."""
    report.hooks = installed_hooks(layout)
    report.problems += dict.fromkeys(hook.problem for hook in report.hooks if hook.problem)
    report.problems += [hook.problem for hook in unreadable_settings(layout) if hook.problem]
    if unusable := foreign_workspace_problem(layout) if report.hooks else None:
        report.problems.insert(0, unusable)
    elif report.hooks and not layout.exists():
        unusable = f"There is no workspace in {layout.root}. Run `ekglog init` there to record."
        report.problems.append(unusable)
    report.hook_fault = standing = last_fault(layout, [hook.client for hook in report.hooks])
    # A fault does not name its client, so it explains a silence only if no hook has worked.
    fault = _ONLY_FAULTS if standing and not borrower(standing.error) and not report.hooks_heard else None
    for hook in report.hooks:
        hook.last_heard = report.hooks_heard.get(hook.client)
        if not hook.last_heard:
            hook.likely_cause = unusable or hook.problem or fault or first_step(hook)
    return report


def foreign_workspace_problem(layout: Layout) -> str | None:
    """Return why the hook leaves this workspace alone, with the remedy, or None if it does not."""
    if (named := named_workspace()) and is_same_path(Layout(named).root, layout.root):
        return None
    try:
        here = os.getcwd()
    except FileNotFoundError:
        here = layout.root
    if not layout.exists() or not (found := objection(layout, here)):
        return None
    return (
        f"The hook does not use the workspace in {layout.root}, because {found.reason}. "
        "If you trust what is there, run `ekglog init` in that folder."
    )


def _agent(counts: AgentCounts) -> AgentRecord:
    remedy = None
    if not counts.outcomes and all(client.name != counts.name for client in REGISTRY):
        remedy = "logs calls but no outcomes; to learn strategies, end each task with `ekglog record --kind task …`"
    elif counts.outcomes and not counts.learned:
        remedy = "its outcomes name no strategy; add --task-type and --strategy to learn from them"
    return AgentRecord(
        name=counts.name, calls=counts.calls, outcomes=counts.outcomes, learned=counts.learned, remedy=remedy
    )


def _problems(store: Store, layout: Layout, daemon: DaemonState, lag: int) -> list[str]:
    problems = []
    if daemon.error:
        problems.append(f"The daemon's last pass failed, and it keeps retrying: {daemon.error}")
    elif daemon.running and lag and _has_stalled(layout):
        problems.append("The daemon has stopped publishing. Run `ekglog daemon stop`, then `ekglog daemon start`.")
    if daemon.notify_error:
        problems.append(f"The daemon's last notification failed: {daemon.notify_error}.")
    problems += other_daemon_problems(layout)
    if faulty := settings_problem(layout.settings):
        problems.append(faulty)
    problems += log_problems(store.progress)
    if store.inode is None and os.path.exists(layout.log):
        problems.append(f"The store in {layout.derived} cannot be written. Check its permissions and the free space.")
    elif incidents.has_pending(store.tables):
        problems.append(f"An incident could not be written to the notes in {layout.memory}. Check their permissions.")
    return problems + load_written(layout.root).problems
