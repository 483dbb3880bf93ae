"""Opens the workspace that a command names."""

import os

from ekglog.base.layout import named_workspace
from ekglog.base.trust import objection
from ekglog.cli.output import progress_bar, warn
from ekglog.workspace import Workspace


def opened(folder: str | None) -> Workspace:
    """Return the workspace, with a warning if the user did not name it and it may be someone else's."""
    workspace = Workspace(folder)
    layout, is_named = workspace.layout, folder is not None or named_workspace()
    if not is_named and layout.exists() and (reason := objection(layout, os.getcwd())):
        warn(f"warning: {reason}, so the hook does not use {layout.root}; if you trust it, run `ekglog init` there")
    return workspace


def for_query(folder: str | None) -> Workspace:
    """Return the workspace. On a terminal, it first catches up behind a progress bar."""
    workspace = opened(folder)
    if not workspace.exists():
        warn(f"no workspace at {workspace.layout.root}, so this is the answer for an empty log; see `ekglog init`")
    else:
        with progress_bar("Reading the log") as progress:
            if progress:
                workspace.engine.read(lambda _: None, progress=progress)
    return workspace


def for_writing(folder: str | None) -> Workspace:
    workspace = opened(folder)
    workspace.require()
    return workspace
