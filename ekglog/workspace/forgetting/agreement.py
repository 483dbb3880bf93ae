"""Records the `keep_days` that the user has agreed to, since the setting itself can come with a clone or a pull.

The record is in the user's own data folder. Git's folder would not do, as a downloaded archive can bring one along.
"""

from ekglog.core.documents import read_record, user_record, write_record
from ekglog.core.files import remove, trying_to
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings


def days_in_force(layout: Layout, settings: Settings) -> float:
    """Return the age in days past which events are erased, or 0 if none are. It is never less than what was agreed."""
    agreed = settings.keep_days and _agreed(layout)
    return max(agreed, settings.keep_days) if agreed else 0.0


def awaited_agreement(layout: Layout, settings: Settings) -> str | None:
    """Return what to tell the user if the setting would erase more than they have agreed to."""
    if (days := days_in_force(layout, settings)) == settings.keep_days:
        return None
    meanwhile = f"the {days:g} days agreed before still apply" if days else "nothing is erased"
    setting = f"{settings.keep_days:.15g}"
    return (
        f"keep_days = {setting} in {layout.settings} has not been agreed to on this machine, so {meanwhile}. "
        f"To see what it would erase, and agree, run `ekglog forget --keep-days {setting}`."
    )


def agree(layout: Layout, days: float) -> None:
    """Agree to this many days. With 0, the agreement is withdrawn."""
    path = _record(layout)
    with trying_to(f"record the agreement to keep_days in {path}"):
        if days:
            write_record(path, {"days": days})
        else:
            remove(path)


def lapse(layout: Layout, settings: Settings) -> None:
    """Follow a setting that has come to erase less or nothing, so that going back needs agreeing again."""
    if (agreed := _agreed(layout)) and not 0 < settings.keep_days <= agreed:
        agree(layout, settings.keep_days)


def _agreed(layout: Layout) -> float:
    return max(read_record(_record(layout), dict[str, float]).get("days", 0.0), 0.0)


def _record(layout: Layout) -> str:
    return user_record(layout.root, "keep-days.json")
