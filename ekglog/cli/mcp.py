"""Defines `mcp`."""

from ekglog.cli.options import WorkspaceOption
from ekglog.core.errors import needing_extra


def mcp(workspace: WorkspaceOption = None) -> None:
    """Serve ekglog's tools to an MCP client, over stdin and stdout.

    Example: ekglog mcp --workspace ~/project
    """
    with needing_extra("mcp"):
        from ekglog.integrations.mcp import serve
    serve(workspace)
