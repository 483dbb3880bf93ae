"""Trackers turn events into rows, and answer questions about those rows.

Each file holds a table: its row type, its retention, its updates and its queries. A tracker changes the tables that
it is given, and touches no file or clock. No other module indexes into its rows.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Row = dict[str, Any]
Tables = Mapping[str, dict[str, Any]]
