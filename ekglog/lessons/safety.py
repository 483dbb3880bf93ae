"""Says which fixes are of a kind known to be harmless."""

from __future__ import annotations

import re


def is_harmless_step(command: str) -> bool:
    """Tell whether a command may be offered as a step to take first."""
    return bool(re.search(r"install|fmt|format|fix|build|tidy|activate|start|chmod \+x|git add|fixtures", command))


def is_harmless_variant(failed: str, tried: str) -> bool:
    """Tell whether a command may be offered in place of the one that failed."""
    return not re.search(r"--force|--no-verify|=0|\brm\b| -[kf]\b", tried)


def is_harmless_argument(key: str, old: str | None, new: str | None) -> bool:
    """Tell whether a tool's argument may be changed so. The values are JSON, or None where it is absent."""
    return not re.search(r"(?i)force|danger|sandbox", key)
