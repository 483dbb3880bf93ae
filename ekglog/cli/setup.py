"""`init`."""

import os
import textwrap

from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_json
from ekglog.scaffold import AGENT_INSTRUCTIONS, make_workspace
from ekglog.workspace import Workspace


def init(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Make a workspace here, and print what to tell an agent.

    Example: ekglog init
    """
    opened = Workspace(workspace or os.environ.get("EKGLOG_WORKSPACE") or os.getcwd())
    make_workspace(opened.layout)
    opened.sync()
    if json:
        print_json({"workspace": opened.layout.root, "log": opened.layout.log, "instructions": AGENT_INSTRUCTIONS})
        return
    print(f"The workspace is ready in {opened.layout.root}. Add this to your agent's instructions:\n")
    print(textwrap.indent(AGENT_INSTRUCTIONS, "    "))
    print("\n`ekglog daemon start` keeps advice.md current.")
