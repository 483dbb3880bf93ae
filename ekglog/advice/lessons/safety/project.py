"""Holds a step against the checkout, for what its words alone cannot show: what a script does, and what is declared."""

import os
import re

from ekglog.advice.lessons.safety.definitions import declares_python_package, project_file, script_body
from ekglog.advice.lessons.safety.steps import SCRIPT_RUNNERS, only_checks, only_reads, prepares, script_names
from ekglog.advice.lessons.safety.words import Part, is_project_path, name_words, names, read_parts, without_launchers
from ekglog.parse.calls.shell import Words, all_commands

_MOST_NESTING = 5
# With no definition to read, only a name that is made of these words is taken at its word.
_PLAIN_WORDS = names(
    """build compile bundle generate gen codegen proto protos mocks types format fmt prettier lint fix tidy spotless
    apply all app sh py js mjs ts"""
)
_SHELL_PLUMBING = names("set true : exit test [ [[ printf echo cd pushd popd export dirname command type sleep")
_BUILDERS = names("tsup tsdown webpack rollup esbuild parcel babel swc protoc gcc g++ cc clang javac rustc vite next")
_BUILD_OUTPUT = r"(?:\./)?(?:[\w-]+/)*(?:dist|build|out|target|coverage|\.next|\.turbo|[\w.*-]+\.tsbuildinfo)/?\*?"
_DESTROYING = r"(?i)drop|truncate|delete|destroy|flush|wipe|purge|erase|reset|unlink|\brm|remove"


def is_vouched_for(command: str, checkout: str, failed: str = "") -> bool:
    """Tell whether each script that the command runs does no harm, and each package that it installs is declared.

    In place of a `failed` command, a check or a script that the agent meant to run anyway adds no harm.
    """
    meant = set(name_words(failed))

    def is_new(words: Words) -> bool:
        scripts = script_names(words) if words and failed else None
        return not scripts or not (only_checks(words) or meant.issuperset(name_words(" ".join(scripts))))

    commands = [without_launchers(part.words) for part in read_parts(command) or ()]
    return _are_vouched_for(list(filter(is_new, commands)), checkout, 0)


def _are_vouched_for(commands: list[Words], folder: str, depth: int) -> bool:
    for words in filter(None, map(without_launchers, commands)):
        if words[0] == "cd" and words[1:] and is_project_path(words[1]):
            folder = os.path.join(folder, words[1])
        elif words[:2] == ("pip", "install") or words[:3] == ("uv", "pip", "install"):
            if not all(declares_python_package(name, folder) for name in _packages(words)):
                return False
        elif (scripts := script_names(words)) is not None:
            if not all(_is_harmless_script(words, name, folder, depth) for name in scripts or [""]):
                return False
        elif depth and not _is_harmless_in_script(words):
            return False
    return True


def _packages(words: Words) -> list[str]:
    named = [word for word in words[words.index("install") + 1 :] if not word.startswith(("-", "."))]
    return [re.split(r"[\[@=<>~^]", word)[0] for word in named if not word.endswith(".txt")]


def _is_harmless_script(words: Words, name: str, folder: str, depth: int) -> bool:
    if depth == _MOST_NESTING:
        return False
    if words[0] in SCRIPT_RUNNERS:
        # An option may send the runner to another package, whose script of this name is not known here.
        body = None if any(word.startswith("-") for word in words) else script_body(words[0], name, folder)
    elif (text := project_file(folder, name)) and (name.endswith(".sh") or re.match(r"#!.*sh\b", text)):
        body = [text]
    elif re.search(_DESTROYING, text):
        return False
    else:
        body = None
    if body is None:
        return _PLAIN_WORDS.issuperset(name_words(os.path.basename(name)))
    parsed = [all_commands(line) for line in body if line.strip() and not re.fullmatch(r"#.*", line)]
    overwrites = any(re.search(r"(?<![>&\d])>\s*(?!/dev/|&|\s)", line) for line in body)
    return not overwrites and all(each is not None and _are_vouched_for(each, folder, depth + 1) for each in parsed)


def _is_harmless_in_script(words: Words) -> bool:
    if words[0] in ("rm", "rimraf"):
        return all(word.startswith("-") or re.fullmatch(_BUILD_OUTPUT, word) for word in words[1:])
    if words[0] in _SHELL_PLUMBING or words[0] in _BUILDERS or words[1:2] in (("build",), ("generate",)):
        return not re.search(_DESTROYING, " ".join(words)) or words[0] in ("echo", "printf")
    return only_reads(words) or only_checks(words) or prepares(Part((), words, words, ""))
