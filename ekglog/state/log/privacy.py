"""Makes a workspace's files the owner's alone, unless they were shared on purpose."""

import os
from stat import S_ISGID, S_ISREG

from ekglog.core.files import restrict
from ekglog.core.layout import Layout
from ekglog.core.system import has_access_list, is_mine, umask
from ekglog.state.log.lasting import lasting_files


def tighten(layout: Layout) -> None:
    """Close a log that is open only by default, and leave no file of ekglog's more open than the log."""
    log = os.lstat(layout.log)
    if not S_ISREG(log.st_mode):
        return
    mode = 0o600 if _is_open_by_default(layout, log) else layout.file_mode()
    # These two stand for the rest, and change last, so that a run which is killed is taken up again.
    witnesses = [path for path in (layout.store, layout.log) if os.path.exists(path)]
    if not any(os.stat(path).st_mode & 0o066 & ~mode for path in witnesses):
        return
    paths = [os.path.join(layout.memory, name) for name in lasting_files(layout.memory)]
    if os.path.isdir(layout.derived) and not os.path.islink(layout.derived):
        paths += map(layout.own, os.listdir(layout.derived))
    others = [path for path in paths if path not in witnesses and not path.endswith(".gitignore")]
    restrict([layout.snapshot, *others, *witnesses], mode)


def _is_open_by_default(layout: Layout, log: os.stat_result) -> bool:
    """Tell whether the log is as a usual umask leaves a file, with no sign that anyone else is meant to use it."""
    mode = log.st_mode & 0o777
    if mode != 0o644 and (mode != 0o664 or umask() != 0o002):
        return False
    if log.st_gid != os.getegid() or os.stat(layout.memory).st_mode & S_ISGID or has_access_list(layout.log):
        return False
    return all(is_mine(path) for path in (layout.log, layout.memory, layout.store) if os.path.exists(path))
