"""Reads a command strictly, and judges its single words: names, paths, variables and launchers."""

import re
import shlex
from typing import NamedTuple

from ekglog.parse.calls.programs import program_name
from ekglog.parse.calls.shell import Words


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


MOST_CHARS = 4000
# Substitutions, redirections, groups and background jobs match neither of these, so they make a command unreadable.
_VARIABLE = r"\$(?:\w+|\{\w+\})"
_WORD = rf"""(?:'[^']*'|"(?:[^"\\$`]|\\.|{_VARIABLE}|\$(?=["|]))*+"|\\.|{_VARIABLE}|[^\s'"\\$`;&|<>(){{}}\#])++"""
_TOKEN = re.compile(rf"[ \t]*(?:(?P<joiner>&&|[;\n]|\|(?![|&]))|2>&1(?!\S)|(?P<word>{_WORD}))")
_ALARMING = (
    r"reset|clean|clear|drop|deploy|prod(?!uc[et])|production|publish|migrat|force|release|delet|remov|destroy|purge"
    r"|prune|wipe|nuke|(?<!s)kill|teardown|uninstall|unsafe|insecure|bypass|skip|ignore|disable|overwrit|truncat|rollback"
    r"|revert|restore|upload|push|secret|credential|staging|remote|global|snapshot|baseline|golden|danger|admin|sudo"
)
_ALARMING_WORDS = names("rm down stop no live root fresh ship apply system key keys hosts trust recreate permissions")
_SWITCHES = names(
    """TZ CI LANG LC_ALL LC_CTYPE TERM NO_COLOR FORCE_COLOR COLUMNS PYTHONUNBUFFERED PYTHONUTF8 PYTHONIOENCODING
    PYTHONDONTWRITEBYTECODE PYTHONHASHSEED CGO_ENABLED GOOS GOARCH GOTOOLCHAIN GOWORK GO111MODULE GOEXPERIMENT
    GOMAXPROCS RUST_BACKTRACE RUST_LOG PORT MPLBACKEND QT_QPA_PLATFORM DOCKER_BUILDKIT NODE_ENV RAILS_ENV MIX_ENV"""
)
_FOLDERS = names(
    """PYTHONPATH MYPYPATH NODE_PATH GOCACHE GOMODCACHE GOPATH GOTMPDIR GOLANGCI_LINT_CACHE TMPDIR XDG_CACHE_HOME
    UV_CACHE_DIR PIP_CACHE_DIR RUFF_CACHE_DIR npm_config_cache NPM_CONFIG_CACHE CARGO_TARGET_DIR JAVA_HOME
    VIRTUAL_ENV GRADLE_USER_HOME"""
)
_TOOL_FOLDER = r"\$\{?PATH\}?|(?:\$\{?(?:HOME|PWD)\}?|~|\.|/usr|/opt)?[\w./@-]*(?:bin|shims)"
_SETTINGS = {
    "NODE_OPTIONS": r"--max[-_]old[-_]space[-_]size=\d+|--experimental-vm-modules",
    "PATH": rf"(?!.*(?:/tmp|\.\.))(?=.*\$\{{?PATH)(?:{_TOOL_FOLDER})(?::(?:{_TOOL_FOLDER}))*",
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER"), "(?:cat)?"),
}
_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch) run(?: --(?:frozen|locked|no-sync|all-extras|(?:extra|group) \w+))*"
    r"|(?:pnpm|yarn|npm|bundle|mise) exec(?: --)?|mise x --|npx(?: --no-install)?|bunx|uvx|python -m"
    r"|g?timeout \d+[smh]?|time|nice|env) (?=[^-])"
)


class Part(NamedTuple):
    """One command of a line: its leading `variables`, its other `words`, all of them `typed`, and the next operator."""

    variables: Words
    words: Words
    typed: Words
    joiner: str


def read_parts(command: str) -> list[Part] | None:
    """Return the commands of a line that holds only words, `&&`, `;` and pipes. For any other line, return None."""
    command = command.strip()
    if len(command) > MOST_CHARS:
        return None
    parts: list[Part] = []
    typed: list[str] = []
    position = 0
    command += ";"
    while position < len(command):
        token = _TOKEN.match(command, position)
        if not token or (token["joiner"] and not typed):
            return None
        position = token.end()
        if token["word"]:
            typed.append(token["word"])
        elif token["joiner"]:
            words = tuple("".join(shlex.split(word)) for word in typed)
            size = next((index for index, word in enumerate(typed) if not re.match(r"\w+=", word)), len(typed))
            parts.append(Part(words[:size], words[size:], tuple(typed), token["joiner"]))
            typed = []
    return None if typed else parts


def name_words(name: str) -> list[str]:
    """Return the words of a name such as `lint:fix` or `dryRun`, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_alarming(name: str) -> bool:
    return bool(re.search(_ALARMING, name.lower())) or not _ALARMING_WORDS.isdisjoint(name_words(name))


def is_project_path(word: str) -> bool:
    """Tell whether a word is a plain name, or a path that stays inside the project and out of `.git`."""
    return bool(re.fullmatch(r"[\w.@*][\w./@*+\[\]-]*", word)) and {"..", ".git"}.isdisjoint(word.split("/"))


def is_harmless_variable(assignment: str) -> bool:
    name, equals, value = assignment.partition("=")
    if name in _SWITCHES:
        return bool(re.fullmatch(r"[\w./+-]+", value)) and not is_alarming(value)
    pattern = r"[\w./:${}~@-]+" if name in _FOLDERS else _SETTINGS.get(name)
    return bool(equals and pattern and re.fullmatch(pattern, value))


def without_launchers(words: Words) -> Words:
    """Return the command behind `uv run`, `timeout 60` or `.venv/bin/`. Any other path is another program."""
    while words:
        folder = words[0].rpartition("/")[0]
        if re.fullmatch(
            r"|(?:(?:\./|\w[\w-]*/)*(?:\.?v?env[\w-]*/(?:bin|Scripts)|node_modules/\.bin|vendor/bin))"
            r"|(?:/usr|/usr/local|/opt/homebrew|~/go|~/\.local|~/\.cargo)?/bin",
            folder,
        ) and not re.fullmatch(r"/[^/]*", words[0]):
            name = words[0].rpartition("/")[2]
            words = (program_name(name), *words[1:])
        found = _LAUNCHER.match(" ".join(word.replace(" ", "_") for word in words[:12]))
        if not found:
            break
        words = words[found[0].count(" ") :]
    return words
