"""Gives an event the form in which it leaves this host, and makes a log line of one that arrives."""

import time
from collections.abc import Iterable

import orjson

from ekglog.core.events import FIELD_TYPES, RELAYED_CHECKOUT, Event, RawEvent, as_event
from ekglog.core.kinds import Kind
from ekglog.core.text import safe_name
from ekglog.core.times import MINUTE, format_time, parse_time
from ekglog.state.log.append import safe_line
from ekglog.workspace.link.masking import mask_of
from ekglog.workspace.link.withholding import without_content

SET_ON_ARRIVAL = ("host", "relayed", "checkout")
_TRAVELLING = FIELD_TYPES.keys() - {*SET_ON_ARRIVAL, "said"}
_CLOCK_SKEW = MINUTE


def outgoing(event: Event, *, roots: Iterable[str], home: str, send_content: bool) -> Event | None:
    """Return a settled local event as it travels, or None if it means nothing elsewhere.

    `roots` are the workspace's paths. Without `send_content`, prompts, passing calls' output and edits' text stay here.
    """
    kind = event["kind"]
    if kind == Kind.TEMPLATE_USE or (kind == Kind.SHOWN and event.get("value") != "brief"):
        return None
    sent: Event = orjson.loads(safe_line({key: value for key, value in event.items() if key in _TRAVELLING}))
    checkout, roots = event.get("checkout", ""), tuple(roots)
    if not send_content:
        sent = without_content(sent, checkout or (roots[-1] if roots else ""))
    return mask_of(event, roots, home).event(sent)


def incoming(raw: RawEvent, *, host: str, project: str) -> bytes | None:
    """Return the log line for an object that `host` has sent, or None if it is malformed. Nothing in it is trusted."""
    event = as_event(raw)
    if not event or "id" not in event or (at := parse_time(event.get("time"))) is None:
        return None
    # State expires by the newest event's time, so a clock that runs ahead would expire it for everyone.
    now = time.time()
    event["time"] = format_time(now if at > now + _CLOCK_SKEW else at)
    event["host"], event["relayed"] = safe_name(host), safe_name(project)
    event.pop("checkout", None)
    if event["kind"] == Kind.TOOL:
        event["checkout"] = RELAYED_CHECKOUT
    return safe_line(event)
