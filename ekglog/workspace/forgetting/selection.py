"""Says which events are to go, and takes them out of a line."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import orjson

from ekglog.core.errors import EkglogError
from ekglog.core.events import OWN_KINDS, Event, InvalidEvent, RawEvent, field_name, settle, tidy
from ekglog.core.json_lines import decode_in_full, decode_line
from ekglog.core.json_text import to_json
from ekglog.core.text import safe_name
from ekglog.core.times import believed_time, checked_time
from ekglog.state.log.patch import padding
from ekglog.workspace.forgetting.blanking import MEMBER, Blanker

ONE_SELECTOR = "say what to forget with exactly one of --session, --task, --where, --text, --before and --keep-days"
BY_CONTENT = "content"
_SET_BY_IMPORT = ("time", "id", "source")
_LASTING_KINDS = ("feedback", "reset", "template_use")
_CONTENT = ("log", "errsig", "summary", "said", "args")


class Named(NamedTuple):
    """Selects the events that go by a name."""

    # It is `session`, `task`, `content`, or `=` and a field.
    scope: str
    # It is in the form that `safe_name` gives.
    name: str

    def selects(self, raw: Mapping[str, Any], mtime: float) -> bool:
        return self.name in names_of(raw, self.scope)


class Before(NamedTuple):
    """Selects the events from before a time, which is in epoch seconds."""

    time: float

    def selects(self, raw: Mapping[str, Any], mtime: float) -> bool:
        at = expiring_time(raw, mtime)
        return at is not None and at < self.time


class Selector(Protocol):
    """Selects whole events. `mtime` is a time by which the event was there."""

    def selects(self, raw: Mapping[str, Any], mtime: float) -> bool: ...


Selection = Selector | Blanker
# These are the selections that a user can give.
Chosen = Named | Before | Blanker


def choose(
    *,
    session: str | None = None,
    task: str | None = None,
    where: str | None = None,
    text: str | None = None,
    before: object = None,
) -> Chosen:
    """Return the selection for the one argument that is given."""
    if sum(value is not None for value in (session, task, where, text, before)) != 1:
        raise EkglogError(ONE_SELECTOR)
    if text is not None:
        return Blanker(text)
    if before is not None:
        return Before(checked_time(before))
    if where is not None:
        field, _, value = where.partition("=")
        if not field.strip() or not value.strip():
            raise EkglogError("--where takes FIELD=VALUE, such as channel=telegram")
        return Named(f"={field.strip()}", safe_name(value))
    if not (name := safe_name(str(task if session is None else session))):
        raise EkglogError("the name to forget is empty; name a session or a task")
    return Named("task" if session is None else "session", name)


def names_of(raw: Mapping[str, Any], scope: str) -> set[str]:
    """Return the names that select the object in this scope. Feedback outlives the session and task that gave it.

    A subagent's task, which is `SESSION/AGENT` in that same session, also goes by its parent's name.
    """
    event = tidy(raw)
    with suppress(InvalidEvent):
        settle(event)
    if scope == BY_CONTENT:
        return {to_json(sorted(item for item in event.items() if item[0] not in _SET_BY_IMPORT))}
    if scope.startswith("="):
        values = [_at(raw, scope[1:]), _at(event, scope[1:])]
        return {safe_name(each if isinstance(each, str) else to_json(each)) for each in values if each is not None}
    session = event.get("session", "")
    task = event.get("task_id", "").strip() or session
    if is_bare(event, ("feedback",)):
        return set()
    names = {session} if scope == "session" else {task}
    if not session and event.get("kind") in OWN_KINDS:
        names.add(task)
    if scope == "task" and session and task.startswith(f"{session}/"):
        names |= {task[: slash.start()] for slash in re.finditer("/", task[:1000]) if slash.start() >= len(session)}
    if event.get("kind") == "shown" and event.get("value") == "similar":
        names.add(event.get("item", ""))
    return set(map(safe_name, names))


def _at(fields: Mapping[str, Any], path: str) -> object:
    """Return the value of a field, which may be a dotted path such as `args.command`."""
    if path in fields:
        return fields[path]
    first, _, rest = path.partition(".")
    value = fields.get(first, fields.get(field_name(first) or first))
    return (_at(value, rest) if isinstance(value, dict) else None) if rest else value


def is_bare(event: Event, kinds: tuple[str, ...]) -> bool:
    """Tell whether the tidy event is of one of these kinds, and holds no content."""
    return event.get("kind", "").strip().lower() in kinds and not any(key in event for key in _CONTENT)


def expiring_time(raw: Mapping[str, Any], mtime: float) -> float | None:
    """Return the time by which the object ages, as the fold dates it, or None if it outlives its time."""
    event = tidy(raw)
    if is_bare(event, _LASTING_KINDS):
        return None
    at = believed_time(event.get("time"), mtime)
    return mtime if at is None else at


def erased(line: bytes, selection: Selection, mtime: float) -> tuple[bytes, list[RawEvent]]:
    """Return the line as it is to be, at the same length, and the objects on it that are removed or changed."""
    if isinstance(selection, Blanker):
        if (new := selection.blank(line)) == line:
            return line, []
        return new, [old for old, now in zip(decode_line(line)[0], decode_line(new)[0], strict=False) if old != now]
    objects, cause = decode_line(line)
    gone = [raw for raw in objects if selection.selects(raw, mtime)]
    if not gone and not (cause and selection.selects(torn_fields(line), mtime)):
        return line, []
    others = decode_in_full(line)[0] if len(gone) < len(objects) else []
    kept = b"".join(orjson.dumps(raw) for raw in others if not selection.selects(raw, mtime))
    if len(kept) > len(line):
        raise EkglogError("a line of the log holds several events that cannot be told apart; split it, and try again")
    return kept + padding(len(line) - len(kept)), gone


def torn_fields(line: bytes) -> RawEvent:
    """Return the fields that can still be read on a rejected line, each with the first value that it has there."""
    fields: RawEvent = {}
    for member in re.finditer(MEMBER, line[: 1 << 20]):
        with suppress(orjson.JSONDecodeError):
            fields.setdefault(member[1].decode(), orjson.loads(member[2]))
    return fields
