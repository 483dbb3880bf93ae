"""Names the replies and calls of a conversation, in the same way for the hook and the importer."""

from typing import NamedTuple

from ekglog.clients.claude_code import fields
from ekglog.clients.readers.values import Record, as_object, as_objects, as_text
from ekglog.clients.reused_ids import Occurrences, is_random


class NamedCall(NamedTuple):
    # The call's id, made unique within the conversation.
    name: str
    # The name of the reply that made it, if that has an id.
    reply: str
    # The `tool_use` block.
    block: Record


class Names:
    """Follows one conversation's records in order."""

    def __init__(self) -> None:
        # The name of the latest reply.
        self.reply = ""
        self._calls, self._replies = Occurrences(), Occurrences()
        # The calls that have no result yet, by the client's id.
        self.waiting: dict[str, list[NamedCall]] = {}
        self._reply_id = ""
        self._request: object = None
        self._answered = False
        self._reply_of: dict[str, str] = {}

    def next_name(self, call_id: str) -> str:
        """Return the name of a call with this id that comes after all the records so far."""
        return self._calls.name(call_id)

    def take_reply(self, record: Record) -> list[NamedCall]:
        """Note an `assistant` record, and return its calls."""
        message, record_id = as_object(record.get("message")), as_text(record.get("uuid"))
        self._name_reply(record, as_text(message.get("id")), record_id)
        calls = []
        for place, block in enumerate(as_objects(message.get("content"))):
            if block.get("type") == "tool_use" and (call_id := as_text(block.get("id"))):
                use = self.reply if is_random(call_id) else (self.reply, record_id, place)
                call = NamedCall(self._calls.name(call_id, use), self.reply, block)
                # A result never belongs to an earlier reply's call once its id has been used again.
                rivals = (each for each in self.waiting.get(call_id, ()) if each.reply == call.reply)
                self.waiting[call_id] = [*(each for each in rivals if each.name != call.name), call]
                calls.append(call)
        return calls

    def take_user(self) -> None:
        """Note a `user` record, after which the model may be asked again."""
        self._answered = True

    def answer(self, call_id: str) -> NamedCall | None:
        """Return the call that a result with this id belongs to, unless it has not been seen."""
        if not (calls := self.waiting.get(call_id)):
            return None
        if len(calls) == 1:
            del self.waiting[call_id]
        return calls.pop(0)

    def _name_reply(self, record: Record, reply_id: str, record_id: str) -> None:
        request = record.get("requestId"), fields.tokens(as_object(record.get("message")))[0]
        if not reply_id:
            self.reply = ""
        elif is_random(reply_id):
            # A result can come between the records of one reply, so only another request makes this a new one.
            if reply_id != self._reply_id or (self._answered and request != self._request and request[0] is None):
                self.reply = self._replies.name(reply_id, repr(request[0] or request[1]))
        else:
            is_open = any(call.reply == self.reply for calls in self.waiting.values() for call in calls)
            goes_on = reply_id == self._reply_id and (not self._answered or (is_open and request == self._request))
            known = self._reply_of.get(f"{reply_id} {record_id}")
            self.reply = known or (self.reply if goes_on else self._replies.name(reply_id))
            if record_id:
                self._reply_of[f"{reply_id} {record_id}"] = self.reply
        self._reply_id, self._request, self._answered = reply_id, request, False
