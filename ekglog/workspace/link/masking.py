"""Takes this machine's paths and its user's name out of an event that is about to travel."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, cast

import orjson

from ekglog.core.events import RELAYED_CHECKOUT, RELAYED_USER, Event
from ekglog.core.text import digest
from ekglog.parse.calls.paths import spellings_of

# A path does not start in the middle of a word or of a URL, but may follow `file://`, `-I` or a colour code.
_START = r"(?:(?<![\w./~-])|(?<=file://)|(?<=\s-[A-Za-z])|(?<=\dm)|(?<=\\[nt]))"
_END = r"(?![\w-]|\.\w)"
_SLASH = r"(?:\\{1,2}|/)"
_ANY_HOME = (
    rf"(?:(?:[A-Za-z]:|/mnt/[a-z]|/[a-z]|/var|/System/Volumes/Data)?{_SLASH}(?:home|Users){_SLASH}"
    rf"(?:[\w.-]+(?: [\w.-]+)?(?=\\)|[\w.@-]*\w)|/root(?=/))"
)
# These accounts name no person, and are words that commands and errors need.
_ROLE_TEXT = """
admin agent app bot build builder ci circleci claude code coder codespace codex debian default deploy dev developer
docker ec2-user git github gitlab-runner go guest home jenkins node nobody openclaw pi postgres python root runner
sandbox test tester tmp ubuntu user vagrant vscode work worker workspace www-data
"""
_ROLES = frozenset(_ROLE_TEXT.split())
_SHORTEST_NAME = 3
_FIXED = ("time", "kind", "status")
_NAMES = ("id", "task_id", "session", "batch")
# A piece of a text is held as it was written, and as it travels.
Piece = tuple[str, str]


class Mask:
    """Writes the checkout as `RELAYED_CHECKOUT`, a home folder as `~`, and the user's name as `RELAYED_USER`."""

    def __init__(self, checkout: str, roots: tuple[str, ...], home: str) -> None:
        own = spellings_of(checkout) if checkout else []
        workspace = [folder for root in roots for folder in spellings_of(root)]
        # A workspace that is not the event's checkout lies outside it on the other side too.
        is_checkout = not checkout or not set(own).isdisjoint(workspace)
        places = dict.fromkeys(spellings_of(home)[:1], "~")
        places |= dict.fromkeys(workspace, RELAYED_CHECKOUT if is_checkout else posixpath.dirname(RELAYED_CHECKOUT))
        places |= dict.fromkeys(own, RELAYED_CHECKOUT)
        folders = sorted(places, key=len, reverse=True)
        self._stand_ins = [*(places[folder] for folder in folders), "~"]
        choices = "|".join(f"({pattern})" for pattern in (*map(_folder_pattern, folders), _ANY_HOME))
        self._paths = re.compile(rf"(?=[/\\]|[A-Za-z]:){_START}(?:{choices}){_END}(?P<rest>(?:\\{{1,2}}[\w.@-]+)*)")
        homes = (re.match(_ANY_HOME, folder) for folder in folders)
        names = {re.split(r"[\\/]", each.rstrip("\\/"))[-1].lower() for each in (home, *(at[0] for at in homes if at))}
        self._users = sorted(name for name in names - _ROLES if len(name) >= _SHORTEST_NAME)
        users = "|".join(map(re.escape, reversed(self._users)))
        self._user = re.compile(rf"(?i)(?:(?<![^\W_])|(?<=%2F)|(?<=\dm)|(?<=\\[nt]))(?:{users})(?![^\W_])")
        self._hints = ["home", "users", "/root/", *(folder.rpartition("/")[2].lower() for folder in folders)]

    def may_change(self, fields: Mapping[str, Any]) -> bool:
        spelled = orjson.dumps(fields).decode().lower()
        return any(map(spelled.__contains__, self._hints)) or any(map(spelled.__contains__, self._users))

    def event(self, event: Event) -> Event:
        if not self.may_change(event):
            return event
        masked: dict[str, Any] = {}
        for key, value in event.items():
            masked[key] = value if key in _FIXED else self._value(value)
            if key in _NAMES and masked[key] != value:
                # Names that differ must stay different.
                masked[key] += f" ~{digest(str(value))[:8]}"
        return cast(Event, masked)

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(key): self._value(item) for key, item in value.items()}
        return [self._value(item) for item in value] if isinstance(value, list) else value

    def text(self, text: str) -> str:
        if "/" in text or "\\" in text:
            text = self._paths.sub(self._stand_in, text)
        for name in self._users:
            if name in text.lower():
                return self._user.sub(RELAYED_USER, text)
        return text

    def pieces(self, text: str) -> list[Piece]:
        """Split the text into the parts that are masked, and the single characters between them."""
        masked = {at.start(): (at[0], RELAYED_USER) for at in self._user.finditer(text)} if self._users else {}
        for at in self._paths.finditer(text):
            # What follows the folder stays as it is, but for its backslashes.
            rest = self._stand_in(at).removeprefix(place := self._place(at))
            masked[at.start()] = text[at.start() : at.start("rest")], place
            if rest != at["rest"]:
                slashes = re.finditer(r"\\+", at["rest"])
                masked |= {at.start("rest") + slash.start(): (slash[0], "/") for slash in slashes}
        pieces, start = [], 0
        while start < len(text):
            pieces.append(masked.get(start, (text[start], text[start])))
            start += len(pieces[-1][0])
        return pieces

    def _place(self, found: re.Match[str]) -> str:
        return next(place for place, folder in zip(self._stand_ins, found.groups(), strict=False) if folder)

    def _stand_in(self, found: re.Match[str]) -> str:
        is_windows = "\\" in found[0][: found.start("rest") - found.start()]
        return self._place(found) + (re.sub(r"\\+", "/", found["rest"]) if is_windows else found["rest"])


def _folder_pattern(folder: str) -> str:
    if folder[1:2] != ":":
        return re.escape(folder)
    drive, *parts = map(re.escape, folder.split("/"))
    return f"(?i:(?:{drive}|(?:/mnt)?/{drive[0]}){_SLASH}{_SLASH.join(parts)})"


_cached = lru_cache(maxsize=64)(Mask)


def mask_of(event: Event, roots: Iterable[str], home: str) -> Mask:
    """Return the mask under which a local event travels. `roots` are the workspace's paths."""
    return _cached(event.get("checkout", ""), tuple(roots), home)
