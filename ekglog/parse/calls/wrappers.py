"""Finds the command that another one runs, as in `sudo rm x`, `find -exec rm {} +` or `sh -c 'rm x'`."""

import re

from ekglog.parse.calls.programs import SHELLS

# Each wrapper comes with those of its options that take the next word as their value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C -P --unset --chdir",
    "xargs": "-I -J -L -n -P -s -d -E -a --max-args --max-procs --delimiter --arg-file",
    "timeout": "-k -s --kill-after --signal",
    "gtimeout": "-k -s --kill-after --signal",
    "nice": "-n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "exec": "-a",
    "nohup": "",
    "setsid": "",
    "command": "",
    "builtin": "",
}


def is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].removesuffix("+").isidentifier()


def wrapper_length(words: tuple[str, ...]) -> int:
    """Return how many words belong to the wrapper that the command starts with, which is 0 if it runs nothing."""
    name = words[0].rpartition("/")[2]
    if name not in _WRAPPERS or (name == "command" and words[1:2] in (("-v",), ("-V",))):
        return 0
    index = 1
    while index < len(words) and words[index].startswith("-"):
        index += 2 if words[index] in _WRAPPERS[name].split() else 1
    index += name.endswith("timeout")
    return index if index < len(words) else 0


def script_index(words: tuple[str, ...]) -> int:
    """Return the position of the script in a command such as `bash -lc SCRIPT`, or 0 if it has none."""
    if words[0].rpartition("/")[2] in SHELLS:
        has_script = False
        for index, word in enumerate(words[1:], 1):
            if word.startswith(("-", "+")):
                has_script |= bool(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word))
            elif not re.fullmatch(r"[-+][a-z]*[oO]", words[index - 1]):
                return index if has_script else 0
    return 0


def found_commands(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return the commands that `find` runs on what it finds."""
    commands, start = [], 0
    for index, word in enumerate((*words, ";") if words[0].rpartition("/")[2] == "find" else ()):
        if not start and word in ("-exec", "-execdir", "-ok", "-okdir"):
            start = index + 1
        elif start and (word == ";" or (word == "+" and words[index - 1] == "{}")):
            commands.append(words[start:index])
            start = 0
    return commands
