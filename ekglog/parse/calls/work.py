"""The sort of work that a call is, and that a session opens with."""

from collections import Counter
from collections.abc import Iterable

from ekglog.core.settings import Settings

SESSION_TYPES = ("code", "file", "research", "mixed")
OPENING_CALLS = 30
_MAJORITY = 0.6
_WORK = {
    **dict.fromkeys(("check", "run", "code", "shell"), "code"),
    **dict.fromkeys(("read", "edit", "search", "inspect"), "file"),
    "web": "research",
}


def work_of(name: str, kind: str, settings: Settings) -> str | None:
    """Return the sort of work that a call of this name and kind is. The settings may name its tool or program."""
    tool, _, command = name.partition(":")
    added = {"code": settings.code_tools, "file": settings.file_tools, "research": settings.research_tools}
    for known in (name, command, command.partition(" ")[0], tool):
        for work, names in added.items():
            if known in names:
                return work
    return _WORK.get(kind)


def session_type(calls: Iterable[tuple[str, str]], settings: Settings) -> str:
    """Return the work that makes up over 60% of the first 30 calls, given as names and kinds, or else `mixed`."""
    opening = [work_of(name, kind, settings) for (name, kind), _ in zip(calls, range(OPENING_CALLS), strict=False)]
    counts = Counter(opening)
    return next((work for work in SESSION_TYPES if counts[work] > _MAJORITY * len(opening)), "mixed")
