"""What the three coding clients' events have in common. On a hook's path: keep its imports light."""

from __future__ import annotations

import orjson

from ekglog.adapters.moment import DENIAL
from ekglog.base.text import digest, excerpt
from ekglog.events import Event

EXCERPT_CHARS = 600
# A pipe can hide a failing status, and then only the output shows it.
SHELL_EXCERPT_CHARS = 2000
SUMMARY_CHARS = 300
_RANDOM_ID_CHARS = 24


class Author:
    """Whose events these are: a session of a client, or a subagent in it."""

    def __init__(self, client: str, session: str, agent_id: str | None = None) -> None:
        self.client = client
        self.session = session
        self.task = f"{session}/{agent_id}" if agent_id else session

    def event_id(self, client_id: str) -> str:
        """The id for a call, a reply or a record.

        An API's long random ids stand alone, so history copied into a forked session is not counted again.
        Gateways and local models hand out short ones, such as `call_1`, which mean something only within a task.
        """
        if len(client_id) >= _RANDOM_ID_CHARS:
            return f"{self.client}:{client_id}"
        return f"{self.client}:{self.task}:{client_id}"

    def event(self, client_id: str, /, **fields: object) -> Event:
        """Fields that are None or empty are left out, and so is the id if the client gave none."""
        who = {
            "id": client_id and self.event_id(client_id),
            "session": self.session,
            "agent": self.client,
            "task_id": self.task if self.task != self.session else None,
        }
        return {name: value for name, value in (who | fields).items() if value not in (None, "", {})}

    def call(self, call_id: str, tool: str, status: str, text: str, *, is_shell: bool, **fields: object) -> Event:
        """A tool event. An error keeps all its text, for the writer to clip."""
        if status != "error":
            text = excerpt(text, SHELL_EXCERPT_CHARS if is_shell else EXCERPT_CHARS)
        return self.event(call_id, kind="tool", status=status, tool=tool or "unknown", log=text, **fields)


def is_denial(message: str) -> bool:
    """Whether ekglog stopped the call. A client may put a few words of its own before the reason."""
    return DENIAL in message[:200].partition("\n")[0]


def content_text(content: object) -> str:
    """The text of a message or a result, which is a string or a list of blocks."""
    blocks = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, map(_block_text, blocks)))


def _block_text(block: object) -> str:
    if not isinstance(block, dict):
        return block if isinstance(block, str) else ""
    if isinstance(text := block.get("text"), str):
        return text
    source = block.get("source") or block.get("inlineData") or block
    if isinstance(source, dict) and isinstance(data := source.get("data") or source.get("image_url"), str):
        # Two different screenshots must not look like the same result again.
        return f"[attachment {digest(data)}]"
    return ""


def json_text(value: object) -> str:
    """The same text for the same value, whatever the order of its keys."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:
        try:
            return ascii(value)
        except RecursionError:
            return ""
