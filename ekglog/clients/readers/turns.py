"""Tool calls and their results in messages of OpenAI's shape. Ids may repeat or be missing, so pairing is by turn."""

from typing import NamedTuple

from ekglog.clients.readers.format import SkippedRecords
from ekglog.clients.readers.values import SUMMARY_CHARS, Record, as_object, as_objects, as_text, content_text
from ekglog.core.events import coerce
from ekglog.core.text import one_line


class RequestedCall(NamedTuple):
    id: str
    name: str
    args: Record | None


def tool_calls(message: Record) -> list[RequestedCall]:
    calls = []
    for call in as_objects(message.get("tool_calls")) or as_objects([message.get("function_call")]):
        function = as_object(call.get("function")) or as_object(call.get("custom")) or call
        args = coerce("args", function.get("arguments") or function.get("args") or function.get("input"))
        calls.append(RequestedCall(as_id(call.get("id") or call.get("call_id")), as_text(function.get("name")), args))
    return calls


def role_of(message: Record) -> str:
    return as_text(message.get("role")).strip().lower()


def as_id(value: object) -> str:
    return coerce("id", value) or ""


class Turns:
    """Follows one conversation, keeping its first prompt and the calls that wait for a result."""

    def __init__(self, skipped_records: SkippedRecords) -> None:
        self._skipped_records = skipped_records
        self._waiting: list[RequestedCall] = []
        self._will_run = True
        self._summary: str | None = None

    def ask(self, calls: list[RequestedCall], *, will_run: bool = True) -> None:
        """Begin a turn. With no calls, this ends the conversation."""
        self._skipped_records.unfinished += len(self._waiting) if self._will_run else 0
        self._waiting, self._will_run = list(calls), will_run

    def answer(self, call_id: str, name: str) -> RequestedCall | None:
        """Return the call that a result belongs to: the one with its id, else the first that its id and name allow."""
        fitting = [call for call in self._waiting if call_id and call.id == call_id] or [
            call for call in self._waiting if not (call.id and call_id) and name in ("", call.name)
        ]
        if not fitting:
            self._skipped_records.skipped += 1
            return None
        call = next((call for call in fitting if call.name == name), fitting[0])
        self._waiting.remove(call)
        return call._replace(name=call.name or name)

    def prompt(self, content: object) -> None:
        if self._summary is None:
            self._summary = one_line(content_text(content), SUMMARY_CHARS) or None

    def take_summary(self) -> str | None:
        """Return the first prompt the first time that this is asked, and nothing afterwards."""
        summary = self._summary
        self._summary = summary and ""
        return summary
