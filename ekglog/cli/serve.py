"""Defines `serve`."""

import logging
import os
import sys
from typing import Annotated

import typer

from ekglog.cli import workspaces
from ekglog.cli.daemon import NotifyOption
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer, warn
from ekglog.core.errors import needing_extra
from ekglog.integrations.server.address import DEFAULT_PORT, configured_token
from ekglog.workspace.daemon.control import stop_if_automatic
from ekglog.workspace.upkeep.health import daemon_state


def serve(
    host: Annotated[str, typer.Option(help="The address. Any but loopback needs $EKGLOG_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")] = DEFAULT_PORT,
    notify: NotifyOption = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Take events and spans, and answer queries, over HTTP. It does the daemon's work too.

    Example: ekglog serve --port 7354
    """
    with needing_extra("serve"):
        from ekglog.integrations.server import process
    layout = workspaces.opened(workspace).layout
    stop_if_automatic(layout)
    logging.raiseExceptions = False
    logging.basicConfig(format="%(asctime)s %(message)s")

    def announce(url: str) -> None:
        if notify and (other := daemon_state(layout)).running:
            warn(f"--notify takes effect once the running daemon (pid {other.pid}) ends; `ekglog daemon stop` ends it")
        found = {"url": url, "port": int(url.rpartition(":")[2]), "pid": os.getpid(), "workspace": layout.root}
        print_answer(json, found, f"Serving {layout.root} at {url} (pid {os.getpid()}).")
        sys.stdout.flush()

    process.serve(layout, host, port, configured_token(), notify, announce)
