"""Lists the files of a workspace that git tracks, and that may therefore have come from someone else.

The answer is kept until git's index changes, so that a passing hook runs no process.
"""

import os
import re
from contextlib import suppress

from msgspec import Struct

from ekglog.core.documents import RECORDS, read_record, user_record, write_record
from ekglog.core.files import is_within, stamp
from ekglog.core.layout import LOG_NAME, Layout, checkout_root, git_folder
from ekglog.core.system import is_mine, output_of

CACHE = "tracked.json"
_LINK = "120000"
_OWN_FILE = rf"(?is)memory/\.?(?:{re.escape(LOG_NAME)}.*|ekg-snapshot\.json|ekg(?:-forgotten)?(?:/.*)?)"
_NOTE = r"(?i)memory\.md|memory/\d{4}-\d\d-\d\d\.md"


class _Answers(Struct):
    """Holds the tracked files of each workspace in a checkout, as of one stamp of git's index."""

    index: tuple[int, ...] = ()
    answers: dict[str, dict[str, str]] = {}


def tracked_files(layout: Layout) -> dict[str, str]:
    """Return the tracked files that ekglog would use, relative to the root, each with "" or the target of its link.

    Notes are meant to be committed, so they count only as links.
    """
    root = os.path.realpath(layout.root)
    checkout = checkout_root(root)
    found = _cached(checkout, root, root) if checkout else {}
    memory = os.path.join(root, "memory")
    # A submodule, or any other clone, has an index of its own.
    if os.path.exists(os.path.join(memory, ".git")) and not os.path.islink(memory):
        found = found | _cached(memory, memory, root)
    return found


def run_git(folder: str, *arguments: str) -> str | None:
    """Return what git prints, or None if it fails. It runs no program that the repository's settings name."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name
    } | {"GIT_ALLOW_PROTOCOL": ""}
    command = ["git", "-C", os.path.abspath(folder), "-c", "core.fsmonitor=", *arguments]
    # Starting in `/` keeps a relative entry of PATH from finding a `git` in the project.
    return output_of(command, env=environment, cwd="/")


def _cached(checkout: str, folder: str, root: str) -> dict[str, str]:
    private = git_folder(checkout)
    index = os.path.join(private, "index")
    if not (known := stamp(index)):
        return {}
    path = os.path.join(private, RECORDS, CACHE) if is_mine(private) else user_record(private, CACHE)
    if (record := read_record(path, _Answers)).index != known:
        record = _Answers(known)
    if (place := ascii(os.path.relpath(root, checkout))) not in record.answers:
        record.answers[place] = _listed(folder, root, index)
        with suppress(OSError):
            write_record(path, record)
    return record.answers[place]


def _listed(folder: str, root: str, index: str) -> dict[str, str]:
    wanted = (":(icase)memory", ":(icase)memory.md") if folder == root else (".",)
    listing = run_git(folder, "ls-files", "--stage", "-z", "--", *wanted)
    if listing is None:
        return _named_in(index, "memory/" if folder == root else "")
    found = {}
    for entry in filter(None, listing.split("\0")):
        mode, name = entry.partition(" ")[0], entry.partition("\t")[2]
        path = os.path.join(folder, name)
        name = os.path.relpath(path, root)
        if mode != _LINK:
            if re.fullmatch(_OWN_FILE, name):
                found[_printable(name)] = ""
        elif name.lower() == "memory" or re.fullmatch(_OWN_FILE, name) or _is_stray_note(name, root):
            found[_printable(name)] = _printable(os.readlink(path)) if os.path.islink(path) else ""
    return found


def _is_stray_note(name: str, root: str) -> bool:
    """Tell whether a link stands for a note, and leads anywhere but to a Markdown file of the workspace."""
    target = os.path.realpath(os.path.join(root, name))
    return bool(re.fullmatch(_NOTE, name)) and not (is_within(target, root) and target.endswith(".md"))


def _named_in(index: str, prefix: str) -> dict[str, str]:
    """Search the index's bytes, for when git is missing or refuses a repository that belongs to another user."""
    with open(index, "rb") as file:
        content = file.read().decode("latin-1")
    # An entry has its mode, 34 bytes of other fields, and its name.
    link = rf"\0\0\xa0\0.{{34}}(?:[^\0]*/)?(memory|memory\.md|{prefix}[\d-]{{10}}\.md)\0"
    own = rf"({prefix}\.?(?:ekg-events\.jsonl[^\0]*|ekg-snapshot\.json|ekg(?:-forgotten)?(?:/[^\0]*)?))\0"
    return {name: "" for pattern in (link, own) for name in re.findall(pattern, content, re.I | re.S)}


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)
