"""Marks the calls of a client whose hook is told no call id. This module is on the hook's path."""

from typing import Final

from ekglog.base.text import digest
from ekglog.events import Event
from ekglog.readers.values import json_text

CALL_DIGEST: Final = "call_digest"


class DigestedEvent(Event, total=False):
    """An event that can be matched with the same call from the other source, the hook or the transcript."""

    # A digest of the tool and its arguments.
    call_digest: str


def call_digest(name: object, args: object) -> str:
    return digest(json_text([name, args or {}]))
