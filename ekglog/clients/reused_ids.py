"""Tells apart the calls and replies to which a gateway gave the same id."""

import re

# A hook reads this much of a transcript, at most, to count the earlier uses of an id.
WHOLE_TRANSCRIPT_BYTES = 1 << 26
RANDOM_ID_CHARS = 24
_REMEMBERED_IDS = 2000


def is_counter(client_id: str) -> bool:
    """Return whether the id is a name and a count, such as `call_1` or `functions.Bash:0`."""
    stem = client_id.rstrip("0123456789")
    if not 0 < len(client_id) - len(stem) <= 4 or not stem.endswith((":", "_", "-", ".")):
        return False
    return sum(map(str.isdigit, stem)) <= 2 and not re.search(r"(?:[a-z][A-Z][A-Za-z]?){3}|[A-Za-z0-9]{22}", stem)


def is_random(client_id: str) -> bool:
    """Return whether the id looks like one that an API never hands out twice."""
    return len(client_id) >= RANDOM_ID_CHARS and not is_counter(client_id)


class Occurrences:
    """Names each use of an id in one conversation. The first keeps the id, and later ones are `ID#2`, `ID#3`."""

    def __init__(self) -> None:
        # Whether any id has been used twice.
        self.repeated = False
        self._uses: dict[str, dict[object, int]] = {}

    def name(self, client_id: str, use: object = None) -> str:
        """Return the name for this use. A copy of a record passes the same `use`, and gets the same name."""
        uses = self._uses[client_id] = self._uses.pop(client_id, {})
        if len(self._uses) > _REMEMBERED_IDS:
            del self._uses[next(iter(self._uses))]
        number = uses.setdefault(len(uses) if use is None else use, len(uses) + 1)
        self.repeated |= number > 1
        return client_id if number == 1 else f"{client_id}#{number}"
