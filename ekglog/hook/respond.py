"""One run of the hook: translate the client's input for a `LiveSession`, and its reply for the client."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import orjson

from ekglog.base.errors import EkglogError
from ekglog.base.layout import Layout, checkout_root, find_workspace
from ekglog.clients import hooked_clients
from ekglog.live.session import LiveSession, Reply

if TYPE_CHECKING:
    from ekglog.clients.hooks import HookInput


def respond(arguments: list[str], stdin: bytes, places: list[str], deadline: float) -> bytes:
    """Return what to print. The workspace is appended to `places` as soon as it is known."""
    payload, clients = _parsed(stdin), hooked_clients()
    if isinstance(cwd := payload.get("cwd"), str) and find_workspace(cwd):
        places.append(cwd)
    if not arguments or arguments[0] not in clients:
        raise EkglogError(f"the hook was given {arguments!r}; its first argument must be one of {', '.join(clients)}")
    client = clients[arguments[0]]
    starts = client.package().project_folders(payload)
    start, root = next(((start, root) for start in starts if start and (root := find_workspace(start))), ("", ""))
    if not root:
        return b""
    places.append(start)
    hook, layout = client.hook(), Layout(root)
    hook_input = hook.read(payload)
    session = LiveSession(
        layout,
        agent=client.name,
        source="hook",
        session=hook_input.session,
        task=hook_input.task,
        checkout=checkout_root(start) or layout.root,
        deadline=deadline,
    )
    reply = _pass_on(hook_input, session, enforce="--enforce" in arguments)
    if reply is None or not (output := (hook.deny if reply.denies else hook.tell)(payload, reply.text)):
        return b""
    session.mark_shown(reply)
    return orjson.dumps(output)


def _pass_on(hook_input: HookInput, session: LiveSession, *, enforce: bool) -> Reply | None:
    events, recovered = hook_input.events, hook_input.recovered
    match hook_input.stage:
        case "start":
            return session.start(events, recovered)
        case "prompt":
            return session.prompt(hook_input.prompt, events, recovered)
        case "before":
            return session.before_call(hook_input.upcoming, events, recovered, enforce=enforce)
        case "after" | "other":
            return session.after_call(events, recovered)
        case "end":
            return session.end(events, recovered)


def _parsed(stdin: bytes) -> dict[str, Any]:
    try:
        payload = orjson.loads(stdin)
    except orjson.JSONDecodeError:
        from ekglog.log.decode import decode_line

        payload = next(iter(decode_line(stdin)[0]), None)
    if not isinstance(payload, dict):
        raise EkglogError("the hook's input was not a JSON object; run it only from a client's hook settings")
    return payload
