"""Tells the errors that are one machine's own, and so say nothing of how the same call would fare on another."""

import re

from ekglog.parse.prepared import PreparedEvent

# Each host has its own keys, credit, connection and disk.
OWN_CATEGORIES = ("auth", "quota", "network", "resource")
_LOOPBACK = r"(?i)\blocalhost\b|\b127\.0\.0\.1\b|\b0\.0\.0\.0:|\[::1\]"
_LOCAL_PROVIDER = r"(?i)ollama(?!.?cloud)|lm.?studio|llama.?(?:cpp|file)|(?<![a-z])(?:local(?:ai)?|mlx)(?![a-z])"


def names_loopback(text: str) -> bool:
    return bool(re.search(_LOOPBACK, text))


def is_senders_trouble(event: PreparedEvent) -> bool:
    """Tell whether a relayed error came of its host's own key, credit, connection, disk or local server."""
    return event.signature.category in OWN_CATEGORIES or names_loopback(event.signature.text)


def is_local_provider(name: str) -> bool:
    """Tell whether the name is that of a model server that each host runs for itself."""
    return bool(re.search(_LOCAL_PROVIDER, name)) or names_loopback(name)
