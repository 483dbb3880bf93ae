"""Runs exchanges, once or for as long as the workspace is linked, and reports how the link stands."""

from __future__ import annotations

import math
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from ekglog.core.errors import EkglogError, how_to_install
from ekglog.core.files import stamp
from ekglog.core.layout import Layout
from ekglog.state.log.parts import LogMoved
from ekglog.state.log.tail import Tail
from ekglog.workspace.forgetting.markers import Markers
from ekglog.workspace.forgetting.tombstones import kept_path
from ekglog.workspace.link.exchange import Exchange
from ekglog.workspace.link.intake import Intake, events_in
from ekglog.workspace.link.ledger import GaveWay, State, ledger_path, locked_ledger, peek
from ekglog.workspace.link.messages import LinkError, Refused, Unusable
from ekglog.workspace.link.settings import Link, is_linked, link_path, load_link
from ekglog.workspace.upkeep.health import LinkState

if TYPE_CHECKING:
    # It needs the extra `nats`.
    from ekglog.workspace.link.transport import Transport

_LOOK_SEC = 0.1
_FIRST_PAUSE_SEC = 0.25
_LONGEST_PAUSE_SEC = 10.0


class Relay:
    """Keeps a connection between exchanges, and the lock only during each.

    A relay `in_background` listens for messages, and gives way to any command that needs the lock.
    """

    def __init__(self, layout: Layout, link: Link, *, in_background: bool = False) -> None:
        self._layout = layout
        self._link = link
        self._in_background = in_background
        self._transport: Transport | None = None
        self._state = State()

    def exchange(self, *, only_check: bool = False) -> LinkError | None:
        """Exchange what is new, or only see that there is a stream. Note how it went, and return any failure.

        A check raises a failure that waiting will not cure, and then notes nothing.
        """
        failure = None
        try:
            # This may take seconds, so it comes before the lock.
            transport = self._connected()
        except LinkError as error:
            failure = error
        with locked_ledger(self._layout, gives_way=self._in_background) as ledger:
            try:
                if not failure and only_check:
                    stream = transport.stream()
                    if ledger.state.stream in ("", stream.identity):
                        ledger.state.last = stream.last
                elif not failure:
                    Exchange(self._layout, self._link, ledger, transport).run()
            except LinkError as error:
                failure = error
            state = self._state = ledger.state
            if only_check:
                if isinstance(failure, Unusable):
                    raise failure
                state.missed = state.removed = False
            state.connected = failure is None or isinstance(failure, Refused)
            state.cause = str(failure) if failure else None
            if not state.connected:
                self.close()
            if failure and not only_check:
                # An undated line gets its time when it is first read, which must not wait for the broker.
                Intake(self._layout, self._link, ledger).catch_up()
            ledger.save()
        return failure

    @property
    def is_connected(self) -> bool:
        return self._transport is not None

    def has_news(self) -> bool:
        """Tell whether the stream has changed since the last exchange, or the broker has gone."""
        try:
            if not self._connected().is_time_to_ask():
                return False
            stream = self._connected().stream()
        except Refused:
            return self._state.cause is None
        except LinkError:
            self.close()
            return True
        state = self._state
        known = state.stream, state.first, state.pulled, state.gaps
        return (stream.identity, stream.first, stream.last, stream.gaps) != known

    def _connected(self) -> Transport:
        if not self._transport:
            try:
                from ekglog.workspace.link.transport import Transport
            except ImportError:
                raise LinkError(f"nats-py is not installed; {how_to_install('nats')}") from None
            self._transport = Transport(self._link, listens=self._in_background)
            self._transport.connect()
        return self._transport

    def close(self) -> None:
        if self._transport:
            self._transport.close()
        self._transport = None


def exchange_once(layout: Layout) -> str | None:
    """Exchange if the workspace is linked, and return the cause if that failed."""
    try:
        if not (link := load_link(layout)):
            return None
        with closing(Relay(layout, link)) as relay:
            failure = relay.exchange()
        return str(failure) if failure else None
    except EkglogError as error:
        return str(error)


def relay_while_linked(layout: Layout) -> None:
    """Exchange whenever either side has something new, until the link or the workspace is removed."""
    path = link_path(layout)
    while layout.exists():
        settings = stamp(path)
        if not (link := load_link(layout)):
            return
        with closing(Relay(layout, link, in_background=True)) as relay:
            seen: object = None
            pause = retry_at = 0.0
            while stamp(path) == settings and layout.exists():
                local = stamp(layout.log), stamp(kept_path(layout, "")), stamp(ledger_path(layout)) is None
                # A host that is refused one thing stays connected, and does the others without delay.
                if time.monotonic() >= retry_at or (relay.is_connected and (local != seen or relay.has_news())):
                    seen, retry_at = local, 0.0
                    with suppress(GaveWay):
                        failure = relay.exchange()
                        pause = min(max(2 * pause, _FIRST_PAUSE_SEC), _LONGEST_PAUSE_SEC) if failure else 0.0
                        retry_at = time.monotonic() + (pause or math.inf)
                time.sleep(_LOOK_SEC)


def link_problems(layout: Layout) -> list[str]:
    """Return the warnings for a link that has been lost, and for what may have escaped a `forget`."""
    state, _ = peek(layout)
    if not is_linked(layout):
        if state.removed or not (state.stream or state.connected or state.cause):
            return []
        return [
            "This workspace was linked, but its link is not set for this home folder and path, so it neither shares "
            "events nor hears of a `forget`. Run `ekglog link` again, or set $EKGLOG_LINK_URL and "
            "$EKGLOG_LINK_PROJECT. To stay unlinked, run `ekglog link --remove`."
        ]
    problems = []
    try:
        if any(kept.unblanked for kept in Markers(layout).kept.values()):
            problems.append(
                "A text that another host forgot is still in this log, where it is part of a field's name, a status, "
                "a kind, a time or feedback. Remove those events with `ekglog forget --where FIELD=VALUE`, then run "
                "`ekglog sync`."
            )
    except EkglogError as error:
        problems.append(f"{error}.")
    if state.missed:
        problems.append(
            "This host may have missed events or a `forget`: the broker dropped messages before it read them. "
            "Run `ekglog sync` on a host that has forgotten something and then here, or repeat the `forget` here. "
            "Then run `ekglog link` again to clear this warning."
        )
    return problems


def link_state(layout: Layout, cause: str | None = None) -> LinkState | None:
    """Return how the link stands as of the last exchange, or None if there is no link. It opens no socket.

    `cause` is that of an exchange that has just failed, perhaps before it could be noted.
    """
    try:
        if not (link := load_link(layout)):
            return None
    except EkglogError as error:
        return LinkState(url="", project="", host="", cause=str(error))
    state, unsent = peek(layout)
    if not link.pull_only:
        with suppress(LogMoved), closing(Tail(layout.log, state.position)) as tail:
            if not (tail.edited or state.must_reread):
                unsent += sum("relayed" not in event for chunk in tail.chunks() for _, event in events_in(chunk))
    return LinkState(
        url=link.url,
        project=link.project,
        host=link.host,
        pull_only=link.pull_only,
        connected=state.connected,
        unsent=unsent,
        unread=max(state.last - state.pulled, 0),
        skipped=state.skipped,
        cause=cause or state.cause,
    )
