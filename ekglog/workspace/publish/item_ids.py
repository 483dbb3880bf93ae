"""Completes the ids that feedback is given on."""

from ekglog.core.text import safe_name
from ekglog.state.fold.engine import Engine
from ekglog.workspace.publish.publisher import Publisher


def whole_id(engine: Engine, given: str) -> str:
    """Return the id of the one lesson, pattern or insight that starts with `given`, or `given` if none does."""
    return engine.read(lambda store: Publisher(engine).analysis(store).full_id(safe_name(given))) or given
