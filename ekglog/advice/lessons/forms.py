"""Puts a call into the forms in which the learner compares it: its commands, its paths and its short arguments."""

import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice, pairwise
from string import ascii_letters, digits
from typing import Any, NamedTuple

from ekglog.core.json_text import to_json
from ekglog.core.text import plain_line
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call, describe_step
from ekglog.parse.calls.paths import is_inside, project_path
from ekglog.parse.calls.shell import Step, Words
from ekglog.parse.calls.tools import PATH_KEYS
from ekglog.parse.calls.wrappers import is_assignment

_IN_WORDS = frozenset(f"{ascii_letters}{digits}_-")
_VERBS = ("run", "check", "test", "lint", "format", "build")
# These fail on a path that is not there.
_NEED_THEIR_PATHS = programs.READERS | programs.INTERPRETERS | {"cd", "ls", "wc", "stat", "source", ".", "grep", "rg"}
_TAKE_FILES = programs.READERS | programs.SEARCHERS | programs.FILE_CHANGERS | programs.SET_UP
# Before a subcommand, the word after one of these is its value.
_VALUE_OPTION = (
    r"-(?:pl|rf|[DFHPTZnpswx])|--(?:[\w-]*(?:dir|directory|file|projects?|profiles?|config|context|name|namespace)"
    r"|settings|threads|console|cluster|user|as|server|host|region|output|account|workspace|python|color|work-tree)"
)
_TAKES_NO_VALUE = r"(?!-).*|-[diTtqAv]+|.*=.*|--(?:rm|detach|interactive|tty|no-[\w-]+|init|build)"
_REMOTE = re.compile(r"(?:ssh|(?:docker|podman|nerdctl|kubectl|oc)(?:[ -]compose| container)? (?:exec|run))\b")
_OPERAND = re.compile(r"(?!-)[^\s*?|<>{}]{1,300}")


class Form(NamedTuple):
    """One command of a line, with what the steps before it have set up."""

    # The folder that a `cd` went to, which is `.` for the project's top and empty if there was none.
    folder: str
    # The words of a `source`, and the variables that are given or exported.
    setup: Words
    variables: Words
    # The command's words as they were typed, with wrappers such as `timeout 60`.
    typed: Words
    step: Step
    # The program behind any launcher, and that with its subcommands.
    program: str
    name: str

    @property
    def kind(self) -> str:
        return describe_step(self.step)[0]

    @property
    def is_remote(self) -> bool:
        """Tell whether it runs in a container or on another host, and so says nothing of the checkout."""
        return bool(_REMOTE.match(self.name))


class Operand(NamedTuple):
    """A word of a command that may be a path of the project, before and after the command's own `cd` is applied."""

    typed: str
    path: str
    # The program that is given it, or that it names.
    program: str
    is_program: bool


@lru_cache(maxsize=4096)
def forms_of(call: Call, checkout: str) -> tuple[Form, ...]:
    forms = []
    for at, step in enumerate(call.steps):
        folder, setup, exported = "", list[str](), list[str]()
        for before in (each for each in call.steps[:at] if each.lasts_until(step)):
            if before.words[0] == "cd" and len(before.words) == 2:
                folder = _below(folder, before.words[1], checkout)
            elif before.words[0] in ("source", "."):
                setup += (*before.raw, "&&")
            elif before.words[0] == "export":
                exported += before.words[1:]
        front = step.raw[: len(step.raw) - len(step.words)]
        typed = (*(word for word in front if word != "env" and not is_assignment(word)), *step.raw[len(front) :])
        own = programs.launched(step.words)
        forms.append(Form(folder, tuple(setup), (*exported, *step.env), typed[:60], step, own[0], _with_place(own)))
    return tuple(forms)


def _with_place(words: Words) -> str:
    """Return the command's name, with the container or the host that it runs in, such as `docker exec db`."""
    if not (remote := _REMOTE.match(name := command_name(words))):
        return name
    plain = (word for before, word in pairwise(words) if word[:1] != "-" and re.fullmatch(_TAKES_NO_VALUE, before))
    return " ".join([remote[0], *(word[:60] for word in plain if word not in remote[0].split())][:2])


def _below(folder: str, word: str, checkout: str) -> str:
    path = project_path(word, checkout)
    is_relative = word != "." and not word.startswith(("/", "~", "$")) and word[1:2] != ":"
    return posixpath.normpath(posixpath.join(folder, path)) if is_relative and folder else path


@lru_cache(maxsize=1024)
def command_name(words: Words) -> str:
    """Return a step's program with its subcommands, such as `gh pr diff` or `golangci-lint run`."""
    program = programs.program_name(words[0])
    if program in programs.WITH_SUBCOMMANDS or program in ("mvnw", "oc"):
        rest = (word for before, word in pairwise(words) if not re.fullmatch(_VALUE_OPTION, before))
        return programs.short_name((program, *(word for word in rest if not re.fullmatch(_VALUE_OPTION, word))))
    second = "".join(words[1:2])
    is_script = program in programs.INTERPRETERS and re.fullmatch(r"[\w./-]{1,60}\.\w+", second)
    is_subcommand = second in _VERBS if program in programs.KNOWN else re.fullmatch(r"[a-z][a-z:-]{1,20}", second)
    has_second = (is_script or is_subcommand) and program not in _TAKE_FILES
    return f"{program} {second}" if has_second else programs.short_name((program,))


def programs_in(form: Form) -> set[str]:
    """Return the programs that a command starts, as they were typed, with its wrappers."""
    launched = len(form.typed) - len(programs.launched(form.step.words))
    return {word.strip("'\"") for word in form.typed[: max(launched, 0) + 1]}


@lru_cache(maxsize=4096)
def pieces(words: Words) -> frozenset[str]:
    """Return the words, and the parts of those that are lists or have a value, as `--json=name,state` has."""
    return frozenset(piece for word in words for piece in (word, *re.split(r"[=,]|\.\.+", word)) if piece)


@lru_cache(maxsize=4096)
def operands_of(call: Call, checkout: str) -> tuple[Operand, ...]:
    found = []
    for form in (each for each in forms_of(call, checkout) if not each.is_remote):
        program = programs.program_name(form.step.words[0])
        folder = form.folder if is_inside(form.folder) else "/elsewhere"
        for at, word in enumerate(form.step.words[:20]):
            if (at or "/" in word) and _OPERAND.fullmatch(word) and "://" not in word:
                typed = project_path(word, checkout)
                found.append(Operand(typed, _below(folder, word, checkout) if folder else typed, program, not at))
    return tuple(found)


def path_argument(call: Call, args: Mapping[str, Any], checkout: str) -> str:
    """Return the file or the folder that a tool other than the shell was given."""
    if call.kind in ("read", "edit"):
        return project_path(call.target, checkout) if call.target else ""
    given = (args.get(key) for key in (*PATH_KEYS, "dir_path")) if call.kind == "search" else ()
    return next((project_path(path[:300], checkout) for path in given if isinstance(path, str) and path), "")


def paths_needed(call: Call, args: Mapping[str, Any], checkout: str) -> list[str]:
    """Return the paths that must exist if the call passes."""
    if not call.steps:
        return list(filter(None, [path_argument(call, args, checkout)]))
    return [
        each.path
        for each in operands_of(call, checkout)
        if each.is_program
        or each.program in _NEED_THEIR_PATHS
        or (call.kind == "check" and re.search("[./]", each.typed))
    ]


def short_arguments(args: Mapping[str, Any]) -> dict[str, str]:
    """Return a tool's arguments as JSON. Of a long or nested one only its presence is kept, as an empty text."""
    given = ((key, value) for key, value in args.items() if value is not None)
    return {
        plain_line(key, 80): plain_line(to_json(value), 80) if _is_short(value) else ""
        for key, value in islice(given, 40)
    }


def _is_short(value: object) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and len(value) < 78)


def unquoted_marks(command: str) -> dict[str, str]:
    """Return the words that a shell may take for a pattern by mistake, each with the mark that makes it one."""
    if not re.search(r"[*\[?(]|==", command):
        return {}
    bare = re.sub(r"""(?s)<<.*|\\.|'[^']*'|"[^"]*"|\$\{[^}]*\}""", "'", command)
    found = re.finditer(
        r"(?<!\S)(?:(-[\w-]+=)\S*\*|[\w./@:=-]*(?:(?<=[\w./])(\[)[\[.]*\w|(?<=\w)(\?)\w|(?<=/)(\()\w)|(=)=[^\s;])\S*",
        bare,
    )
    return {word[0].rstrip(";"): f"{word[1]}*" if word[1] else word[word.lastindex or 0] for word in found}


def is_named_in(text: str, word: str) -> bool:
    """Tell whether the text holds the word, and not just as a part of a longer one."""
    # A pattern would have to be compiled for each word.
    at = -1
    while (at := text.find(word, at + 1)) >= 0:
        if text[at - 1 : at] not in _IN_WORDS and text[at + len(word) : at + len(word) + 1] not in _IN_WORDS:
            return True
    return False


def name_words(name: str) -> list[str]:
    """Return the words of a name such as `lint:fix` or `dryRun`, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
