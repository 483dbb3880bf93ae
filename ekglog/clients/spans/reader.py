"""Makes one event of each attempt, however many spans describe it and in whatever order they come.

A span that comes again gives its event again, under the same id. The log counts it once, and an exporter's retry
makes good a write that failed.
"""

import time
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from ekglog.clients.spans.conventions import Node, node_of
from ekglog.clients.spans.otlp import Span
from ekglog.clients.spans.tree import Memory, RecentMemory, Tree, is_open, is_same_attempt, is_same_tool, wrappers
from ekglog.core.events import Event
from ekglog.parse.signatures import says_nothing

MEMORY_BYTES = 32 * 2**20
# Exporters send a batch every five seconds, and a model's call can leave a trace quiet for longer.
WAIT_SEC = 30.0
_MOST_WAITING = 1000


class _Waiter(NamedTuple):
    node: Node
    # When its wait began, by the monotonic clock.
    since: float


class SpanReader:
    """Turns spans into events, remembering the latest spans between calls."""

    def __init__(self, memory: Memory | None = None) -> None:
        self._memory = memory or RecentMemory(MEMORY_BYTES)
        self._tree = Tree(self._memory)
        # These would be events if no more spans came. They are kept by span id, the oldest first.
        self._waiting: dict[str, _Waiter] = {}

    def events(self, spans: Iterable[Span]) -> list[Event]:
        """Return the events that these spans settle, oldest first. Each has an `id`, and a `time` in epoch seconds."""
        nodes, now = list(map(node_of, spans)), time.time()
        earlier = [node for node in self._add(nodes) if self._tree.recall("deferred", node.id)]
        for trace in {node.trace for node in nodes}:
            self._tree.note("heard", trace, time.monotonic())
        found = [self._event_or_wait(node, now) for node in (*earlier, *nodes)]
        found += self._release(list(self._waiting.values())[:-_MOST_WAITING])
        return _in_order(found)

    def overdue(self, wait_sec: float = WAIT_SEC) -> list[Event]:
        """Return the events of the spans that have waited this long for the span around them. Each comes once."""
        limit = time.monotonic() - wait_sec
        return _in_order(self._release([each for each in self._waiting.values() if self._since(each) <= limit]))

    def waiting(self) -> set[str]:
        """Return the ids of the spans whose events are held back."""
        return set(self._waiting)

    def provisional(self, spans: Iterable[Span]) -> dict[str, Event]:
        """Return, by span id, the events that the waiting spans of these spans' traces give if no more come."""
        traces = {span.id.partition(":")[0] for span in spans}
        trial = SpanReader(RecentMemory(MEMORY_BYTES, below=self._memory))
        trial._waiting = {id: each for id, each in self._waiting.items() if each.node.trace in traces}
        ids = list(trial._waiting)
        events = trial._release(list(trial._waiting.values()))
        return {id: event for id, event in zip(ids, events, strict=True) if event}

    def preview(self, spans: Iterable[Span]) -> None:
        """Take in spans without making events. A file is previewed whole, and then read with `final_event`."""
        self._add(list(map(node_of, spans)))

    def final_event(self, span: Span, default_time: float) -> Event | None:
        """Return the event of a previewed span, if it has one of its own, given that no more spans will come."""
        return self._event(self._tree.lineage(node_of(span)), default_time, is_final=True)

    def _add(self, nodes: list[Node]) -> list[Node]:
        for trace, conversation in {node.trace: node.conversation for node in nodes if node.conversation}.items():
            self._tree.note("conversation", trace, conversation)
        for trace in {node.trace for node in nodes if _shows_a_framework(node)}:
            self._tree.note("framework", trace, True)
        for trace in {node.trace for node in nodes if not node.parent}:
            self._tree.note("ended", trace, True)
        return self._tree.add(nodes)

    def _event_or_wait(self, node: Node, now: float) -> Event | None:
        if not node.role:
            return None
        lineage = self._tree.lineage(node)
        self._waiting.pop(node.id, None)
        if not self._must_wait(lineage):
            return self._event(lineage, now, is_final=False)
        self._tree.note("deferred", node.id, True)
        if node.is_mcp:
            self._tree.wait_for(node.trace, node)
        if node.role != "step" or _is_outermost(lineage):
            self._waiting[node.id] = _Waiter(node, time.monotonic())
        return None

    def _since(self, waiter: _Waiter) -> float:
        """Return when the wait began. An agent may have handed over, so its wait lasts while its trace goes on."""
        heard = self._tree.recall("heard", waiter.node.trace) if waiter.node.role == "step" else None
        return max(waiter.since, heard or waiter.since)

    def _release(self, waiters: list[_Waiter]) -> list[Event | None]:
        found = []
        for node, _ in waiters:
            del self._waiting[node.id]
            self._tree.note("released", node.id, True)
            found.append(self._event(self._tree.lineage(node), time.time(), is_final=False))
        return found

    def _event(self, lineage: list[Node], default_time: float, *, is_final: bool) -> Event | None:
        node = lineage[0]
        if not node.role:
            return None
        if node.role == "tool":
            event = self._tool_call(lineage)
        elif node.role == "step":
            event = self._run(lineage)
        else:
            event = self._innermost(lineage)
        if event is None:
            return None
        event.setdefault("time", default_time)
        self._place(event, lineage, is_final=is_final)
        return event

    def _must_wait(self, lineage: list[Node]) -> bool:
        """Tell whether a span that is still to come will report this attempt, or show whether it is one."""
        node = lineage[0]
        if not is_open(lineage):
            return False
        if node.role == "step":
            return node.place != "around" and not lineage[-1].has_remote_parent
        # The framework's tool span has the arguments and the error's text, which an MCP span lacks.
        is_bare_mcp = all(each.is_mcp for each in (node, *wrappers(lineage)))
        has_ended = any(each.role == "task" for each in lineage) or self._tree.recall("ended", node.trace)
        return is_bare_mcp and not has_ended and bool(self._tree.recall("framework", node.trace))

    def _tool_call(self, lineage: list[Node]) -> Event | None:
        """Return the call as its outermost span has it, with the most telling error of those inside."""
        if wrappers(lineage):
            return None
        outer, inside = lineage[0], self._tree.wrapped_by(lineage[0])
        event = outer.draft.copy()
        # A tool that passed may have got over another tool's failure, or over this one's by trying again.
        same = [each for each in inside if is_same_tool(each, outer)]
        if event["status"] == "error" or (event["status"] == "success" and same and _failed(same[-1])):
            errors = [each.draft for each in (outer, *reversed(inside)) if _failed(each)]
            _take_error(event, max(errors, key=_how_telling))
        for each in same:
            if "args" in each.draft:
                event.setdefault("args", each.draft["args"])
            if event["tool"] == "unknown":
                event["tool"] = each.draft["tool"]
        group = [outer, *inside]
        given = next(filter(None, (self._tree.recall("id", each.id) for each in group)), None)
        return self._with_id(event, outer, given or next((each for each in group if each.is_gen_ai), outer).id)

    def _innermost(self, lineage: list[Node]) -> Event | None:
        """Return a model call or an agent's run, unless it only wraps others, which are then the real attempts."""
        node, around = lineage[0], wrappers(lineage)
        if given := self._tree.recall("id", node.id):
            return self._with_id(node.draft.copy(), node, given)
        if self._tree.wrapped_by(node) or any(self._tree.recall("id", each.id) for each in around):
            return None
        event, span_id = node.draft.copy(), node.id
        for outer in around:
            attempts = [each for each in self._tree.wrapped_by(outer) if each not in around]
            if attempts and attempts[-1].id == node.id:
                if event["status"] == outer.draft["status"]:
                    event = outer.draft | event
                if "@" in outer.draft.get("provider", "") and "@" not in event.get("provider", ""):
                    event["provider"] = outer.draft["provider"]
                if outer.is_gen_ai and not node.is_gen_ai:
                    span_id = outer.id
        return self._with_id(event, node, span_id)

    def _run(self, lineage: list[Node]) -> Event | None:
        """Return the task of an outermost OpenInference chain or agent."""
        if not _is_outermost(lineage):
            return None
        node = lineage[0]
        agents = self._tree.wrapped_by(node)
        # An agent that was logged for want of this span does not speak for those that ran after it.
        speaking = [each for each in agents if each is agents[-1] or not self._tree.recall("released", each.id)]
        if any(self._tree.recall("id", each.id) for each in speaking):
            return None
        event = node.draft.copy()
        # The OpenAI Agents SDK's outer span is OK whatever happened. The agent that ran last knows better.
        if agents and node.kind == "AGENT" and not node.agent and agents[-1].agent:
            event["agent"] = agents[-1].agent
            if event["status"] == "success" and agents[-1].draft["status"] != "success":
                _take_error(event, agents[-1].draft)
        return self._with_id(event, node, node.id)

    def _with_id(self, event: Event, node: Node, span_id: str) -> Event:
        self._tree.note("id", node.id, span_id)
        event["id"] = f"otel:{span_id}"
        return event

    def _place(self, event: Event, lineage: list[Node], *, is_final: bool) -> None:
        """Give the event its session, its task and its agent."""
        node = lineage[0]
        named = next((each.conversation for each in lineage if each.conversation), "")
        if not named and lineage[-1].parent:
            named = self._tree.recall("conversation", node.trace)
        session = event["session"] = named or node.trace
        tasks = [each for each in lineage if each.role == "task"]
        if any(not is_same_attempt(inner, outer) for inner, outer in pairwise(tasks)):
            event["task_id"] = f"{session}/{tasks[0].id.rpartition(':')[2]}"
        elif named and self._tree.recall("unnamed", node.trace):
            # Its first calls were logged before any span named the conversation, and the rest must join them.
            event["task_id"] = node.trace
        if not named and not is_final:
            self._tree.note("unnamed", node.trace, True)
        if agent := next((each.agent for each in lineage if each.agent), None):
            event["agent"] = agent


def _in_order(found: list[Event | None]) -> list[Event]:
    return sorted({event["id"]: event for event in found if event}.values(), key=lambda event: event["time"])


def _is_outermost(lineage: list[Node]) -> bool:
    """Tell whether the spans so far show this OpenInference chain or agent to be a whole run."""
    node = lineage[0]
    if any(each.role for each in lineage[1:]):
        return False
    is_cut_off = len(lineage) == 1 and node.parent and not node.has_remote_parent
    return not is_cut_off or node.place == "around" or (not node.place and node.kind == "AGENT")


def _shows_a_framework(node: Node) -> bool:
    """Tell whether the span comes from an agent framework, which puts a span around each tool call."""
    return node.role == "step" or (node.role == "llm" and bool(node.agent))


def _failed(node: Node) -> bool:
    return node.draft["status"] == "error"


def _how_telling(event: Event) -> int:
    return 0 if says_nothing(text := event.get("log", "")) else len(text)


def _take_error(event: Event, source: Event) -> None:
    event["status"] = source["status"]
    event.pop("log", None)
    if "log" in source:
        event["log"] = source["log"]
    if "http_status" in source:
        event["http_status"] = source["http_status"]
