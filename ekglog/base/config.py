"""Reads the optional settings in `ekglog.toml`."""

from typing import Annotated, Any, NamedTuple

from ekglog.base.errors import EkglogError, UnusableFile
from ekglog.base.files import read_text
from ekglog.base.times import DAY, HOUR


class Setting(NamedTuple):
    """What the manual and the checks need to know of a setting."""

    meaning: str
    # The lowest and the highest value of a number.
    within: tuple[float, float] | None = None
    # It shapes the stored state, so changing it starts a rebuild.
    folds: bool = False


class Settings(NamedTuple):
    """The values of the settings. It is no dataclass, because importing those would slow the hook by a tenth."""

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
    record_prompts: Annotated[bool, Setting("Let the hook record the start of each prompt.")] = True
    record_excerpts: Annotated[
        bool, Setting("Let the hook record excerpts of passing calls and the text of edits, which may be source code.")
    ] = True
    code_tools: Annotated[tuple[str, ...], Setting("More tools or programs that count as running code.")] = ()
    file_tools: Annotated[tuple[str, ...], Setting("More tools or programs that count as file work.")] = ()
    research_tools: Annotated[tuple[str, ...], Setting("More tools or programs that count as research.")] = ()
    pattern_boost: Annotated[
        float,
        Setting("The most by which supporting patterns may raise a strategy's confidence, as a share.", within=(0, 1)),
    ] = 0.3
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
    if key not in SETTINGS:
        import difflib

        close = difflib.get_close_matches(key.lower(), SETTINGS, 1)
        remedy = f"did you mean {close[0]!r}?" if close else f"the settings are {', '.join(SETTINGS)}"
        inside = f" (holding {', '.join(map(repr, value))})" if isinstance(value, dict) and value else ""
        raise EkglogError(f"{path}: unknown setting {key!r}{inside}; {remedy}")
    wanted, within = type(Settings._field_defaults[key]), SETTINGS[key].within
    if wanted is float and type(value) is int and abs(value) < 2**53:
        value = float(value)
    if wanted is tuple and type(value) is list and all(isinstance(name, str) for name in value):
        value = tuple(value)
    if type(value) is not wanted or (within and not within[0] <= value <= within[1]):
        limits = f" from {within[0]:g} to {within[1]:g}" if within else ""
        quotes = ", without quotes" if isinstance(value, str) and wanted is not tuple else ""
        raise EkglogError(f"{path}: {key} must be {_WANTED[wanted]}{limits}{quotes}, not {value!r:.60}")
    return value
