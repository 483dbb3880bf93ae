"""Reads the optional settings in `ekglog.toml`."""

import difflib
import tomllib
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import msgspec

from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text
from ekglog.core.times import DAY, HOUR


class Setting(NamedTuple):
    """What the manual and the checks need to know of a setting."""

    meaning: str
    # The lowest and the highest value of a number.
    within: tuple[float, float] | None = None
    # It shapes the stored state, so changing it starts a rebuild.
    folds: bool = False


class Settings(NamedTuple):
    """The values of the settings."""

    threshold: Annotated[int, Setting("Strikes at which a chain escalates.", within=(1, 1000), folds=True)] = 3
    call_window_hours: Annotated[
        float, Setting("How long a failed call's strike counts.", within=(0.001, 100_000), folds=True)
    ] = 24.0
    task_window_days: Annotated[
        float, Setting("How long a failed `task` event's strike counts.", within=(0.001, 10_000), folds=True)
    ] = 8.0
    write_incidents: Annotated[bool, Setting("Write a line in the day's note when a chain escalates.")] = True
    write_snapshot: Annotated[bool, Setting("Keep `ekg-snapshot.json`, which only ClawGo reads.")] = True
    incidents_in_memory_md: Annotated[bool, Setting("Write incidents to `MEMORY.md` as well as to the day's note.")] = (
        False
    )
    record_prompts: Annotated[bool, Setting("Record the start of each prompt.")] = True
    record_excerpts: Annotated[
        bool, Setting("Record excerpts of passing calls and the text of edits, which may be source code.")
    ] = True
    code_tools: Annotated[tuple[str, ...], Setting("More tools or programs that count as running code.")] = ()
    file_tools: Annotated[tuple[str, ...], Setting("More tools or programs that count as file work.")] = ()
    research_tools: Annotated[tuple[str, ...], Setting("More tools or programs that count as research.")] = ()
    pattern_boost: Annotated[
        float,
        Setting("The most by which supporting patterns may raise a strategy's confidence, as a share.", within=(0, 1)),
    ] = 0.3
    auto_daemon: Annotated[
        bool, Setting("Have the hook start a daemon, which ends when idle. `EKGLOG_AUTO_DAEMON=0` overrides it.")
    ] = True
    consolidate_after_sec: Annotated[
        float, Setting("How long the log must be quiet before the daemon consolidates.", within=(0, DAY))
    ] = 300.0
    rotate_at_mb: Annotated[
        float, Setting("The size of the live log at which the daemon rotates it; 0 for never.", within=(0, 1_000_000))
    ] = 0.0
    compress_parts: Annotated[bool, Setting("Have the daemon and `sync` compress the rotated parts.")] = False
    keep_days: Annotated[
        float, Setting("Have the daemon and `sync` erase older events; 0 keeps everything.", within=(0, 100_000))
    ] = 0.0

    def window(self, kind: str) -> float:
        """Return the seconds after which a strike of an event of this kind no longer counts."""
        return self.task_window_days * DAY if kind == "task" else self.call_window_hours * HOUR

    @property
    def longest_window(self) -> float:
        """Return the seconds after which no strike of any kind counts."""
        return max(self.window("task"), self.window("tool"))

    def folding(self) -> list[Any]:
        return [getattr(self, name) for name, setting in SETTINGS.items() if setting.folds]


SETTINGS: dict[str, Setting] = {name: hint.__metadata__[0] for name, hint in Settings.__annotations__.items()}
_PRIVACY = ("record_prompts", "record_excerpts")
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", tuple: "a list of names"}


def load_settings(path: str) -> Settings:
    """Return the settings that can be used. A fault in the file stops nothing; `settings_problem` names it."""
    return _read(path)[0]


def settings_problem(path: str) -> str | None:
    """Return what is wrong with the file, and what follows from that, or None if nothing is."""
    settings, faults = _read(path)
    if not faults:
        return None
    off = [name for name in _PRIVACY if not getattr(settings, name)]
    meanwhile = f", and these are off: {', '.join([*off, 'keep_days'])}"
    return f"{path}: {'; '.join(faults)} (until that is corrected, the other settings hold{meanwhile})."


def _read(path: str) -> tuple[Settings, list[str]]:
    """Return the settings and the faults. What cannot be read may have been meant to forbid recording or erasing."""
    given, faults = _parsed(path)
    is_whole, valid = not faults, {}
    for key, value in given.items():
        try:
            valid[key] = _checked(key, value)
        except EkglogError as error:
            faults.append(str(error))
    if faults:
        valid |= {name: is_whole and valid.get(name, False) for name in _PRIVACY} | {"keep_days": 0.0}
    return Settings(**valid), faults


def _parsed(path: str) -> tuple[dict[str, Any], list[str]]:
    """Return the file's keys, and why it cannot be parsed, if so. Then each line counts that can be parsed alone."""
    try:
        text = read_text(path)
    except OSError as error:
        return {}, [f"it cannot be read: {error.strerror}"]
    if not text:
        return {}, []
    # Lines copied from a web page come with no-break spaces, which nobody can see to correct.
    lines = text.replace("\xa0", " ").splitlines()
    try:
        return tomllib.loads("\n".join(lines)), []
    except (ValueError, RecursionError) as error:
        is_conflict = any(line.startswith("<<<<<<<") for line in lines)
        fault = f"it is not valid TOML: {'it has an unresolved merge conflict' if is_conflict else error}"
    given: dict[str, Any] = {}
    for line in lines:
        with suppress(ValueError, RecursionError):
            # In a merge conflict, the first of two values is the one that held before.
            given = tomllib.loads(line) | given
    return given, [fault]


def _checked(key: str, value: Any) -> Any:
    if key not in SETTINGS:
        close = difflib.get_close_matches(key.lower(), SETTINGS, 1)
        remedy = f"did you mean {close[0]!r}?" if close else f"the settings are {', '.join(SETTINGS)}"
        inside = f" (holding {', '.join(map(repr, value))})" if isinstance(value, dict) and value else ""
        raise EkglogError(f"unknown setting {key!r}{inside}; {remedy}")
    wanted, within = type(Settings._field_defaults[key]), SETTINGS[key].within
    with suppress(msgspec.ValidationError):
        typed = msgspec.convert(value, Settings.__annotations__[key])
        if not within or within[0] <= typed <= within[1]:
            return typed
    limits = f" from {within[0]:g} to {within[1]:g}" if within else ""
    quotes = ", without quotes" if isinstance(value, str) and wanted is not tuple else ""
    raise EkglogError(f"{key} must be {_WANTED[wanted]}{limits}{quotes}, not {value!r:.60}")
