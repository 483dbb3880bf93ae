"""Defines `mcp`."""

from ekglog.cli.options import WorkspaceOption
from ekglog.core.errors import EkglogError, how_to_install


def mcp(workspace: WorkspaceOption = None) -> None:
    """Serve ekglog's tools to an MCP client, over stdin and stdout.

    Example: ekglog mcp --workspace ~/project
    """
    try:
        from ekglog.integrations.mcp import serve
    except ImportError as error:
        raise EkglogError(f"the MCP server needs the `mcp` extra ({error}); {how_to_install('mcp')}") from None
    serve(workspace)
