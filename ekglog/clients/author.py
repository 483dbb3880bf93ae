"""Builds the events of a client's session."""

from typing import Unpack, cast

from ekglog.clients.readers.results import CallFields, EventFields, filled
from ekglog.clients.readers.values import EXCERPT_CHARS, SHELL_EXCERPT_CHARS
from ekglog.clients.reused_ids import RANDOM_ID_CHARS, is_counter
from ekglog.core.events import DENIAL, LATE_OUTCOME, Event
from ekglog.core.text import excerpt

# Comes before a long id that is only a count. Logs of release 0.1 hold such an id without its task.
LONG_COUNTER = ":="
# The exit codes of a command that was told to stop, as an agent does with a server that it has finished with.
STOPPED_CODES = (130, 143)


class Author:
    """Builds the events of one session of a client, or of a subagent in it."""

    def __init__(self, client: str, session: str, agent_id: str | None = None) -> None:
        self.client = client
        self.session = session
        self.task = f"{session}/{agent_id}" if agent_id else session

    def event_id(self, client_id: str) -> str:
        """Return the id for a call, a reply or a record.

        An API's long random ids stand alone, so history copied into a forked session is not counted again.
        Gateways and local models hand out short ones, such as `call_1`, which mean something only within a task.
        """
        given = client_id.partition("#")[0]
        if len(given) < RANDOM_ID_CHARS:
            return f"{self.client}:{self.task}:{client_id}"
        if is_counter(given):
            return f"{self.client}:{self.task}{LONG_COUNTER}{client_id}"
        return f"{self.client}:{client_id}"

    def event(self, client_id: str, /, **fields: Unpack[EventFields]) -> Event:
        """Return an event. Fields that are None or empty are left out, and so is the id if the client gave none."""
        task = self.task if self.task != self.session else None
        who = filled(id=client_id and self.event_id(client_id), session=self.session, agent=self.client, task_id=task)
        return who | filled(**fields)

    def call(
        self, call_id: str, tool: str, status: str, text: str, *, is_shell: bool, **fields: Unpack[CallFields]
    ) -> Event:
        """Return a tool event. An error keeps all its text, for the writer to clip."""
        if status != "error":
            text = excerpt(text, SHELL_EXCERPT_CHARS if is_shell else EXCERPT_CHARS)
        return self.event(call_id, kind="tool", status=status, tool=tool or "unknown", log=text, **fields)


def status_after(exit_code: int) -> str:
    return "cancelled" if exit_code in STOPPED_CODES else "error" if exit_code else "success"


def late_outcome(started: Event, status: str, text: str, exit_code: int | None) -> Event:
    """Return the event that says how a command ended, given the event of the call that left it running."""
    fields = {
        "id": f"{started['id']}{LATE_OUTCOME}",
        **{name: started.get(name) for name in ("session", "agent", "task_id", "kind", "tool", "args")},
        "status": status,
        "exit_code": exit_code,
        "log": text if status == "error" else excerpt(text, SHELL_EXCERPT_CHARS),
    }
    return cast(Event, {name: value for name, value in fields.items() if value not in (None, "")})


def is_late_outcome(event: Event) -> bool:
    """Return whether the event tells how a background command ended. Its call is another event."""
    return event.get("id", "").endswith(LATE_OUTCOME)


def is_denial(message: str) -> bool:
    """Return whether ekglog stopped the call. A client may put a few words of its own before the reason."""
    return DENIAL in message[:200].partition("\n")[0]
