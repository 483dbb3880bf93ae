"""Remembers spans as they arrive, in any order, and works out which of them describe the same attempt."""

import pickle
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from ekglog.clients.readers.scratch import Scratch
from ekglog.clients.spans.conventions import Node

_MOST_ANCESTORS = 100
_MOST_WRAPPED = 100
# Python's own cost of an entry, roughly.
_ENTRY_BYTES = 250


class RecentMemory:
    """Keeps the entries that were written last, up to a size in bytes. Any other is looked for `below`."""

    def __init__(self, size: int, below: "Memory | None" = None) -> None:
        self._room = size
        self._below = below
        self._entries: OrderedDict[str, bytes] = OrderedDict()

    def get(self, key: str) -> bytes | None:
        return self._entries.get(key) or (self._below.get(key) if self._below else None)

    def put(self, key: str, value: bytes) -> None:
        if key in self._entries:
            self._room += _cost(key, self._entries.pop(key))
        self._entries[key] = value
        self._room -= _cost(key, value)
        while self._room < 0:
            self._room += _cost(*self._entries.popitem(last=False))


Memory = RecentMemory | Scratch


def _cost(key: str, value: bytes) -> int:
    return len(key) + len(value) + _ENTRY_BYTES


class Tree:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def recall(self, topic: str, key: str) -> Any:
        stored = self._memory.get(f"{topic} {key}")
        return stored and pickle.loads(stored)

    def note(self, topic: str, key: str, value: object) -> None:
        self._memory.put(f"{topic} {key}", pickle.dumps(value))

    def add(self, nodes: list[Node]) -> list[Node]:
        """Take in the nodes, and return the earlier ones whose place depended on them."""
        for node in nodes:
            self.note("node", node.id, node)
        arrived = {node.id for node in nodes}
        awaited = [*(node.id for node in nodes), *(node.trace for node in nodes if not node.parent)]
        earlier = {each.id: each for key in awaited for each in self._waiting_for(key) if each.id not in arrived}
        for node in (*earlier.values(), *nodes):
            if node.role:
                self._link(node)
        return list(earlier.values())

    def lineage(self, node: Node) -> list[Node]:
        """Return the node and its known ancestors, the nearest first."""
        found = {node.id: node}
        while len(found) < _MOST_ANCESTORS and node.parent and node.parent not in found:
            if not (node := self.recall("node", node.parent)):
                break
            found[node.id] = node
        return list(found.values())

    def wrapped_by(self, node: Node) -> list[Node]:
        """Return the spans inside this one that describe the same attempt, in the order in which they ended."""
        found = filter(None, (self.recall("node", each) for each in self.recall("wraps", node.id) or ()))
        return sorted(found, key=lambda each: each.draft.get("time", 0))

    def _link(self, node: Node) -> None:
        lineage = self.lineage(node)
        around = wrappers(lineage)
        is_mere_step = node.role == "step" and node.kind != "AGENT" and node.place != "around"
        for wrapper in () if is_mere_step else around:
            if node.id not in (wrapped := self.recall("wraps", wrapper.id) or []):
                self.note("wraps", wrapper.id, [*wrapped[-_MOST_WRAPPED:], node.id])
        if is_open(lineage):
            self.wait_for(lineage[-1].parent, node)

    def wait_for(self, span_id: str, node: Node) -> None:
        """Have `add` return the node when this span arrives. A trace's id stands for its root."""
        # Those who wait form a linked list, since one agent's span can have thousands of children.
        if self.recall("next", f"{span_id} {node.id}") is None:
            self.note("next", f"{span_id} {node.id}", self.recall("first", span_id) or "")
            self.note("first", span_id, node.id)

    def _waiting_for(self, span_id: str) -> Iterator[Node]:
        seen: set[str] = set()
        waiter = self.recall("first", span_id)
        while waiter and waiter not in seen:
            seen.add(waiter)
            if node := self.recall("node", waiter):
                yield node
            waiter = self.recall("next", f"{span_id} {waiter}")


def wrappers(lineage: list[Node]) -> list[Node]:
    """Return the ancestors that describe the same attempt as the first node, the nearest first."""
    found = lineage[:1]
    for outer in _enclosing(lineage):
        if not is_same_attempt(found[-1], outer):
            break
        found.append(outer)
    return found[1:]


def is_open(lineage: list[Node]) -> bool:
    """Tell whether a span that has not arrived could turn out to wrap the first node."""
    return bool(lineage[-1].parent) and len(wrappers(lineage)) == len(_enclosing(lineage))


def _enclosing(lineage: list[Node]) -> list[Node]:
    passed_over = ("", "step") if lineage[0].role != "step" else ("",)
    return [node for node in lineage[1:] if node.role not in passed_over]


def is_same_attempt(inner: Node, outer: Node) -> bool:
    if inner.role != outer.role:
        return False
    if inner.role == "tool":
        return inner.is_mcp or (outer.is_mcp and is_same_tool(inner, outer))
    if inner.role == "task":
        return bool(inner.agent) and inner.agent == outer.agent
    return True


def is_same_tool(inner: Node, outer: Node) -> bool:
    """Tell whether both name one tool. Frameworks put the server's name before it."""
    return outer.draft["tool"].endswith(inner.draft["tool"]) or inner.draft["tool"] == "unknown"
