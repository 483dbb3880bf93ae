"""Opens the workspace that a command names."""

from ekglog.cli.output import progress_bar, warn
from ekglog.workspace import Workspace


def for_query(folder: str | None) -> Workspace:
    """Return the workspace. On a terminal, it first catches up behind a progress bar."""
    workspace = Workspace(folder)
    if not workspace.exists():
        warn(f"no workspace at {workspace.layout.root}, so this is the answer for an empty log; see `ekglog init`")
    else:
        with progress_bar("Reading the log") as progress:
            if progress:
                workspace.engine.read(lambda _: None, progress=progress)
    return workspace


def for_writing(folder: str | None) -> Workspace:
    workspace = Workspace(folder)
    workspace.require()
    return workspace
