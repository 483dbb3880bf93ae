"""Runs the server and its daemon until a signal comes, and restarts both after an upgrade."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn

from ekglog.core.layout import Layout
from ekglog.integrations.server.address import listen, url_of
from ekglog.integrations.server.app import build_app
from ekglog.integrations.server.supervisor import POLL_SEC, keep_daemon
from ekglog.workspace.daemon.control import environment
from ekglog.workspace.daemon.posted import Posted
from ekglog.workspace.daemon.upgrade import UpgradeWatch

_GRACE_SEC = 5
# It is longer than most clients and proxies keep an idle connection, so that they close it and no request is cut.
_KEEP_ALIVE_SEC = 95
# It names the descriptor of the socket, on which new connections wait while the server restarts.
_SOCKET_VARIABLE = "EKGLOG_SERVE_SOCKET_FD"

log = logging.getLogger("ekglog")


def serve(
    layout: Layout, host: str, port: int, token: str | None, notify: str | None, announce: Callable[[str], None]
) -> None:
    """Answer until SIGTERM or Ctrl-C. `announce` gets the server's URL once connections are taken."""
    inherited = os.environ.pop(_SOCKET_VARIABLE, "")
    variables = environment(notify)
    with socket.socket(fileno=int(inherited)) if inherited else listen(host, port, token) as listener:
        listener.set_inheritable(False)
        layout.create()
        if notify:
            # Requests are taken before the daemon is up, and it would take their escalations for history.
            Posted(layout).begin()
        # Briefs and checks are judged from the current folder, which must not be wherever the server was started.
        os.chdir(layout.root)
        server = _web_server(layout, token)
        signalled, ended = threading.Event(), threading.Event()

        def stop(*_: object) -> None:
            server.should_exit = True
            signalled.set()

        # uvicorn handles these while it runs, and raises them again when it has finished.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, stop)
        if not inherited:
            announce(url_of(listener))
        with ThreadPoolExecutor() as threads:
            supervising = threads.submit(keep_daemon, layout, variables, ended)
            upgraded = threads.submit(_stop_at_upgrade, server, ended)
            try:
                server.run([listener.dup()])
            finally:
                ended.set()
        supervising.result()
        # From here a signal ends the process at once, since a handler's work would be lost in the `exec`.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if upgraded.result() and not signalled.is_set():
            log.warning("another version has been installed; restarting")
            listener.set_inheritable(True)
            command = [sys.executable, "-P", "-m", "ekglog", "serve", "--host", host, "--workspace", layout.root]
            os.execve(command[0], command, {**variables, _SOCKET_VARIABLE: str(listener.fileno())})


def _web_server(layout: Layout, token: str | None) -> uvicorn.Server:
    config = uvicorn.Config(
        build_app(layout, token),
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SEC,
        timeout_graceful_shutdown=_GRACE_SEC,
    )
    return uvicorn.Server(config)


def _stop_at_upgrade(server: uvicorn.Server, ended: threading.Event) -> bool:
    """Stop the server once another version is installed, and return whether that came before its end."""
    upgrade = UpgradeWatch()
    while not ended.wait(POLL_SEC):
        if upgrade.is_ready():
            server.should_exit = True
            return True
    return False
