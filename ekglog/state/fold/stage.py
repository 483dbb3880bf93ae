"""A stage is a set of trackers that has a position of its own in the log."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ekglog.core.settings import Settings
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import TableName, Tables


class Stage(NamedTuple):
    """Its route uses no table of another stage, since that may be at any other point of the log."""

    name: str
    tables: tuple[TableName[Any], ...]
    # Hands an event to the trackers that care about it.
    route: Callable[[PreparedEvent, Tables, Settings], None]
    # These statements make whatever it keeps beside its tables.
    schema: tuple[str, ...] = ()
