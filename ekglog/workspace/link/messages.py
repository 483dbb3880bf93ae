"""Says what the stream's messages look like, and how talking to a broker fails."""

import re
from typing import NamedTuple
from zlib import crc32

from ekglog.core.errors import EkglogError
from ekglog.workspace.link.settings import NAME

# These end a subject: a host's own events, other hosts' events that it put back, its markers, and the sequence numbers
# of the messages that it is about to delete.
EVENTS, KEPT, FORGET, ERASED = "events", "kept", "forget", "erased"
# A batch is closed at this size, far below the broker's usual limit of 1 MiB.
BATCH_BYTES = 1 << 17


class LinkError(EkglogError):
    """The broker could not be reached, or did not answer. The message holds no credentials."""


class Refused(LinkError):
    """The broker turned down one request, and the connection is still good."""


class Unusable(LinkError):
    """The login or the stream is wrong in a way that waiting will not cure."""


class Message(NamedTuple):
    """Holds one message of the stream. Its subject is `ekg.PROJECT.HOST.KIND`."""

    sequence: int
    subject: str
    body: bytes

    @property
    def sender(self) -> tuple[str, str]:
        """Return the host and the kind, which are empty if the subject is malformed."""
        found = re.fullmatch(rf"ekg\.[^.]+\.({NAME})\.({EVENTS}|{KEPT}|{FORGET}|{ERASED})", self.subject)
        return (found[1], found[2]) if found else ("", "")

    @property
    def checksum(self) -> int:
        return crc32(self.body)


class Stream(NamedTuple):
    """Describes the project's stream at one moment."""

    # It is the name with the time of creation, and so changes when the stream is made again.
    identity: str
    # These are the sequence numbers of the oldest and the newest message, and those between them that have none.
    first: int
    last: int
    gaps: list[int]
    # Sequence numbers, each with a time before which its message was not stored.
    dates: list[tuple[int, float]]
    # The broker drops messages after so many seconds, and also when the stream is full.
    max_age: float
    is_full: bool
    # It is the size in bytes of the largest message that the broker takes.
    max_size: int
