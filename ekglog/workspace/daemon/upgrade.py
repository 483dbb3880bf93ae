"""Notices that another build of ekglog has been installed over the running one.

Run as a module, this loads the daemon and prints its build.
"""

import math
import sys
import time
from importlib import import_module
from pathlib import Path

from ekglog import version
from ekglog.core.files import Stamp, stamp
from ekglog.core.system import output_of
from ekglog.state.fold.builds import BUILD

_LOADED = stamp(version.__file__)
_SETTLE_SEC = 1.0
_RETRY_SEC = 15.0
_LOAD_SEC = 30.0


class UpgradeWatch:
    def __init__(self) -> None:
        self._known = _LOADED
        self._package: dict[Path, Stamp | None] = {}
        self._next_look = self._next_load = -math.inf

    def is_installing(self) -> bool:
        """Tell whether the file that names the build has changed, and the result is not known yet."""
        return stamp(version.__file__) != self._known

    def is_ready(self) -> bool:
        """Tell whether another build is installed, has stopped changing, and loads."""
        now = time.monotonic()
        if now < self._next_look or not self.is_installing():
            return False
        self._next_look = now + _SETTLE_SEC
        current = stamp(version.__file__)
        try:
            package = {path: stamp(str(path)) for path in Path(version.__file__).parent.rglob("*.py")}
        except OSError:
            return False
        if package != self._package:
            self._package, self._next_load = package, self._next_look
        if now < self._next_load:
            return False
        installed = (output_of([sys.executable, "-P", "-m", __name__], timeout=_LOAD_SEC) or "").strip()
        if installed == BUILD:
            self._known = current
        self._next_load = time.monotonic() + _RETRY_SEC
        return installed not in ("", BUILD)


if __name__ == "__main__":
    import_module("ekglog.cli.app").build_app("daemon")
    print(BUILD)
