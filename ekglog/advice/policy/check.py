"""Answers whether a call should be made, before it is."""

import shlex
from dataclasses import dataclass
from typing import Any

import orjson

from ekglog.advice.lessons.answers import Fix
from ekglog.advice.lessons.queries import as_fix, foreseen_mistake
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.outages import as_outage
from ekglog.advice.policy.remarks import repeat_refusal
from ekglog.advice.policy.rules import rule_against, rule_message
from ekglog.core.redact import redact, redact_value
from ekglog.core.text import safe_name
from ekglog.parse.calls.call import command_line, describe, fingerprint
from ekglog.parse.calls.folders import in_its_folder
from ekglog.parse.calls.services import service_of
from ekglog.state.log.append import encode
from ekglog.state.trackers.outages import outage_of


@dataclass(kw_only=True)
class Verdict:
    """The answer about one call: `allow`, `warn` or `deny`. `lesson` is the id of the lesson behind it.

    `retry_at` is the end of the cooldown, if the call's tool or host is down for everyone.
    """

    verdict: str
    message: str
    lesson: str | None = None
    fix: Fix | None = None
    retry_at: str | None = None
    # The query ran out of time, and the log has events that this answer does not take in.
    behind: bool = False


def check_call(
    advisor: Advisor,
    tool: str,
    args: dict[str, Any],
    *,
    task: str | None,
    agent: str | None,
    checkout: str,
    folder: str = "",
) -> Verdict:
    """Judge a call. `folder` is where in the checkout a command would start."""
    rule = rule_against(advisor.layout.root, tool, args, agent)
    if rule and rule.deny:
        return Verdict(verdict="deny", message=rule_message(rule), lesson=rule.id)
    if task and (reason := repeat_refusal(advisor, task, _fingerprint(tool, args))):
        return Verdict(verdict="deny", message=reason[0].upper() + reason[1:])
    if rule:
        return Verdict(verdict="warn", message=rule_message(rule), lesson=rule.id)
    tool, args = safe_name(tool), redact_value(args)
    if found := outage_of(advisor.store.tables, service_of(describe(tool, args, checkout), args), advisor.at):
        outage = as_outage(found)
        return Verdict(verdict="warn", message=outage.message, retry_at=outage.retry_at)
    if folder and (line := command_line(tool, args)):
        args = {"command": f"cd {shlex.quote(redact(folder))} && {line}"}
    call = in_its_folder(describe(tool, args, checkout), args, checkout)
    if lesson := foreseen_mistake(advisor.store.tables, call, args, checkout, agent, advisor.layout.root):
        fix = as_fix(lesson.fix) if lesson.fix else None
        return Verdict(verdict="warn", message=lesson.message(), lesson=lesson.id, fix=fix)
    return Verdict(verdict="allow", message="Nothing is known against this call.")


def _fingerprint(tool: str, args: dict[str, Any]) -> int:
    """Return the fingerprint that the call would have in the log, where it is redacted and shortened."""
    logged = orjson.loads(encode({"status": "success", "tool": tool, "args": args}))
    return fingerprint(logged["tool"], logged.get("args"))
