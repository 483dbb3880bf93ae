"""The options that every adapter takes."""

import os
from collections.abc import Callable
from typing import TypedDict

from ekglog.core.errors import EkglogError
from ekglog.core.guard import Guard
from ekglog.core.layout import Layout
from ekglog.workspace.facade import Workspace, check_trust

# A function is called as each run starts, so that one agent object can serve many tasks.
Label = str | Callable[[], object] | None


class Options(TypedDict, total=False):
    # By default it is found as the command line finds it.
    workspace: Workspace | str | os.PathLike[str] | None
    # The `agent` of the events. By default it is the name that the framework has for the agent.
    agent: Label
    # The work that strikes are counted against. By default each run is a task.
    task: Label
    # By default it is the framework's conversation, or else the run.
    session: Label
    task_type: Label
    # Whether to raise `Escalated` in place of telling the model. It is off by default.
    stop_on_escalation: bool


class Setup:
    """Holds one adapter's options for all of its runs."""

    def __init__(self, options: Options) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unknown option {min(unknown)!r}; use {', '.join(Options.__annotations__)}")
        self.options = options
        place = options.get("workspace")
        if place is not None:
            place = Layout(place).root if isinstance(place, str | os.PathLike) else place.layout.root
        self._root = place
        self.guard = Guard("the run goes on, but ekglog may not record or advise it")

    def layout(self) -> Layout:
        """Find the workspace. This reads the disk."""
        workspace = Workspace(self._root)
        workspace.require()
        if doubt := check_trust(workspace):
            raise EkglogError(doubt)
        return workspace.layout

    def label(self, given: Label) -> str | None:
        with self.guard:
            value = given() if callable(given) else given
            return None if value is None else str(value)
        return None
