"""A memory for failure, for AI agents.

The public names are those exported here. They load on first use, so that the hook does not pay for them.
"""

from __future__ import annotations

from ekglog.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ekglog.advice.answers import Advice, Listing, Rank
    from ekglog.advice.check import Verdict
    from ekglog.base.errors import EkglogError
    from ekglog.insights.findings import Insight, Pattern
    from ekglog.lessons.answers import Brief, Fix, Lesson
    from ekglog.signatures import Signature, explain
    from ekglog.workspace import Workspace
    from ekglog.workspace.asynchronous import AsyncWorkspace

__all__ = [
    "Advice",
    "AsyncWorkspace",
    "Brief",
    "EkglogError",
    "Fix",
    "Insight",
    "Lesson",
    "Listing",
    "Pattern",
    "Rank",
    "Signature",
    "Verdict",
    "Workspace",
    "explain",
]
_HOMES = {
    "Advice": "advice.answers",
    "AsyncWorkspace": "workspace.asynchronous",
    "Brief": "lessons.answers",
    "EkglogError": "base.errors",
    "Fix": "lessons.answers",
    "Insight": "insights.findings",
    "Pattern": "insights.findings",
    "Lesson": "lessons.answers",
    "Listing": "advice.answers",
    "Rank": "advice.answers",
    "Signature": "signatures",
    "Verdict": "advice.check",
    "Workspace": "workspace",
    "explain": "signatures",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'ekglog' has no attribute {name!r}")
        from importlib import import_module

        value = globals()[name] = getattr(import_module(f"ekglog.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
