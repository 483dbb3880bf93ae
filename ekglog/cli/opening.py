"""Opens the workspace that a command names."""

from ekglog.base.config import load_settings
from ekglog.cli.output import progress_bar, warn
from ekglog.upkeep import guard
from ekglog.workspace import Workspace


def opened(folder: str | None, writes: str | None = None) -> Workspace:
    """Return the workspace, with a warning if the user did not name it and it may be someone else's.

    `writes` is one of `guard`'s patterns. Unless it covers the store, such a workspace answers from a private one.
    """
    workspace = Workspace(folder)
    layout = workspace.layout
    if writes:
        guard.check_writing(layout, folder, writes)
    if writes == guard.DERIVED and load_settings(layout.settings).keep_days:
        guard.check_writing(layout, folder, guard.LOG)
    if reason := guard.distrust(layout, folder):
        warn(f"warning: {reason}, so the hook does not use {layout.root}; if you trust it, run `ekglog init` there")
        if writes not in (guard.DERIVED, guard.EVERYTHING):
            workspace.engine.isolate()
    return workspace


def for_query(folder: str | None, writes: str | None = None) -> Workspace:
    """Return the workspace. On a terminal, it first catches up behind a progress bar."""
    workspace = opened(folder, writes)
    if not workspace.exists():
        warn(f"no workspace at {workspace.layout.root}, so this is the answer for an empty log; see `ekglog init`")
    else:
        with progress_bar("Reading the log") as progress:
            if progress:
                workspace.engine.read(lambda _: None, progress=progress)
    return workspace


def for_writing(folder: str | None, writes: str = guard.LOG) -> Workspace:
    workspace = opened(folder, writes)
    workspace.require()
    return workspace
