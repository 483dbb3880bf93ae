"""Keeps the daemons' sockets, and the links by which a hook finds its own without looking for the workspace."""

import os
from contextlib import suppress

from ekglog.core import hook_socket


def socket_path(root: str) -> str:
    """Return the path of the workspace's socket, in a folder that only this user can enter."""
    with suppress(FileExistsError):
        os.mkdir(hook_socket.FOLDER, 0o700)
    if not hook_socket.is_folder_private():
        raise PermissionError(f"{hook_socket.FOLDER} is not this user's alone, so hooks cannot use it; delete it")
    return f"{hook_socket.FOLDER}/{hook_socket.folder_key(root)}.sock"


def put_up_signpost(root: str) -> None:
    """Lead later hooks that start where this process is to the socket of the workspace at `root`."""
    target, link = socket_path(root), hook_socket.signpost()
    with suppress(FileNotFoundError):
        if os.readlink(link) == target:
            return
        os.unlink(link)
    with suppress(FileExistsError):
        os.symlink(target, link)


def remove_socket(path: str) -> None:
    """Delete a socket, and the links that lead to it."""
    for entry in os.scandir(os.path.dirname(path)):
        with suppress(OSError):
            if entry.path == path or os.readlink(entry.path) == path:
                os.unlink(entry.path)
