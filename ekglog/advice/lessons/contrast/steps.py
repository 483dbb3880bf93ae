"""Tells whether a step may be offered as one to take first: it only prepares the project, as far as can be seen."""

import os
import re
from itertools import pairwise

from ekglog.advice.lessons.contrast.definitions import declares_package, project_file, script_body
from ekglog.advice.lessons.contrast.harm import is_alarming, is_harmless_variable
from ekglog.advice.lessons.forms import command_name, name_words
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import describe_step
from ekglog.parse.calls.formatters import formats
from ekglog.parse.calls.paths import is_inside
from ekglog.parse.calls.shell import Step, Words, all_commands, split_steps
from ekglog.parse.calls.wrappers import is_assignment

_MOST_NESTING = 5
_RUNNERS = ("npm", "pnpm", "yarn", "bun", "mise", "composer", "turbo", "deno", "make", "just", "task", "rake")
# A subcommand with one of these words fetches what is declared, builds, formats, starts or activates.
_PREPARING = (
    r"i|ci|install|sync|lock|restore|fetch|get|download|tidy|vendor|resolve|rebuild|build|compile|bundle|generate|gen"
    r"|codegen|protos?|mocks|types|format|fmt|prettier|spotless|lint|fix|venv|init|up|start|dev|use|activate|enable"
)
_PLAIN_NAME = rf"(?!install|i$|up|init|start|dev|use|sync|restore)(?:{_PREPARING})|apply|all|app|sh|py|js"
_STEP_OPTION = (
    r"-[qvwrdejpBSDEG]\d*|--?(?:quiet|silent|verbose|frozen[\w-]*|immutable|locked|(?:prefer-)?offline|no-(?:audit|fund|root)"
    r"|ignore-scripts|all[\w-]*|dev|extra|group|editable|requirement|workspaces?|filter|prefix|project|features|tags|init"
    r"|recursive|unshallow|write|fix|detach|wait|build|release|schema|python|)(?:=.*)?"
)
_PLUMBING = programs.SET_UP | {"test", "[", "[[", "dirname", "command", "type"}
_BUILDERS = ("tsup", "tsdown", "webpack", "rollup", "esbuild", "parcel", "babel", "swc", "protoc", "tsc", "cmake")
_BUILD_OUTPUT = r"-\w+|(?:\./)?(?:[\w-]+/)*(?:dist|build|out|target|coverage|\.next|\.turbo|[\w.*-]+\.tsbuildinfo)/?\*?"


def is_harmless_step(command: str, checkout: str | None = None) -> bool:
    """Judge a command by its words and, given a `checkout`, by what its scripts do and its packages are."""
    steps = split_steps(command)
    if not steps or re.search(r"[|>`]|\$\(", command) or any(step.words[0] in ("sudo", "doas") for step in steps):
        return False
    variables = (variable for step in steps for variable in step.env)
    return all(map(is_harmless_variable, variables)) and _all_prepare([step.words for step in steps], checkout, 0)


def is_inert(command: str) -> bool:
    """Tell whether a command only reads or checks, so that it cannot have mended anything."""
    steps = split_steps(command)
    return bool(steps) and all(_only_looks(step.words) for step in steps)


def _only_looks(words: Words) -> bool:
    kind = describe_step(Step(words))[0]
    return kind in ("read", "search", "inspect", "check") and not is_alarming(" ".join(words[:3]))


def _all_prepare(commands: list[Words], folder: str | None, depth: int) -> bool:
    for words in commands:
        if words[0] == "cd" and len(words) == 2 and is_inside(words[1]):
            folder = folder and os.path.join(folder, words[1])
        elif not _prepares(programs.launched(words), words, folder, depth):
            return False
    return True


def _prepares(words: Words, typed: Words, folder: str | None, depth: int) -> bool:
    program, operands = words[0], [word for word in words[1:] if not word.startswith("-")]
    if depth and program in ("rm", "rimraf"):
        return all(re.fullmatch(_BUILD_OUTPUT, word) for word in words[1:])
    if program == "export":
        return all(map(is_harmless_variable, words[1:]))
    if program in ("source", "."):
        return bool(re.search(r"/activate\S*$|nvm\.sh$|\.cargo/env$", words[-1]))
    if depth and (program in _PLUMBING or is_assignment(program)):
        return True
    if (scripts := _scripts_of(words, typed)) is not None:
        return depth < _MOST_NESTING and all(_is_harmless_script(words, name, folder, depth) for name in scripts)
    if depth and (_only_looks(words) or program in _BUILDERS):
        return True
    if not all(re.fullmatch(_STEP_OPTION, word) for word in words[1:] if word.startswith("-")) and not formats(words):
        return False
    if not all(is_inside(word) and not re.search(r"://|\.git/|\.(?:tgz|gz|zip|whl)$", word) for word in operands):
        return False
    if program in programs.FILE_CHANGERS or words[:2] == ("git", "add"):
        return _is_harmless_file_change(words, operands)
    if "install" in words or words[1:2] == ("i",):
        return _installs_what_is_declared(words, folder)
    is_known = (
        (program in _BUILDERS and "-E" not in words) or formats(words) or words[:3] == ("git", "submodule", "update")
    )
    verbs = [word for word in operands[:3] if re.fullmatch(_PREPARING, word.removeprefix("deps."))]
    is_fetch = words[:2] in (("go", "get"), ("git", "restore"), ("git", "init"))
    return is_known or (bool(verbs) and not is_fetch and not is_alarming(" ".join(operands)))


def _is_harmless_file_change(words: Words, files: list[str]) -> bool:
    if words[0] == "cp":
        original = re.sub(r"[._-](?:example|sample|template|dist)\b", "", files[0]) if len(files) == 2 else ""
        is_from_sample = original not in ("", *files[:1]) and files[1].removesuffix(".local") == original
        return is_from_sample and not is_alarming(original)
    is_one_file = bool(files[1:]) and not any(re.search(r"^\.$|/$|\*|\.env|\.pem$", file) for file in files[1:])
    return words[0] == "mkdir" or (
        is_one_file and (words[0] == "git" or words[:2] in (("chmod", "+x"), ("chmod", "u+x")))
    )


def _installs_what_is_declared(words: Words, folder: str | None) -> bool:
    rest = words[words.index("install") + 1 :] if "install" in words else words[2:]
    values = {word for before, word in pairwise(words) if re.fullmatch(r"--(?:filter|prefix|extra|group)|-E", before)}
    named = [
        word for word in rest if not word.startswith(("-", ".")) and not word.endswith(".txt") and word not in values
    ]
    if not named or words[0] in ("playwright", "nvm", "fnm", "pyenv", "rbenv"):
        return words[0] not in programs.FILE_CHANGERS
    # Other installers write the package into the manifest, which is then no evidence that the project wanted it.
    packages = (re.split(r"[\[@=<>~^]", word)[0] for word in named)
    return "pip" in words[:2] and (folder is None or all(declares_package(name, folder) for name in packages))


def _scripts_of(words: Words, typed: Words) -> list[str] | None:
    """Return the project's scripts or targets that a command runs, or None if it is another sort of command."""
    if words[0] in programs.INTERPRETERS:
        return None if words[1:2] == ("-m",) else [words[1] if len(words) == 2 else "-"]
    is_installed = re.search(r"(?:bin|Scripts)/[\w.-]+$|(?:gradlew|mvnw)$", typed[0].removeprefix("./bin/"))
    if "/" in typed[0] and not is_installed:
        return [typed[0] if len(words) == 1 else "-"]
    targets = [word for word in words[1:] if not word.startswith("-") and word not in ("run", "task")]
    if words[0] in ("gradle", "gradlew", "mvn", "mvnw", "make", "just", "task", "rake"):
        return targets or [""]
    is_own_command = command_name(words).partition(" ")[2] in ("", "i", "ci", "install", "rebuild", "add")
    return command_name(words).split()[-1:] if words[0] in _RUNNERS and not is_own_command else None


def _is_harmless_script(words: Words, name: str, folder: str | None, depth: int) -> bool:
    if is_alarming(name, beyond="apply" if "spotless" in name.lower() else "") or name == "-" or not is_inside(name):
        return False
    if folder is None:
        return True
    text = project_file(folder, name)
    if words[0] in _RUNNERS:
        # An option may send the runner to another package, whose script of this name is not known here.
        body = None if any(word.startswith("-") for word in words) else script_body(words[0], name, folder)
    else:
        body = [text] if text and (name.endswith(".sh") or re.match(r"#!.*sh\b", text)) else None
    if body is None:
        # With no definition to read, only a name that says plainly what it does is taken at its word.
        is_plain = (re.fullmatch(_PLAIN_NAME, word) for word in name_words(os.path.basename(name)))
        return all(is_plain) and not re.search(r"(?i)drop|truncate|delete|destroy|flush|unlink|\brm|remove", text)
    parsed = [all_commands(line) for line in body if line.strip() and not re.fullmatch(r"#.*", line)]
    overwrites = any(re.search(r"(?<![>&\d])>\s*(?!/dev/|&|\s)", line) for line in body)
    return not overwrites and all(each is not None and _all_prepare(each, folder, depth + 1) for each in parsed)
