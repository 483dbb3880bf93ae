"""Keeps ekglog's faults out of a host program, and tells it of them without flooding its log."""

import logging
import math
import time
from contextlib import ContextDecorator

_GAP_SEC = 60


class Guard(ContextDecorator):
    """Turns an exception in its `with` block into a warning. `cost` says what a fault means for the program."""

    def __init__(self, cost: str) -> None:
        self._cost = cost
        self._warned = -math.inf

    def warn(self, cause: str) -> None:
        """Log the cause, at most once a minute."""
        if time.monotonic() - self._warned >= _GAP_SEC:
            self._warned = time.monotonic()
            logging.getLogger("ekglog").warning("%s: %s", self._cost, cause)

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, fault: BaseException | None, traceback: object) -> bool:
        if isinstance(fault, Exception):
            self.warn(f"{type(fault).__name__}: {fault}")
        return isinstance(fault, Exception)
