"""Leaves out of an event what the settings say to keep out of the log. Every recorder and importer passes here."""

from ekglog.core.events import Event, settle
from ekglog.core.settings import Settings
from ekglog.parse.calls.withhold import without_source
from ekglog.parse.prepare import judged_status


def permitted(event: Event, settings: Settings, root: str) -> Event:
    """Return what may be recorded of the event. `root` stands in for its checkout if it names none."""
    if not settings.record_prompts and ("summary" in event or "said" in event):
        event = event.copy()
        event.pop("summary", None)
        event.pop("said", None)
    if settings.record_excerpts or "status" not in event:
        return event
    settled = event.copy()
    # A failure that a pipe hid shows only in the output, which is about to go.
    if settle(settled) and settled.get("status") == "success" and judged_status(settled, root) == "error":
        event = event | {"status": "error"}
        event.pop("exit_code", None)
    return without_source(event)
