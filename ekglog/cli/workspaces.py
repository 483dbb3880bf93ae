"""Opens the workspace that a command names."""

from ekglog.cli.output import progress_bar, warn
from ekglog.core.settings import settings_problem
from ekglog.workspace.facade import Workspace


def opened(folder: str | None) -> Workspace:
    """Return the workspace, with a warning if some of its settings cannot be used."""
    workspace = Workspace(folder)
    if problem := settings_problem(workspace.layout.settings):
        warn(f"warning: {problem}")
    return workspace


def for_query(folder: str | None, *, skims: bool = False) -> Workspace:
    """Return the workspace. On a terminal, it first catches up behind a progress bar, unless the query `skims`."""
    workspace = opened(folder)
    if not workspace.exists():
        warn(f"no workspace at {workspace.layout.root}, so this is the answer for an empty log; see `ekglog init`")
    elif not skims:
        with progress_bar("Reading the log") as progress:
            if progress:
                workspace.engine.read(lambda _: None, progress=progress)
    return workspace


def for_writing(folder: str | None) -> Workspace:
    workspace = opened(folder)
    workspace.require()
    return workspace
