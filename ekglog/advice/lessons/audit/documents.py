"""Gathers the documents that may have taught a mistake. Nothing outside the checkout is ever read."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator
from stat import S_ISREG
from typing import NamedTuple

from ekglog.advice.lessons.ranking import Ranked
from ekglog.clients.instructions import instruction_files, instruction_folders
from ekglog.core.decoding import decode_text
from ekglog.core.markdown import blocks
from ekglog.core.tracked import run_git
from ekglog.parse.calls.paths import is_inside, with_parents

MOST_FILE_BYTES = 1_000_000
# The hook's limits: for one file, for all of them, and for the paths that it tries.
_QUICK_FILE_BYTES = 200_000
_QUICK_BYTES = 600_000
_QUICK_PATHS = 400
_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst")
# Some clients keep commands and subagents in TOML.
_INSTRUCTIONS = (*_PROSE, ".toml")
_OTHERS_FOLDERS = frozenset(("node_modules", "vendor", "third_party", "venv", "site-packages", "worktrees"))
# These tell of the past, so an outdated name in them is right.
_HISTORY = r"(?i)(?:^|/)(?:change-?log|changes|history|news|release[-_]?notes)[./]"
_IMPORT = r"(?<![^\s(])@((?:[^\s`()\\]|\\ )*[^\s`()\\.,;:])"
_CODE_SPAN = r"`[^`\n]*`"


class Document(NamedTuple):
    # The path is relative to the checkout, with links resolved.
    path: str
    text: str
    # The lessons whose sessions read it shortly before they failed, or None for instructions, which bear on all.
    only_for: frozenset[str] | None = None


def is_prose(path: str) -> bool:
    """Tell whether a document is written for readers, and is not a workflow or the like that a machine runs."""
    return not path.lower().endswith((".yml", ".yaml", ".json", ".sh"))


def path_in_checkout(name: str, checkout: str) -> str | None:
    """Return the path with links resolved, or None if it leads out of the checkout or into git's own folder."""
    top = os.path.join(os.path.realpath(checkout), "")
    real = os.path.realpath(os.path.join(top, name))
    path = real.removeprefix(top).replace(os.sep, "/")
    return path if real.startswith(top) and ".git" not in path.lower().split("/") else None


def repository_files(checkout: str) -> list[str]:
    """Return the files that every clone has: those that git tracks, or all while it tracks none."""
    return _git_files(checkout, "--cached") or _git_files(checkout, "-o", "--exclude-standard") or _walk(checkout, "")


def all_documents(lessons: list[Ranked], checkout: str) -> list[Document]:
    """Return every instruction file with its imports, and then the tracked documents that were read before failures."""
    shared = repository_files(checkout)
    files = dict.fromkeys((*shared, *_git_files(checkout, "--others", "--exclude-standard")))
    names, folders = instruction_files(), instruction_folders()
    # A client reads its own folders even if git ignores them.
    in_folders = (path for folder in folders for path in _walk(checkout, folder) if path.endswith(_INSTRUCTIONS))
    endings, parts = tuple(f"/{name}" for name in names), [f"/{folder}/" for folder in folders]
    nested = (
        path
        for path in files
        if (path.endswith(endings) or (path.endswith(_INSTRUCTIONS) and any(part in path for part in parts)))
        and _OTHERS_FOLDERS.isdisjoint(path.split("/"))
    )
    found = {each.path: each for each in _with_imports([*names, *in_folders, *nested], checkout, MOST_FILE_BYTES)}
    readers: dict[str, set[str]] = {}
    for lesson in lessons:
        for occurrence in lesson.row["occurrences"]:
            for name in occurrence["read_before"]:
                readers.setdefault(name, set()).add(lesson.id)
    for name in sorted(readers.keys() & shared):
        if not re.search(_HISTORY, name) and (document := _read(name, checkout)):
            found.setdefault(document.path, document._replace(only_for=frozenset(readers[name])))
    return list(found.values())


def quick_documents(lessons: list[Ranked], checkout: str) -> list[Document]:
    """Return the instruction files at the top, above the lessons' paths and right inside the clients' folders."""
    names = instruction_files()
    paths = [each.row["subject"]["name"] for each in lessons if each.row["subject"]["problem"] == "missing"]
    above = dict.fromkeys(folder for path in paths if is_inside(path) for folder in with_parents(path)[1:])
    nested = [f"{folder}/{name}" for folder in above for name in names if name.endswith(".md") and "/" not in name]
    listed = [path for folder in instruction_folders() for path in _listed(checkout, folder)]
    documents, room = [], _QUICK_BYTES
    for document in _with_imports(
        [*names, *listed[:_QUICK_PATHS], *nested[:_QUICK_PATHS]], checkout, _QUICK_FILE_BYTES
    ):
        documents.append(document)
        room -= len(document.text)
        if room < 0 or len(documents) >= _QUICK_PATHS:
            break
    return documents


def _with_imports(names: Iterable[str], checkout: str, most_bytes: int) -> Iterator[Document]:
    """Yield each file once, however many names it has, followed by the files that it imports with `@path`."""
    pending, tried, seen = deque(names), set(), set()
    while pending:
        if (name := pending.popleft()) in tried:
            continue
        tried.add(name)
        if (document := _read(name, checkout, most_bytes)) and document.path not in seen:
            seen.add(document.path)
            yield document
            pending.extendleft(reversed(_imports(document)))


def _imports(document: Document) -> list[str]:
    if not re.search(_IMPORT, document.text):
        return []
    text = "\n".join(block.content for block in blocks(document.text) if block.kind == "inline")
    names = (name.replace("\\ ", " ") for name in re.findall(_IMPORT, re.sub(_CODE_SPAN, "", text))[:100])
    # An imported source file or manifest is there to be looked at, and instructs nobody.
    prose = (name for name in names if name.lower().endswith(_PROSE) or not posixpath.splitext(name)[1])
    return [posixpath.normpath(posixpath.join(posixpath.dirname(document.path), name)) for name in prose]


def _read(name: str, checkout: str, most_bytes: int = MOST_FILE_BYTES) -> Document | None:
    try:
        stat = os.stat(os.path.join(checkout, name))
        if not S_ISREG(stat.st_mode) or stat.st_size > most_bytes or not (path := path_in_checkout(name, checkout)):
            return None
        with open(os.path.join(checkout, path), "rb") as file:
            return Document(path, decode_text(file.read(most_bytes)))
    except (OSError, ValueError):
        return None


def _listed(checkout: str, folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(os.path.join(checkout, folder)))
    except OSError:
        return []
    return [f"{folder}/{name}" if name.endswith(_INSTRUCTIONS) else f"{folder}/{name}/SKILL.md" for name in names]


def _git_files(checkout: str, *options: str) -> list[str]:
    return list(filter(None, (run_git(checkout, "ls-files", "-z", *options) or "").split("\0")))


def _walk(checkout: str, start: str) -> list[str]:
    """List the files below a folder, without other people's code, other checkouts and hidden folders of no client."""
    if start and not path_in_checkout(start, checkout):
        return []
    known = {".github", *(folder.partition("/")[0] for folder in instruction_folders())}
    found: list[str] = []
    for folder, folders, files in os.walk(os.path.join(checkout, start)):
        folders[:] = sorted(
            name
            for name in folders
            if name not in _OTHERS_FOLDERS
            and (name[0] != "." or name in known)
            and not os.path.exists(os.path.join(folder, name, ".git"))
        )
        place = os.path.relpath(folder, checkout).replace(os.sep, "/")
        found += (posixpath.normpath(f"{place}/{name}") for name in sorted(files))
    return found
