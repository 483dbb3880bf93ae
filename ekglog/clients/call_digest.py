"""Marks the calls of a client whose hook is told no call id."""

from typing import Final

from ekglog.clients.readers.values import json_text
from ekglog.core.events import Event
from ekglog.core.text import digest

CALL_DIGEST: Final = "call_digest"


class DigestedEvent(Event, total=False):
    """An event that can be matched with the same call from the other source, the hook or the transcript."""

    # A digest of the tool and its arguments.
    call_digest: str


def call_digest(name: object, args: object) -> str:
    return digest(json_text([name, args or {}]))
