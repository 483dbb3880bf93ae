"""Runs the server and its daemon until a signal comes, and restarts both after an upgrade.

The daemon is a child process: in a thread, its folding would take the interpreter from the requests, and
`ekglog daemon stop` would end the server too.
"""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn

from ekglog.core.guard import Guard
from ekglog.core.layout import Layout
from ekglog.core.system import is_locked
from ekglog.integrations.server.address import listen, url_of
from ekglog.integrations.server.app import build_app
from ekglog.workspace.daemon.automatic import run_command
from ekglog.workspace.daemon.control import environment
from ekglog.workspace.daemon.jobs import BackgroundJob
from ekglog.workspace.daemon.lifeline import LIFELINE_VARIABLE
from ekglog.workspace.daemon.posted import Posted
from ekglog.workspace.daemon.upgrade import UpgradeWatch

_POLL_SEC = 0.5
_GRACE_SEC = 5
_DAEMON_REST_SEC = 5.0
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
            upgraded = threads.submit(_supervise, server, layout, variables, ended)
            try:
                server.run([listener.dup()])
            finally:
                ended.set()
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


def _supervise(server: uvicorn.Server, layout: Layout, variables: dict[str, str], ended: threading.Event) -> bool:
    """Keep a daemon running until the server has ended. Return whether an upgrade was what stopped the server."""
    command, variables = [*run_command(layout), "--quiet"], {**variables, LIFELINE_VARIABLE: "1"}
    # In a session of its own, so that Ctrl-C reaches only the server, which first finishes its requests.
    daemon = BackgroundJob("the daemon", command, _DAEMON_REST_SEC, env=variables, start_new_session=True)
    upgrade, guard, is_upgraded = UpgradeWatch(), Guard("the daemon cannot be started"), False
    while not ended.is_set():
        was_running = daemon.is_running
        with guard:
            daemon.poll(may_start=not is_locked(layout.daemon_lock))
        if was_running and not daemon.is_running and not daemon.error:
            log.warning("the daemon was stopped; requests are still answered, and `ekglog daemon start` starts one")
        if not is_upgraded and upgrade.is_ready():
            server.should_exit = is_upgraded = True
        ended.wait(_POLL_SEC)
    daemon.cancel(_GRACE_SEC)
    return is_upgraded
