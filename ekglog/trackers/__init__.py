"""Trackers turn events into state. Each takes an event and the tables, and touches no file, clock or SQL.

A table gives None for a key it lacks, and setting a row to None deletes it. Every row has `last`, an event time.
An event arrives with the keys that `ekglog.fold.prepare` adds: `at`, `task`, `call` and `signature`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Row = dict[str, Any]
Tables = Mapping[str, dict[str, Any]]
