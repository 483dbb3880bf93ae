"""Gives a repository's written lessons where the hook has no workspace to use. Nothing is recorded there."""

from ekglog.advice.lessons.brief import written_brief
from ekglog.clients.hooks import HookInput
from ekglog.core.layout import checkout_root
from ekglog.workspace.hooks.scopes import is_first_for_user
from ekglog.workspace.sessions.session import Reply, written_refusal


def reply_without_workspace(
    hook_input: HookInput, start: str, root: str, agent: str, arguments: list[str]
) -> Reply | None:
    """Return the brief at a session's start, or a rule's denial. `root` holds the written lessons."""
    if hook_input.stage == "before" and "--enforce" in arguments:
        return written_refusal(root, hook_input.upcoming, agent)
    if hook_input.stage != "start" or hook_input.resumed or hook_input.forked:
        return None
    text = written_brief(root, checkout_root(start) or root, agent).text
    scope = "user" if "--user" in arguments else "project"
    return Reply(text) if text and is_first_for_user(hook_input.task, scope) else None
