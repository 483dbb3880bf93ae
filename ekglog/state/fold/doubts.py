"""Words what the fold has met in the log that may make its answers wrong."""

from ekglog.core.times import DAY
from ekglog.state.store.database import FoldProgress

# A writer that has been mended is not held against the log for ever.
_MISDATED_SEC = 7 * DAY


def log_problems(progress: FoldProgress) -> list[str]:
    """Return each doubt, with its remedy."""
    position, problems = progress["position"], []
    if position.get("copytruncate"):
        problems.append(
            "The log was rotated by copy-and-truncate, which can lose lines. Use logrotate's `create` mode."
        )
    if position.get("emptied"):
        problems.append("The log was emptied, and its lost lines still count. `ekglog rebuild` drops them.")
    for name in position.get("damaged", ()):
        problems.append(f"{name} is cut off or damaged, and was read as far as it goes. Restore it, then rebuild.")
    if "last_misdated" in progress:
        at, file, line = progress["last_misdated"]
        if progress["last"] - at < _MISDATED_SEC:
            problems.append(
                f"Events whose time is unreadable or in the future are dated by their file's last change: "
                f"{progress['misdated']:,} so far, the latest on line {line} of {file}. "
                "Have their writer give RFC 3339 or epoch seconds."
            )
    return problems
