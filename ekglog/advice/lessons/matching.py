"""Tells which lessons a call touches, and whether it is the call that a lesson is about.

A lesson is filed under keywords, such as its path or its program, so that a call need only look up its own few.
"""

import posixpath
import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

from ekglog.advice.lessons.arguments import names_in
from ekglog.advice.lessons.subjects import PATH_PROBLEMS, Subject
from ekglog.core.json_text import to_json
from ekglog.core.redact import redact
from ekglog.core.text import one_line
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.paths import is_inside, project_path, with_parents
from ekglog.parse.calls.shell import Step, Words
from ekglog.parse.calls.tools import PATH_KEYS

_CACHED_CHARS = 200
_VERBS = ("run", "check", "test", "lint", "format", "build")
_PART_KEYS = ("limit", "offset", "pages", "start_line", "end_line", "view_range", "lines")
# These fail on a path that is not there.
_NEED_THEIR_PATHS = programs.READERS | programs.INTERPRETERS | {"cd", "ls", "wc", "stat", "source", ".", "grep", "rg"}
_CHECK_THEIR_PATHS = programs.CHECKERS | programs.TASK_RUNNERS | {"npx", "uv", "poetry"}
_TAKE_FILES = programs.READERS | programs.SEARCHERS | programs.FILE_CHANGERS | programs.SET_UP
# These options may come before a subcommand, and the word after them is their value.
_VALUE_OPTIONS = {
    program: options.split()
    for names, options in (
        ("mvn mvnw", "-pl --projects -P --activate-profiles -s --settings -T --threads -rf --resume-from --file -D"),
        ("gradle gradlew", "-p --project-dir -x --exclude-task --console --warning-mode"),
        ("kubectl oc helm", "--context --kube-context -n --namespace --kubeconfig --cluster --user --as -s --server"),
        ("docker podman", "--context -H --host -p --project-name --project-directory --profile --env-file --file"),
        ("aws gcloud", "--profile --region --output --project --account --configuration"),
        ("npm", "-w --workspace --loglevel"),
        ("pnpm bun turbo", "-F --reporter"),
        ("uv poetry", "--directory --project --python"),
        ("make just", "--directory --file --justfile --working-directory"),
        ("cargo", "--color --config -Z"),
        ("git", "--work-tree"),
    )
    for program in names.split()
}


class Operand(NamedTuple):
    """A word of a command that may be a path."""

    # The word as a path of the project, before and after the command's own `cd` is applied.
    typed: str
    path: str
    # The program that is given it, or that it names.
    program: str
    is_program: bool


@lru_cache(maxsize=1024)
def command_name(words: Words) -> str:
    """Return a step's program with its subcommands, such as `gh pr diff` or `golangci-lint run`."""
    words = (programs.program_name(words[0]), *words[1:])
    if options := _VALUE_OPTIONS.get(words[0]):
        words = (words[0], *(word for before, word in pairwise(words) if before not in options and word not in options))
    if words[0] in programs.WITH_SUBCOMMANDS or len(words) < 2:
        return programs.short_name(words)
    is_script = words[0] in programs.INTERPRETERS and bool(re.fullmatch(r"[\w./-]{1,60}\.\w+", words[1]))
    is_subcommand = words[1] in _VERBS if words[0] in programs.KNOWN else re.fullmatch(r"[a-z][a-z:-]{1,20}", words[1])
    takes_files = words[0] in _TAKE_FILES
    return " ".join(words[:2]) if (is_script or is_subcommand) and not takes_files else programs.short_name(words)


@lru_cache(maxsize=4096)
def programs_of(call: Call) -> tuple[str, ...]:
    """Return every program that a command starts, as typed, wrappers such as `timeout` included."""
    found: list[str] = []
    for step in call.steps:
        wrappers = [word for word in step.raw[: len(step.raw) - len(step.words)] if word.isalpha()]
        found += (*wrappers, step.words[0])
    return tuple(dict.fromkeys(found))


@lru_cache(maxsize=4096)
def operands_of(call: Call, checkout: str) -> tuple[Operand, ...]:
    found: list[Operand] = []
    moves: list[tuple[Step, str]] = []
    for step in call.steps:
        program = programs.program_name(step.words[0])
        folder = next((to for move, to in reversed(moves) if move.lasts_until(step)), "")
        for at, word in enumerate(step.words[:20]):
            if word and len(word) < 300 and not word.startswith("-") and "\n" not in word and (at or "/" in word):
                typed = project_path(word, checkout)
                is_anchored = not is_inside(word.replace("\\", "/")) or word == "."
                path = typed if is_anchored or not folder else posixpath.normpath(f"{folder}/{typed}")
                found.append(Operand(typed, path, program, not at))
        if program == "cd" and found and len(step.words) > 1:
            moves.append((step, "" if found[-1].path == "." else found[-1].path))
    return tuple(found)


def path_argument(call: Call, args: Mapping[str, Any], checkout: str) -> str:
    """Return the file or folder that a tool other than the shell is given, or an empty text."""
    if call.kind in ("read", "edit"):
        return project_path(call.target, checkout) if call.target else ""
    for key in (*PATH_KEYS, "dir_path"):
        if type(path := args.get(key)) is str and path:
            return _safe_path(path[:300], checkout)
    return ""


@lru_cache(maxsize=1024)
def _safe_path(path: str, checkout: str) -> str:
    return project_path(redact(path), checkout)


def paths_needed(call: Call, args: Mapping[str, Any], checkout: str) -> list[str]:
    """Return the paths that must exist for the call to pass."""
    if not call.steps:
        return [path] if (path := path_argument(call, args, checkout)) else []
    return [each.path for each in operands_of(call, checkout) if _is_needed(each)]


def _is_needed(operand: Operand) -> bool:
    if operand.is_program or operand.program in _NEED_THEIR_PATHS:
        return True
    return operand.program in _CHECK_THEIR_PATHS and bool(re.search(r"[./]", operand.typed))


def argument_value(value: object) -> str:
    return _shown(to_json(value, sort_keys=True, default=str))


def small_arguments(args: Mapping[str, Any]) -> dict[str, str]:
    """Return the arguments that are numbers, switches or short texts, each as JSON."""
    small = (
        key
        for key, value in args.items()
        if isinstance(value, int | float) or (isinstance(value, str) and len(value) < 78)
    )
    return {_shown(key): _shown(to_json(args[key])) for key in islice(small, 20)}


def _shown(text: str) -> str:
    return _shown_before(text, 80) if len(text) <= _CACHED_CHARS else one_line(text, 80)


_shown_before = lru_cache(maxsize=1024)(one_line)


def written_form(call: Call, step: Step, checkout: str) -> list[str]:
    """Return a step as it was typed, after the `cd`, `source` and `export` that it depends on."""
    words: list[str] = []
    for before in call.steps[: call.steps.index(step)]:
        if not before.lasts_until(step):
            continue
        if before.words[0] == "cd" and len(before.words) == 2:
            folder = project_path(before.words[1], checkout)
            words += ("cd", shlex.quote(folder), "&&") if folder != "." else ()
        elif before.words[0] in ("source", ".", "export"):
            words += (*before.raw, "&&")
    return [word[:200] for word in (*words, *step.raw)[:40]]


def spell(words: list[str]) -> str:
    return one_line(" ".join(words))


def keyword_of(subject: Subject) -> str:
    """Return the keyword of the calls that may be about the subject, or an empty text if no call is."""
    problem = subject["problem"]
    if problem in PATH_PROBLEMS:
        return subject["name"]
    if problem == "no_program":
        return programs.program_name(subject["name"])
    if problem in ("etiquette", "lint_rule", "task_error", "task_outcome"):
        return ""
    return programs.program_name(subject["owner"].partition(" ")[0]) if subject["owner"] else "$"


def keywords_of(call: Call, args: Mapping[str, Any], checkout: str) -> tuple[str, ...]:
    """Return a call's keywords: its tool or programs, its paths and their folders, and `$` for any command."""
    if call.steps:
        return _command_keywords(call, checkout)
    if call.kind == "shell":
        return call.tool, "$"
    return _tool_keywords(call.tool, path_argument(call, args, checkout))


@lru_cache(maxsize=4096)
def _tool_keywords(tool: str, path: str) -> tuple[str, ...]:
    return tool, *with_parents(path)


@lru_cache(maxsize=4096)
def _command_keywords(call: Call, checkout: str) -> tuple[str, ...]:
    operands = operands_of(call, checkout)
    used = [each.path for each in operands if _is_needed(each) or each.program in ("git", "mkdir", "touch")]
    inner = (programs.launched(step.words)[0] for step in call.steps)
    paths = (parent for path in (*used[:8], *call.written) for parent in with_parents(path))
    return tuple(dict.fromkeys(("$", *map(programs.program_name, programs_of(call)), *inner, *paths)))


def is_about(subject: Subject, call: Call, args: Mapping[str, Any], checkout: str) -> bool:
    """Tell whether the call does the very thing that the subject was blamed for."""
    problem, owner, word = subject["problem"], subject["owner"], subject["word"]
    if problem in PATH_PROBLEMS:
        return _uses_path(problem, subject["name"], call, args, checkout)
    if problem == "unquoted_parentheses":
        return word in unquoted_parentheses(call)
    if not call.steps:
        if problem == "client_hook" and word:
            return call.tool == owner and path_argument(call, args, checkout) == word
        if problem == "bad_url":
            return call.kind == "web" and bool(
                re.search(rf"(?:^|//){re.escape(word)}(?:$|[?#]{'' if '/' in word else '|/'})", call.target)
            )
        if problem == "unknown_part":
            return call.tool == owner and {subject["name"], subject["value"]} <= {"", *names_in(args.get(word))}
        if problem in ("unknown_name", "bad_argument"):
            return call.tool == owner and argument_value(args.get(word)) == subject["value"]
        return call.tool == owner and (problem != "extra_argument" or word in args)
    if problem == "no_program":
        return subject["name"] in programs_of(call)
    if problem == "no_module":
        return subject["value"] in call.operations or (
            owner in programs_of(call)
            and bool(re.search(rf"(?:import|from|-m|require\(.) ?{re.escape(word)}\b", call.command))
        )
    if problem == "no_joiner":
        return any(step.joiner == word for step in call.steps)
    if problem == "reserved_variable":
        return bool(re.search(rf"(?<![\w'\"-]){word}", call.command))
    if problem == "unquoted_glob":
        return any(word in step.raw for step in call.steps)
    if problem != "bsd_sed" and not _words_of(call).issuperset(owner.split()):
        return False
    return any(is_about_step(subject, step.words) for step in call.steps)


@lru_cache(maxsize=1024)
def _words_of(call: Call) -> frozenset[str]:
    """Return the words of which the owner of a subject must be made, for any step to be about it."""
    words: list[str] = []
    for step in call.steps:
        words += (*step.words, programs.program_name(step.words[0]), programs.launched(step.words)[0])
    return frozenset(words)


def unquoted_parentheses(call: Call) -> list[str]:
    """Return the paths of a command, which may be past parsing, that hold parentheses outside quotes."""
    bare = re.sub(r"""\\.|'[^']*'|"[^"]*\"""", "'", call.command or call.target)
    paths = (word.rstrip(";") for word in bare.split() if "(" in word and len(word) < 200)
    return [path for path in paths if re.fullmatch(r"(?=.*[/.])[\w./@\[\]-]*\([\w.-]+\)[\w./@*()\[\]-]*", path)]


def is_about_step(subject: Subject, words: Words) -> bool:
    """Tell whether one step runs the subject's command, with its word if it has one."""
    problem, word = subject["problem"], subject["word"]
    owner = subject["owner"].split()
    if problem == "bsd_sed":
        return words[0] == "sed" and "-i" in words[:-1] and words[words.index("-i") + 1] != ""
    for form in (words, programs.launched(words)):
        if (
            owner
            and owner[0] in (form[0], programs.program_name(form[0]))
            and set(owner[1:]).issubset(form[1:16] if len(owner) > 2 else form[1:8])
        ):
            if problem in ("unknown_word", "no_remote_program", "remote_missing"):
                return all(holds_name(form, name) for name in (word, subject["value"]) if name)
            if problem == "bad_value" and subject["name"].endswith(f" --features {word}"):
                return holds_name(form, word)
            return not word or any(_is_word(word, each) for each in form[1:])
    return False


def holds_name(words: Words, name: str) -> bool:
    """Tell whether a name stands in a step's arguments, on its own or inside a query or a range."""
    return any(name in word and re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w/-])", word) for word in words[1:])


def _is_word(word: str, typed: str) -> bool:
    if word in re.split("[=,]", typed) or word == typed:
        return True
    return len(word) == 2 and word[0] == "-" and bool(re.fullmatch(r"-[A-Za-z]{2,4}", typed)) and word[1] in typed


def _uses_path(problem: str, path: str, call: Call, args: Mapping[str, Any], checkout: str) -> bool:
    if problem == "ignored":
        adds = (step.words for step in call.steps if command_name(step.words) == "git add")
        added = [
            project_path(word, checkout) for words in adds if {"-f", "--force"}.isdisjoint(words) for word in words
        ]
        return any(path in with_parents(each) for each in added)
    if problem == "not_executable":
        return any(each.is_program and each.path == path for each in operands_of(call, checkout))
    needed = paths_needed(call, args, checkout)
    if problem == "missing":
        return any(path in with_parents(each) for each in needed)
    if call.steps:
        return problem == "folder" and any(
            each.program == "cat" and each.path == path for each in operands_of(call, checkout)
        )
    return call.kind == "read" and path in needed and (problem == "folder" or args.keys().isdisjoint(_PART_KEYS))
