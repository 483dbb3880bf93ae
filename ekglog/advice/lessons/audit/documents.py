"""Gathers the documents that may have taught a mistake. Nothing outside the checkout is ever read."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from stat import S_ISREG

from ekglog.advice.lessons.audit.layout import Line, parse_lines
from ekglog.advice.lessons.ranking import Ranked
from ekglog.clients.instructions import instruction_files, instruction_folders
from ekglog.core.files import read_text
from ekglog.core.markdown import blocks
from ekglog.core.tracked import run_git
from ekglog.parse.calls.paths import is_inside, with_parents

_MOST_FILE_BYTES = 1_000_000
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


@dataclass
class Document:
    # The path is relative to the checkout, with links resolved.
    path: str
    text: str
    # The lessons whose sessions read it shortly before they failed, or None for instructions, which bear on all.
    only_for: set[str] | None = None

    @cached_property
    def lines(self) -> list[Line]:
        is_for_machines = self.path.lower().endswith((".yml", ".yaml", ".json", ".sh"))
        return parse_lines(self.text, is_markdown=not is_for_machines)


def path_in_checkout(name: str, checkout: str) -> str | None:
    """Return the path with links resolved, or None if it leads out of the checkout or into git's own folder."""
    top = os.path.join(os.path.realpath(checkout), "")
    real = os.path.realpath(os.path.join(top, name))
    path = real.removeprefix(top).replace(os.sep, "/")
    return path if real.startswith(top) and ".git" not in path.lower().split("/") else None


def repository_files(checkout: str) -> list[str]:
    """Return the files that every clone has: those that git tracks, or all while it tracks none."""
    return (
        _git_files(checkout, "--cached") or _git_files(checkout, "-o", "--exclude-standard") or [*_walk(checkout, "")]
    )


def all_documents(lessons: list[Ranked], checkout: str) -> list[Document]:
    """Return every instruction file with its imports, and then the tracked documents that were read before failures."""
    shared = dict.fromkeys(repository_files(checkout))
    files = dict.fromkeys((*shared, *_git_files(checkout, "--others", "--exclude-standard")))
    endings, parts = tuple(f"/{name}" for name in instruction_files()), [f"/{each}/" for each in instruction_folders()]
    nested = (
        path
        for path in files
        if (path.endswith(endings) or (path.endswith(_INSTRUCTIONS) and any(part in path for part in parts)))
        and _OTHERS_FOLDERS.isdisjoint(path.split("/"))
    )
    found = {each.path: each for each in _instructions(checkout, nested, _MOST_FILE_BYTES)}
    for lesson in lessons:
        read = {name for occurrence in lesson.row.occurrences for name in occurrence.read_before}
        for name in sorted(read & shared.keys()):
            if not re.search(_HISTORY, name) and (document := _read(name, checkout, _MOST_FILE_BYTES)):
                document.only_for = set()
                if (readers := found.setdefault(document.path, document).only_for) is not None:
                    readers.add(lesson.id)
    return list(found.values())


def quick_documents(lessons: list[Ranked], checkout: str) -> list[Document]:
    """Return the instruction files at the top, in the clients' folders and above the lessons' paths, within limits."""
    paths = [each.cause.name for each in lessons if each.problem == "missing"]
    above = dict.fromkeys(folder for path in paths if is_inside(path) for folder in with_parents(path)[1:])
    names = [name for name in instruction_files() if name.endswith(".md") and "/" not in name]
    nested = [f"{folder}/{name}" for folder in above for name in names][:_QUICK_PATHS]
    documents, room = [], _QUICK_BYTES
    for document in islice(_instructions(checkout, nested, _QUICK_FILE_BYTES, _QUICK_PATHS), _QUICK_PATHS):
        documents.append(document)
        if (room := room - len(document.text)) < 0:
            break
    return documents


def _instructions(
    checkout: str, nested: Iterable[str], most_bytes: int, most_listed: int | None = None
) -> Iterator[Document]:
    """Yield each file once, however many names it has, followed by the files that it imports with `@path`."""
    # A client reads its own folders even if git ignores them.
    listed = (path for folder in instruction_folders() for path in islice(_walk(checkout, folder), most_listed))
    pending = deque([*instruction_files(), *(path for path in listed if path.endswith(_INSTRUCTIONS)), *nested])
    tried, seen = set(), set()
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


def _read(name: str, checkout: str, most_bytes: int) -> Document | None:
    try:
        stat = os.stat(os.path.join(checkout, name))
        if not S_ISREG(stat.st_mode) or stat.st_size > most_bytes or not (path := path_in_checkout(name, checkout)):
            return None
        return Document(path, read_text(os.path.join(checkout, path)))
    except (OSError, ValueError):
        return None


def _git_files(checkout: str, *options: str) -> list[str]:
    return list(filter(None, (run_git(checkout, "ls-files", "-z", *options) or "").split("\0")))


def _walk(checkout: str, start: str) -> Iterator[str]:
    """List the files below a folder, without other people's code, other checkouts and hidden folders of no client."""
    if start and not path_in_checkout(start, checkout):
        return
    known = {".github", *(folder.partition("/")[0] for folder in instruction_folders())}
    for folder, folders, files in os.walk(os.path.join(checkout, start)):
        folders[:] = sorted(
            name
            for name in folders
            if name not in _OTHERS_FOLDERS
            and (name[0] != "." or name in known)
            and not os.path.exists(os.path.join(folder, name, ".git"))
        )
        place = os.path.relpath(folder, checkout).replace(os.sep, "/")
        yield from (posixpath.normpath(f"{place}/{name}") for name in sorted(files))
