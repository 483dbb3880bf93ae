"""What the two kinds of file that hold hooks, JSON settings and scripts, have in common."""

import os
import stat

from ekglog.core.errors import EkglogError
from ekglog.core.files import replace_file
from ekglog.core.system import copy_access


def left_alone(path: str, cause: str, remedy: str) -> EkglogError:
    return EkglogError(f"{path} was left alone, because {cause}; {remedy} and run this again")


def check_writable(path: str) -> None:
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise left_alone(path, "it is read-only", "make it writable, or choose another --scope,")


def write(path: str, text: str) -> None:
    """Make or replace the file, which keeps its access. A symlink stays one, and its target changes."""
    target = os.path.realpath(path)
    if os.path.exists(target):
        before = os.stat(target)
        replace_file(target, text.encode(), stat.S_IMODE(before.st_mode))
        copy_access(before, target)
    else:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        replace_file(target, text.encode(), 0o666)
