"""Words notices as one message for a Slack webhook, however many there are."""

import html
import socket
from collections.abc import Sequence

import orjson

from ekglog.core.text import count, mask_addresses, quoted
from ekglog.state.trackers.notices import Notice

_MOST_LINES = 10
_MOST_NAMES = 3
# For each cause: what it befalls, and what happened.
_CAUSES = {
    "auth": ("Provider", "rejected the credentials"),
    "quota": ("Provider", "ran out of quota or credit"),
    "error": ("Task", "escalated, after the same error again and again"),
    "denial": ("Task", "escalated, after a rule denied the same call again and again"),
    "loop": ("Task", "escalated, going round the same calls with the same results"),
}


def render_message(project: str, notices: Sequence[Notice]) -> bytes:
    """Return the JSON to post. Notices of the same trouble share a line, and providers come first."""
    groups: dict[tuple[str, str], list[str]] = {}
    for notice in notices:
        groups.setdefault((notice.cause, notice.text), []).append(notice.name)
    ordered = sorted(groups.items(), key=lambda group: (_CAUSES[group[0][0]][0] != "Provider", -len(group[1])))
    lines = [_line(cause, text, names) for (cause, text), names in ordered[:_MOST_LINES]]
    if left_out := sum(len(names) for _, names in ordered[_MOST_LINES:]):
        lines.append(f"And {left_out:,} more; `ekglog advise` lists those that are still open.")
    heading = f"ekglog in {_literal(project, 60)} on {_literal(socket.gethostname(), 64)}:"
    lines = [f"{heading} {count(len(notices), 'alert')}", *lines] if lines[1:] else [f"{heading} {lines[0]}"]
    # Slack shows the blocks, in whose plain text nothing is a link or a mention. `text` is for its notifications.
    blocks = [{"type": "section", "text": {"type": "plain_text", "text": line, "emoji": False}} for line in lines]
    return orjson.dumps({"text": "\n".join(lines), "mrkdwn": False, "blocks": blocks})


def _line(cause: str, text: str, names: list[str]) -> str:
    noun, happened = _CAUSES[cause]
    who = ", ".join(_literal(name, 60) for name in names[:_MOST_NAMES])
    more = f" and {len(names) - _MOST_NAMES:,} more" if names[_MOST_NAMES:] else ""
    return f"{noun}{'s' if names[1:] else ''} {who}{more} {happened}: {_literal(text, 240)}"


def _literal(text: str, limit: int) -> str:
    return html.escape(quoted(mask_addresses(text), limit), quote=False).replace("://", "[:]//")
