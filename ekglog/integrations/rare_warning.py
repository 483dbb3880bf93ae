"""Tells a host program of ekglog's faults without flooding its log."""

import logging
import threading
import time

_GAP_SEC = 60


class RareWarning:
    """Logs a fault with what it costs, at most once a minute."""

    def __init__(self, cost: str) -> None:
        self._cost = cost
        self._warned = -float("inf")
        self._lock = threading.Lock()

    def __call__(self, fault: object) -> None:
        with self._lock:
            if time.monotonic() - self._warned < _GAP_SEC:
                return
            self._warned = time.monotonic()
        logging.getLogger("ekglog").warning("%s: %s", self._cost, fault)
