"""Tools and hosts that are down for everyone: several sessions have failed on one, with no success between."""

import math
import re

from ekglog.core.kinds import Category
from ekglog.core.text import digest
from ekglog.core.times import DAY, HOUR, MINUTE
from ekglog.parse.calls.services import HOST, TOOL, host_of
from ekglog.parse.machines import is_senders_trouble, names_loopback
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables

MOST_SESSIONS = 128
_FEWEST_SESSIONS = 3
# Failures that are further apart than this, not counting a cooldown, are not one outage.
_GAP = 30 * MINUTE
# A cooldown lasts as long as the outage has so far, within these bounds.
_SHORTEST, _LONGEST = 2 * MINUTE, 15 * MINUTE
_SHORTEST_STATED = 5
_OUTAGES = (Category.NETWORK, Category.TIMEOUT, Category.RATE_LIMIT, Category.SERVER_ERROR, Category.OVERLOADED)
# A tool's errors have no category for a server's own faults. A bare "unavailable" may be about a seat or a product.
_SERVER_FAULT = (
    r"(?i)(?:service|server|backend|upstream|temporarily)(?: is)?(?: currently)?[ _]?unavailable|bad[ _]?gateway"
    r"|internal[ _]?server[ _]?error|\boverloaded(?:\b|_)|no healthy upstream|(?:down for|under) maintenance"
    r"|(?:^|http(?:/[\d.]+)?|status|code|error|returned|response)[\s\"':=(\[]{0,4}5(?:0[0234]|2\d)(?![\w-]|[.,]\d)"
)
_EDGE_CHARS = 1000
_MOST_READ = 50


class Service(Record):
    # This is from `service_of`, and is the row's key too.
    name: str
    # The time of the latest success or reset.
    ok_at: float
    # The time of each session's latest failure since then, by a digest of its name. The other fields go with these.
    sessions: dict[str, float] = {}
    # The time of the first failure, and the time from which a success ends the run.
    began: float = 0
    since: float = 0
    # The end of the cooldown, or 0 while too few sessions have failed.
    until: float = 0
    # The end of the longest wait that the service has asked for.
    stated_until: float = 0
    # The latest failure's signature.
    id: str = ""
    text: str = ""


# A stated wait may outlast the retention.
SERVICES = TableName("services", DAY, row=Service, shortlists=lambda row: row.until > 0, keeps_shortlist=True)


def observe(event: PreparedEvent, tables: Tables) -> None:
    """Take in a tool call that has a service."""
    if event.status == "success":
        row = tables[SERVICES][event.service]
        if row is None:
            tables[SERVICES][event.service] = _sound(event.service, event.at)
        elif row.sessions:
            tables[SERVICES][event.service] = _after_success(row, event.at)
        elif event.at > row.ok_at:
            row.last = row.ok_at = event.at
    elif event.status == "error" and event.task and not event.is_replayed_undated and is_outage_like(event):
        _fail(event, tables)


def _sound(name: str, at: float) -> Service:
    return Service(last=at, name=name, ok_at=at)


def _after_success(row: Service, at: float) -> Service:
    if at >= row.since:
        return _sound(row.name, max(at, row.ok_at))
    if at > row.began:
        # It was logged late, and only the failures after it still count.
        row.sessions = {session: failed for session, failed in row.sessions.items() if failed > at}
        row.began = min(row.sessions.values(), default=at)
        if len(row.sessions) < _FEWEST_SESSIONS:
            row.until = 0
    row.ok_at = max(at, row.ok_at)
    return row


def is_outage_like(event: PreparedEvent) -> bool:
    """Tell whether a failed call met a fault of the service or of the way to it, and not one of its own."""
    if (status := event.written.get("http_status", 0)) >= 400:
        return status in (408, 429) or (status >= 500 and status != 501)
    category = event.signature.category
    if category in (Category.UNKNOWN, Category.EXCEPTION):
        text = event.log or event.errsig
        return any(re.search(_SERVER_FAULT, part) for part in (text[:_EDGE_CHARS], text[-_EDGE_CHARS:]))
    return category in _OUTAGES


def _fail(event: PreparedEvent, tables: Tables) -> None:
    at, signature = event.at, event.signature
    row = tables[SERVICES][event.service] or _sound(event.service, 0)
    # Writers differ in the precision of their times.
    if at < math.floor(row.ok_at) or (row.sessions and at < row.began - _GAP):
        return
    if at > max(row.last, row.until) + _GAP:
        row = _sound(row.name, row.ok_at)
    tables[SERVICES][event.service] = row
    if not row.until:
        row.sessions = {session: failed for session, failed in row.sessions.items() if at - failed <= _GAP}
        row.began = min(row.sessions.values(), default=at)
    # All the sessions of a laptop that is offline fail together, so another host's lost connections count once.
    is_one_hosts = event.is_relayed and is_senders_trouble(event)
    witness = f"host {event.written.get('host')}" if is_one_hosts else event.session or event.task
    sessions, session = row.sessions, digest(witness)[:8]
    sessions[session] = max(at, sessions.get(session, 0))
    if len(sessions) > MOST_SESSIONS:
        del sessions[min(sessions, key=sessions.__getitem__)]
    row.began = min(row.began, at)
    wait = signature.retry_after_sec
    if wait:
        row.stated_until = max(row.stated_until, at + max(wait, _SHORTEST_STATED))
    if at >= row.last or not row.id:
        row.last, row.id, row.text = max(at, row.last), signature.id, signature.text
        # A stand-in time can be well after the event.
        row.since = at - HOUR if event.is_undated else math.floor(at)
    if len(sessions) >= _FEWEST_SESSIONS:
        own = 0 if wait else row.last + min(max(row.last - row.began, _SHORTEST), _LONGEST)
        row.until = max(row.until, row.stated_until, own)


def reset(event: PreparedEvent, tables: Tables) -> None:
    """End the outage of the tool or host that the event names as its `tool`."""
    for service in (TOOL + event.tool, HOST + host_of(event.tool)):
        if (row := tables[SERVICES][service]) and not (event.is_relayed and names_loopback(service)):
            tables[SERVICES][service] = _sound(service, max(row.ok_at, min(event.at, row.last)))


def outage_of(tables: Tables, service: str, at: float) -> Service | None:
    row = tables[SERVICES][service] if service else None
    return row if row and row.until > at else None


def current_outages(tables: Tables, at: float) -> list[Service]:
    """Return the outages whose cooldowns last beyond `at`, those that hit the most sessions first."""
    found = [row for _, row in tables[SERVICES].newest(_MOST_READ, shortlisted=True) if row.until > at]
    return sorted(found, key=lambda outage: -len(outage.sessions))
