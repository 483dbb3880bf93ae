"""Runs a command in a fork of a process that has already imported what most commands need.

The command still has a process, pipes, an environment and an exit code of its own, at a third of the cost.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import typer

# The commands' own modules are not here, so one that cannot be imported by itself still fails.
PRELOADED = (
    "typer.rich_utils",
    "ekglog.cli.app",
    "ekglog.workspace.facade",
    "ekglog.clients.install",
    "ekglog.workspace.importing",
)


def can_fork(options) -> bool:
    """Tell whether a fork can heed these options of `subprocess.run`. Many variables count only as Python starts."""
    changed = {name for name, _ in options.get("env", os.environ).items() ^ os.environ.items()}
    is_plain = options.keys() <= {"input", "cwd", "env"} and changed <= {"HOME", "EKGLOG_WORKSPACE"}
    return is_plain and threading.current_thread() is threading.main_thread()


def run_forked(words, timeout, input=None, cwd=".", env=os.environ) -> subprocess.CompletedProcess:
    """Do as `subprocess.run` does for `python -m ekglog WORDS`, with text captured. Only one thread may call it."""
    _, channel, replies = _server()
    umask = os.umask(0o022)
    os.umask(umask)
    request = {"words": words, "cwd": os.path.abspath(cwd), "variables": dict(env), "umask": umask}
    (its_stdin, stdin), (stdout, its_stdout), (stderr, its_stderr) = os.pipe(), os.pipe(), os.pipe()
    socket.send_fds(channel, [b"!"], [its_stdin, its_stdout, its_stderr])
    for end in (its_stdin, its_stdout, its_stderr):
        os.close(end)
    channel.sendall(json.dumps(request).encode() + b"\n")
    pid = int(replies.readline())
    pool = ThreadPoolExecutor(4)
    pool.submit(_feed, stdin, input or "")
    code, *outputs = pool.submit(replies.readline), pool.submit(_drain, stdout), pool.submit(_drain, stderr)
    try:
        return subprocess.CompletedProcess(words, int(code.result(timeout)), *(out.result(timeout) for out in outputs))
    finally:
        if not code.done():
            os.kill(pid, signal.SIGKILL)
            code.result()
        pool.shutdown(wait=False)


def _feed(pipe, text):
    with suppress(BrokenPipeError), open(pipe, "w") as stream:
        stream.write(text)


def _drain(pipe):
    with open(pipe) as stream:
        return stream.read()


@cache
def _server():
    ours, its = socket.socketpair()
    # Python sets up its streams for the kind of file that it starts with, so these are pipes, as a command's are.
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with its:
        process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(its.fileno())], pass_fds=[its.fileno()], **pipes
        )
    atexit.register(process.communicate)
    atexit.register(process.kill)
    return process, ours, ours.makefile("rb")


def _serve(channel):
    """Fork for each request, and reply with the child's id and then its exit code. Return only in a child."""
    with channel, channel.makefile("rb") as requests:
        while streams := socket.recv_fds(channel, 1, 3)[1]:
            request = json.loads(requests.readline())
            if not (pid := os.fork()):
                return request, streams
            for stream in streams:
                os.close(stream)
            channel.sendall(b"%d\n" % pid)
            channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def _become_command(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["variables"])
    sys.argv[1:] = request["words"]
    runpy.run_module("ekglog", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for name in PRELOADED:
        importlib.import_module(name)
    # Typer imports much more when it first converts a value.
    trial = typer.Typer()
    trial.command()(lambda count=1: None)
    trial([], standalone_mode=False)
    gc.freeze()
    _become_command(*_serve(socket.socket(fileno=int(sys.argv[1]))))
