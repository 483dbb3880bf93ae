"""Gemini CLI's chats: one JSON document with `messages`, or, from newer clients, a header and one message a line.

In the newer form a message is written again each time it changes, and its last state counts.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ekglog.clients import gemini_results
from ekglog.clients.author import Author
from ekglog.clients.gemini_cli import CLIENT
from ekglog.clients.gemini_cli import calls as gemini_cli
from ekglog.clients.gemini_cli.background import BackgroundCommands
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, event_time
from ekglog.clients.readers.objects import head, read_objects
from ekglog.clients.readers.results import filled
from ekglog.clients.readers.values import SUMMARY_CHARS, Record, as_object, as_objects, as_text, content_text, total
from ekglog.core.events import Event
from ekglog.core.text import one_line
from ekglog.core.times import parse_time
from ekglog.parse.calls.tools import PATH_KEYS

_LONGEST_PATH = 4096


def start(path: Path) -> FileStart | None:
    header = _header(path)
    return FileStart(_start_time(path, header), _author(path, header).session) if header else None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    chat, failure = _Chat(path, _header(path)), None
    try:
        for found in read_objects(path, skipped_records):
            chat.take(found.record)
    except OSError as error:
        # What was read before the file broke off is still good.
        failure = error
    skipped_records.unfinished += len(chat.unfinished - chat.events.keys())
    for number, event in enumerate(sorted(chat.events.values(), key=event_time)):
        yield event | filled(checkout=chat.checkout, summary="" if number or "task_id" in event else chat.summary)
    if failure:
        raise failure


FORMAT = Format(CLIENT, start, events, aliases=("gemini",), hook_lacks_ids=True)


def _header(path: Path) -> Record:
    first = next(head(path), {})
    return first if as_text(first.get("sessionId")) and "projectHash" in first else {}


def _start_time(path: Path, header: Record) -> float:
    return parse_time(header.get("startTime")) or path.stat().st_mtime


def _author(path: Path, header: Record) -> Author:
    """Return whose chat this is.

    A subagent's lies in a folder named after the session, which is all that the hook knows its calls by.
    """
    own, folder = as_text(header.get("sessionId")), path.absolute().parent
    if header.get("kind") == "subagent" and folder.parent.name == "chats":
        return Author(CLIENT, folder.name, own)
    return Author(CLIENT, own)


class _Chat:
    def __init__(self, path: Path, header: Record) -> None:
        self.events: dict[str, Event] = {}
        self.unfinished: set[str] = set()
        self.summary = ""
        self.checkout = ""
        self._author = _author(path, header)
        self._project_hash = header.get("projectHash")
        self._time = _start_time(path, header)
        self._messages = 0
        self._background = BackgroundCommands(str(path))

    def take(self, record: Record) -> None:
        listed = record.get("messages") or as_object(record.get("$set")).get("messages")
        for message in as_objects(listed) or [record]:
            self._time = parse_time(message.get("timestamp")) or self._time
            if message.get("type") == "user":
                self.summary = self.summary or _prompt(message)
            elif message.get("type") == "gemini" or as_objects(message.get("toolCalls")):
                self._messages += 1
                self._reply(message | {"id": as_text(message.get("id")) or f"reply-{self._messages}"})

    def _reply(self, message: Record) -> None:
        tokens = as_object(message.get("tokens"))
        reply = self._author.event(
            message["id"],
            kind="llm",
            status="success",
            provider="google",
            model=as_text(message.get("model")),
            tokens_in=total(tokens.get("input")),
            tokens_out=total(tokens.get("output"), tokens.get("thoughts")),
            time=self._time,
        )
        self.events[reply["id"]] = self.events.get(reply["id"], Event()) | reply
        for call in gemini_cli.named_calls(message):
            event = Event(time=self._time) | gemini_cli.recorded_event(self._author, message, call)
            if call.get("status") in gemini_cli.FINISHED:
                self.events[event["id"]] = event
                for ending in self._background.take(message, call, event):
                    self.events.setdefault(ending["id"], ending)
            else:
                self.unfinished.add(event["id"])
            self.checkout = self.checkout or self._project_folder(as_object(call.get("args")))

    def _project_folder(self, args: Record) -> str:
        """Find the project's folder. A chat names it only by a hash, but the paths in its calls lie inside it."""
        for key in (*PATH_KEYS, "dir_path"):
            path = PurePosixPath(as_text(args.get(key))[:_LONGEST_PATH])
            for folder in map(str, (path, *path.parents) if path.is_absolute() else ()):
                if hashlib.sha256(folder.encode(errors="replace")).hexdigest() == self._project_hash:
                    return folder
        return ""


def _prompt(message: Record) -> str:
    text = gemini_results.without_hook_context(content_text(message.get("content"))).strip()
    return "" if text.startswith("<session_context>") else one_line(text, SUMMARY_CHARS)
