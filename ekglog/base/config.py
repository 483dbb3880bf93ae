"""Reads the optional settings in `ekglog.toml`."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from ekglog.base.errors import EkglogError, UnusableFile
from ekglog.base.files import read_text
from ekglog.base.times import DAY, HOUR


def _setting(default: Any, meaning: str, *, within: tuple[float, float] | None = None, folds: bool = False) -> Any:
    """`folds` marks a setting that shapes the stored state, so that changing it starts a rebuild."""
    return field(default=default, metadata={"meaning": meaning, "within": within, "folds": folds})


@dataclass(frozen=True)
class Settings:
    threshold: int = _setting(3, "Strikes at which a chain escalates.", within=(1, 1000), folds=True)
    call_window_hours: float = _setting(
        24.0, "How long a failed call's strike counts.", within=(0.001, 100_000), folds=True
    )
    task_window_days: float = _setting(
        8.0, "How long a failed `task` event's strike counts.", within=(0.001, 10_000), folds=True
    )
    incidents_in_memory_md: bool = _setting(False, "Write incidents to `MEMORY.md` as well as to the day's note.")
    record_prompts: bool = _setting(True, "Let the hook record the start of each prompt.")
    record_excerpts: bool = _setting(
        True, "Let the hook record excerpts of passing calls and the text of edits, which may be source code."
    )
    code_tools: tuple[str, ...] = _setting((), "More tools or programs that count as running code.")
    file_tools: tuple[str, ...] = _setting((), "More tools or programs that count as file work.")
    research_tools: tuple[str, ...] = _setting((), "More tools or programs that count as research.")
    pattern_boost: float = _setting(
        0.3, "The most by which supporting patterns may raise a strategy's confidence, as a share.", within=(0, 1)
    )
    consolidate_after_sec: float = _setting(
        300.0, "How long the log must be quiet before the daemon consolidates.", within=(0, DAY)
    )
    rotate_at_mb: float = _setting(
        0.0, "The size of the live log at which the daemon rotates it; 0 for never.", within=(0, 1_000_000)
    )

    def window(self, kind: str) -> float:
        """Seconds after which a strike of an event of this kind no longer counts."""
        return self.task_window_days * DAY if kind == "task" else self.call_window_hours * HOUR

    @property
    def longest_window(self) -> float:
        """Return the seconds after which no strike of any kind counts."""
        return max(self.window("task"), self.window("tool"))

    def folding(self) -> list[Any]:
        return [getattr(self, setting.name) for setting in fields(self) if setting.metadata["folds"]]


_WANTED = {bool: "true or false", int: "a whole number", float: "a number", tuple: "a list of names"}


def load_settings(path: str) -> Settings:
    try:
        text = read_text(path)
    except OSError as error:
        raise UnusableFile("read the settings", error) from None
    if not text:
        return Settings()
    import tomllib

    try:
        # Lines copied from a web page come with no-break spaces, which nobody can see to correct.
        given = tomllib.loads(text.replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        raise EkglogError(f"{path} is not valid TOML: {error}; correct it or remove it") from None
    return Settings(**{key: _checked(path, key, value) for key, value in given.items()})


def _checked(path: str, key: str, value: Any) -> Any:
    known = {setting.name: setting for setting in fields(Settings)}
    if key not in known:
        import difflib

        close = difflib.get_close_matches(key.lower(), known, 1)
        remedy = f"did you mean {close[0]!r}?" if close else f"the settings are {', '.join(known)}"
        inside = f" (holding {', '.join(map(repr, value))})" if isinstance(value, dict) and value else ""
        raise EkglogError(f"{path}: unknown setting {key!r}{inside}; {remedy}")
    wanted, within = type(known[key].default), known[key].metadata["within"]
    if wanted is float and type(value) is int and abs(value) < 2**53:
        value = float(value)
    if wanted is tuple and type(value) is list and all(isinstance(name, str) for name in value):
        value = tuple(value)
    if type(value) is not wanted or (within and not within[0] <= value <= within[1]):
        limits = f" from {within[0]:g} to {within[1]:g}" if within else ""
        quotes = ", without quotes" if isinstance(value, str) and wanted is not tuple else ""
        raise EkglogError(f"{path}: {key} must be {_WANTED[wanted]}{limits}{quotes}, not {value!r:.60}")
    return value
