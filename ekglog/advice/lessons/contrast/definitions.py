"""Reads what the project itself defines: the commands behind a script's name, and the packages that it declares."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from glob import glob

from ekglog.core.files import file_size, read_text

_MOST_BYTES = 1_000_000
_DECLARING_FILES = ("pyproject.toml", "setup.cfg", "Pipfile", "requirements*.txt", "requirements/*.txt", "package.json")


def script_body(runner: str, name: str, folder: str) -> list[str] | None:
    """Return the command lines that `runner` runs for the script `name`, or None if the folder does not say."""
    read, files = _READERS.get(runner, (None, ()))
    for file in files:
        if read and (text := project_file(folder, file)):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                if (lines := read(text, name)) is not None:
                    return lines
    return None


def declares_package(name: str, folder: str) -> bool:
    """Tell whether one of the folder's lists of dependencies has this package."""
    spelling = "[-_.]".join(map(re.escape, re.split(r"[-_.]", name)))
    entry = rf"""(?im)(?:^[ \t]*|[\[,{{]\s*["']|^[ \t]*["']){spelling}(?:\[[\w, -]*\])?[ \t]*(?:[<>=!~;#"']|\r?$)"""
    files = (file for pattern in _DECLARING_FILES for file in glob(pattern, root_dir=folder))
    return any(re.search(entry, project_file(folder, file)) for file in files)


def project_file(folder: str, name: str) -> str:
    """Return the text of a plain file of modest size, and otherwise an empty text."""
    path = os.path.join(folder, name)
    with suppress(OSError, ValueError):
        if folder and os.path.isfile(path) and file_size(path) <= _MOST_BYTES:
            return read_text(path)
    return ""


def _from_package(text: str, name: str) -> list[str] | None:
    scripts = json.loads(text)["scripts"]
    return [scripts[each] for each in (f"pre{name}", name, f"post{name}") if each in scripts] or None


def _from_recipes(text: str, name: str) -> list[str] | None:
    """Read a Makefile or a justfile. A prerequisite that has a rule of its own counts as a call of it."""
    rules: dict[str, list[str]] = {}
    text = re.sub(r"\\\r?\n", " ", text.replace("\r\n", "\n"))
    for targets, needed, recipe in re.findall(r"(?m)^([\w@][^:=\n]*)::?(?!=)(.*)\n?((?:[ \t].*\n?|#.*\n|\n)*)", text):
        needed, _, inline = needed.partition("#")[0].partition(";")
        for target in targets.lstrip("@").split():
            rules.setdefault(target, []).extend(f"make {each}" for each in needed.split())
            rules[target] += [line.strip().lstrip("@-+") for line in (inline, *recipe.splitlines())]
    lines = rules.get(name or next(iter(rules), ""))
    is_a_file = {f"make {word}" for word in re.findall(r"\S*[./]\S*", text) if word not in rules}
    return None if lines is None else [line for line in lines if line not in is_a_file]


def _from_mise(text: str, name: str) -> list[str] | None:
    task = tomllib.loads(text)["tasks"][name]
    task = task if isinstance(task, dict) else {"run": task}
    run = task.get("run", [])
    return [*(f"mise run {each}" for each in task.get("depends", [])), *([run] if isinstance(run, str) else run)]


_READERS: dict[str, tuple[Callable[[str, str], list[str] | None], tuple[str, ...]]] = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), (_from_package, ("package.json",))),
    "make": (_from_recipes, ("GNUmakefile", "makefile", "Makefile", "justfile", "Justfile")),
    "just": (_from_recipes, ("justfile", "Justfile", ".justfile")),
    "mise": (_from_mise, ("mise.toml", ".mise.toml")),
}
