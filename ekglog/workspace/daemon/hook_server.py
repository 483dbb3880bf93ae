"""Answers hooks for the daemon, which runs this module as a child, so that no fold ever keeps a hook waiting.

A few forked workers each take one request at a time. So a worker can stand in the hook's folder, with its variables,
and can end as the hook's own process would when time is up. It is then replaced.
"""

import gc
import marshal
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from ekglog.clients import hooked_clients
from ekglog.core.files import remove
from ekglog.core.hook_socket import ANSWER_MARK, folder_key, greeting, lease_end
from ekglog.core.layout import Layout
from ekglog.core.system import is_same_path, is_still_at, wait_until_ready
from ekglog.workspace.daemon.lifeline import end_with_parent
from ekglog.workspace.daemon.sockets import put_up_signpost, remove_socket, socket_path
from ekglog.workspace.hooks.respond import respond
from ekglog.workspace.hooks.run import Declined, Run

_WORKERS = 3
_LOOK_SEC = 0.5
_REQUEST_SEC = 2.0
# Only these variables are taken from a hook. Others, such as PATH, would let a sandboxed caller choose what runs here.
_ADOPTED = ("EKGLOG_", *(f"{name.partition('-')[0].upper()}_" for name in hooked_clients()))


class _ServedRun(Run):
    def __init__(self, connection: socket.socket, started: float, root: str) -> None:
        super().__init__(started, lambda output: connection.sendall(ANSWER_MARK + output + b"\n"))
        self._connection = connection
        self._root = root

    def enter(self, layout: Layout) -> None:
        if not is_same_path(layout.root, self._root):
            raise Declined

    def announce(self, lines: bytes) -> None:
        self._connection.sendall(lines)


def serve(root: str) -> None:
    """Keep workers running until the daemon ends, the socket is deleted, or ekglog is installed anew."""
    hello, path = greeting(), socket_path(root)
    import_module("ekglog.workspace.sessions.advisor")
    for client in hooked_clients().values():
        client.hook()
    gc.freeze()
    listener = socket.socket(socket.AF_UNIX)
    remove(path)
    listener.bind(path)
    os.chmod(path, 0o600)
    listener.listen(128)
    bound, workers = os.stat(path), set[int]()
    os.environ["EKGLOG_WORKSPACE"] = root
    put_up_signpost(root)
    os.chdir("/")
    try:
        while is_still_at(path, bound) and greeting() == hello:
            workers = {pid for pid in workers if not os.waitpid(pid, os.WNOHANG)[0]}
            while len(workers) < _WORKERS:
                workers.add(os.fork() or _work(listener, hello, root))
            if wait_until_ready(0, timeout=_LOOK_SEC):
                break
    finally:
        if is_still_at(path, bound):
            remove_socket(path)
        for pid in workers:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _work(listener: socket.socket, hello: bytes, root: str) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        end_with_parent()
        while True:
            with listener.accept()[0] as connection, suppress(OSError, EOFError, Declined):
                _answer(connection, hello, root)
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.chdir("/")
    finally:
        os._exit(1)


def _answer(connection: socket.socket, hello: bytes, root: str) -> None:
    """Answer one request. If it is left unanswered, the hook does the work itself."""
    connection.settimeout(_REQUEST_SEC)
    connection.sendall(hello)
    with connection.makefile("rb") as request:
        arguments, stdin, started, folder, key, variables, mask = marshal.loads(request.read())
    os.chdir(folder)
    # In a container, the same path may be another folder.
    if folder_key(".") != key or variables.get("HOME") != os.environ.get("HOME"):
        return
    os.umask(mask)
    for name in [name for name in os.environ if name.startswith(_ADOPTED)]:
        del os.environ[name]
    os.environ.update({name: value for name, value in variables.items() if name.startswith(_ADOPTED)})
    # The hook takes over when the lease ends. The alarm kills this process then, even if it has been suspended.
    signal.setitimer(signal.ITIMER_REAL, max(lease_end(started) - time.monotonic(), 1e-6))
    if started <= time.monotonic() < lease_end(started):
        run = _ServedRun(connection, started, root)
        with run.noting_faults():
            run.print(respond(arguments, stdin, run))


if __name__ == "__main__":
    try:
        serve(sys.argv[-1])
    except OSError as error:
        sys.exit(str(error))
