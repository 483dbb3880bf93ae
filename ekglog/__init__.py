"""A memory for failure, for AI agents.

The public names are those exported here. They load on first use, so that the hook does not pay for them.
Importing lazy-loader to do that would itself add a few milliseconds to each hook.
"""

from __future__ import annotations

from ekglog.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ekglog.advice.insights.findings import Insight, Pattern
    from ekglog.advice.lessons.answers import Brief, Fix, Lesson
    from ekglog.advice.policy.answers import Advice, Listing, Rank
    from ekglog.advice.policy.check import Verdict
    from ekglog.core.errors import EkglogError
    from ekglog.parse.signatures import Signature, explain
    from ekglog.workspace.facade import Workspace
    from ekglog.workspace.facade.asynchronous import AsyncWorkspace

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
    "Advice": "advice.policy.answers",
    "AsyncWorkspace": "workspace.facade.asynchronous",
    "Brief": "advice.lessons.answers",
    "EkglogError": "core.errors",
    "Fix": "advice.lessons.answers",
    "Insight": "advice.insights.findings",
    "Pattern": "advice.insights.findings",
    "Lesson": "advice.lessons.answers",
    "Listing": "advice.policy.answers",
    "Rank": "advice.policy.answers",
    "Signature": "parse.signatures",
    "Verdict": "advice.policy.check",
    "Workspace": "workspace.facade",
    "explain": "parse.signatures",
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
