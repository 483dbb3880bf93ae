"""Talks to NATS JetStream. Only it and `broker_errors` import `nats`, and each of its waits has a deadline.

Messages are fetched by sequence number, so the broker keeps no consumers, and a host needs few permissions.
A host that listens to the project's subjects takes what it hears only as a sign that it is time to ask.
"""

import asyncio
import logging
import math
import threading
import time
from base64 import b64decode
from collections.abc import Coroutine, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

import orjson
from nats import errors
from nats.aio.client import Client, RawCredentials

from ekglog.core.text import one_line
from ekglog.workspace.link.broker_errors import explained, of_all_servers
from ekglog.workspace.link.logins import read_creds, tls_context
from ekglog.workspace.link.messages import BATCH_BYTES, LinkError, Message, Refused, Stream, Unusable
from ekglog.workspace.link.settings import Link

T = TypeVar("T")
CONNECT_SEC = 3
ANSWER_SEC = 5
# So many messages are asked for at once, which bounds the memory in use.
_WINDOW = 32
# An idle host asks at these intervals: for a purge, which makes no sound, and for news if it may not listen.
_LISTENING_SEC, _DEAF_SEC = 30.0, 1.0
_NO_STREAM, _NO_MESSAGE = 10059, 10037
_THREAD = "ekglog-link"

# The client starts TLS in a way that has asyncio log a harmless warning whenever the connection ends.
logging.getLogger("asyncio").addFilter(lambda note: note.threadName != _THREAD or "eof_received" not in str(note.msg))


class Transport:
    """Holds one connection. Its loop has a thread, so that callers may block, and may have a loop of their own."""

    def __init__(self, link: Link, *, listens: bool = False) -> None:
        self._link = link
        self._name, self._subjects = f"ekg-{link.project}", f"ekg.{link.project}.>"
        self._listens = listens
        # These are on the monotonic clock.
        self._heard_at = self._asked_at = time.monotonic()
        self._client = Client()
        self._has_logged_in = False
        # The broker answers a denied request with silence, and names the cause only to the error callback.
        self._trouble: Future[Exception] = Future()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name=_THREAD, daemon=True)
        self._thread.start()

    def connect(self) -> None:
        """Connect to the first server that lets this host in."""
        causes: dict[str, LinkError] = {}
        for server in self._link.servers:
            self._client, self._trouble = Client(), Future()
            try:
                self._result(self._start(self._connect(self._client, server)), CONNECT_SEC)
                self._has_logged_in = True
                return
            except LinkError as error:
                causes[server] = error
                self._hang_up()
        raise of_all_servers(causes)

    async def _connect(self, client: Client, server: str) -> None:
        link = self._link
        options: dict[str, Any] = {**link.credentials()}
        if creds := read_creds(link):
            options["user_credentials"] = RawCredentials(creds)
        if server.startswith("tls:"):
            options["tls"] = tls_context(link)

        async def note(error: Exception | None = None) -> None:
            if f'subscription to "{self._subjects}"'.lower() in str(error).lower():
                self._listens = False
            elif client is self._client and not self._trouble.done():
                self._trouble.set_result(error or client.last_error or errors.ConnectionClosedError())

        async def hear(_: object) -> None:
            self._heard_at = time.monotonic()

        options |= {"error_cb": note, "closed_cb": note, "allow_reconnect": False, "connect_timeout": CONNECT_SEC}
        options |= {"name": f"ekglog {link.host}", "inbox_prefix": f"_INBOX.{link.host}", "no_echo": True}
        await client.connect(server, **options)
        if self._listens:
            await client.subscribe(self._subjects, cb=hear)

    def is_time_to_ask(self) -> bool:
        """Tell whether the stream may have changed. A message is heard before it is stored, so the pauses grow."""
        pause = min(3 * (self._asked_at - self._heard_at), _LISTENING_SEC if self._listens else _DEAF_SEC)
        return self._trouble.done() or time.monotonic() >= self._asked_at + max(pause, 0)

    def stream(self) -> Stream:
        """Describe the project's stream, which is made if there is none and this host may write."""
        self._asked_at = time.monotonic()
        info = self._info(_NO_STREAM)
        if not info:
            with suppress(Refused):
                for name in self._result(self._ask("NAMES", {"subject": self._subjects})).get("streams") or ():
                    self._name = name
                    info = self._info()
        if not info and self._link.pull_only:
            raise Refused("the project has no stream yet; a host that is not --pull-only makes it")
        if not info:
            self._result(self._ask(f"CREATE.{self._name}", {"name": self._name, "subjects": [self._subjects]}))
            info = self._info()
        return self._described(info["config"], info["state"], info["created"])

    def _info(self, absent: int | None = None) -> dict[str, Any]:
        return self._result(self._ask(f"INFO.{self._name}", {"deleted_details": True}, absent))

    def _described(self, config: dict[str, Any], state: dict[str, Any], created: str) -> Stream:
        if config["retention"] != "limits":
            raise Unusable(f"the stream {self._name} would drop events; make it again with the retention `limits`")
        if config["max_msgs_per_subject"] > 0:
            raise Unusable(f"the stream {self._name} would drop events; replace its max_msgs_per_subject with max_age")
        dates = [(state["last_seq"] + 1, time.time())]
        for end in ("first", "last") if state["messages"] else ():
            dates.append((state[f"{end}_seq"], datetime.fromisoformat(state[f"{end}_ts"]).timestamp()))
        sizes = (config.get("max_msg_size", 0), self._client.max_payload)
        is_full = (
            0 < config["max_msgs"] <= state["messages"] or 0 < config["max_bytes"] < state["bytes"] + 2 * BATCH_BYTES
        )
        return Stream(
            identity=f"{self._name} {created}",
            first=max(state["first_seq"], 1),
            last=state["last_seq"],
            gaps=sorted(each for each in state.get("deleted") or () if each > state["first_seq"]),
            dates=dates,
            max_age=config["max_age"] / 1e9 or math.inf,
            is_full=is_full and config["discard"] == "old" and state["messages"] > 0,
            max_size=min(size for size in sizes if size > 0),
        )

    def publish(self, kind: str, body: bytes) -> Message:
        """Store one message under this host's name, and return it once the broker has acknowledged it."""
        subject = f"ekg.{self._link.project}.{self._link.host}.{kind}"
        return Message(self._result(self._start(self._request(subject, body)))["seq"], subject, body)

    def read(self, first: int, last: int, pattern: str = ">", *, sparse: bool = False) -> Iterator[list[Message]]:
        """Yield the messages from `first` to `last` whose `HOST.KIND` fits the pattern, a few at a time."""
        wanted = {"next_by_subj": self._subjects.replace(">", pattern)}
        while first <= last:
            numbers = range(first, min(first + (1 if sparse else _WINDOW), last + 1))
            asked = [self._ask(f"MSG.GET.{self._name}", {"seq": each, **wanted}, _NO_MESSAGE) for each in numbers]
            answers = [self._result(each).get("message") for each in asked]
            found = {each["seq"]: each for each in answers if each and each["seq"] <= last}
            if found:
                yield [
                    Message(at, each["subject"], b64decode(each.get("data", ""))) for at, each in sorted(found.items())
                ]
            first = answers[-1]["seq"] + 1 if answers[-1] else last + 1

    def delete(self, sequence: int) -> None:
        """Have the broker overwrite one message. It is no fault if another host has deleted it first."""
        try:
            self._result(self._ask(f"MSG.DELETE.{self._name}", {"seq": sequence}))
        except Refused:
            if any(self.read(sequence, sequence)):
                raise

    def close(self) -> None:
        self._hang_up()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(1)
        if not self._thread.is_alive():
            self._loop.close()

    def _hang_up(self) -> None:
        async def end() -> None:
            with suppress(Exception):
                await asyncio.wait_for(self._client.close(), 0.5)
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        wait([self._start(end())], 1)

    def _ask(self, verb: str, request: dict[str, Any], absent: int | None = None) -> Future[dict[str, Any]]:
        return self._start(self._request(f"$JS.API.STREAM.{verb}", orjson.dumps(request) if request else b"", absent))

    async def _request(self, subject: str, body: bytes, absent: int | None = None) -> dict[str, Any]:
        """Return the broker's answer, which is empty if its error has the code `absent`."""
        answer: dict[str, Any] = orjson.loads((await self._client.request(subject, body, _WINDOW * ANSWER_SEC)).data)
        if (error := answer.get("error")) and error.get("err_code") != absent:
            raise Refused(f"JetStream refused: {one_line(str(error.get('description')), 200)}")
        return {} if error else answer

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _result(self, work: Future[T], seconds: float = ANSWER_SEC) -> T:
        either: list[Future[Any]] = [work, self._trouble]
        wait(either, seconds, FIRST_COMPLETED)
        if work.cancel() or work.cancelled():
            error = self._explained(self._trouble.result() if self._trouble.done() else TimeoutError())
            if isinstance(error, Refused):
                self._trouble = Future()
            raise error
        try:
            return work.result()
        except Exception as fault:
            raise self._explained(fault) from None

    def _explained(self, error: BaseException) -> LinkError:
        return explained(error, self._link, self._name, is_logging_in=not self._has_logged_in)
