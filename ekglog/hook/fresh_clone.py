"""Gives a repository's written lessons where the hook has no workspace to use. Nothing is recorded there."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ekglog.base.layout import checkout_root
from ekglog.live.session import Reply, written_refusal

if TYPE_CHECKING:
    from ekglog.clients.hooks import HookInput


def reply_without_workspace(
    hook_input: HookInput, start: str, root: str, agent: str, arguments: list[str]
) -> Reply | None:
    """Return the brief at a session's start, or a rule's denial. `root` holds the written lessons."""
    if hook_input.stage == "before" and "--enforce" in arguments:
        return written_refusal(root, hook_input.upcoming, agent)
    if hook_input.stage != "start" or hook_input.resumed or hook_input.forked:
        return None
    from ekglog.hook.scopes import is_first_for_user
    from ekglog.lessons.brief import written_brief

    text = written_brief(root, checkout_root(start) or root, agent).text
    scope = "user" if "--user" in arguments else "project"
    return Reply(text) if text and is_first_for_user(hook_input.task, scope) else None
