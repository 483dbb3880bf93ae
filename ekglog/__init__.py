"""A memory for failure, for AI agents.

The public names are those exported here. They load on first use, so that the hook does not pay for them.
Importing lazy-loader to do that would itself add a few milliseconds to each hook.
"""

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
_EXPORTS = {
    "advice.insights.findings": ("Insight", "Pattern"),
    "advice.lessons.answers": ("Brief", "Fix", "Lesson"),
    "advice.policy.answers": ("Advice", "Listing", "Rank"),
    "advice.policy.check": ("Verdict",),
    "core.errors": ("EkglogError",),
    "parse.signatures": ("Signature", "explain"),
    "workspace.facade": ("Workspace",),
    "workspace.facade.asynchronous": ("AsyncWorkspace",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _EXPORTS.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"ekglog.{module}"), name))
        raise AttributeError(f"module 'ekglog' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
