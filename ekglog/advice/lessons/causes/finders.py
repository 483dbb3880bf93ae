"""Finds the part of a call that a rule's line is about. A word is blamed only if the call holds it too."""

import re
from collections.abc import Callable, Iterator

from ekglog.advice.lessons.causes.failure import Failure
from ekglog.advice.lessons.forms import (
    Form,
    command_name,
    is_named_in,
    operands_of,
    path_argument,
    programs_in,
    short_arguments,
    unquoted_marks,
)
from ekglog.advice.lessons.personal import without_personal
from ekglog.advice.lessons.problems import Cause, Problem
from ekglog.core.text import plain_line
from ekglog.parse.calls import programs
from ekglog.parse.calls.paths import is_inside, is_temporary, project_path
from ekglog.parse.signatures import family_of, id_of

Line = re.Match[str]
# What follows a suggestion or a list of choices is not what was refused.
_SUGGESTION = r"(?i)did you mean|choose from|available|valid (?:values|options)|\bsee '|\brun '|\buse\b|replaced by"


def _path(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    if not failure.forms:
        path = path_argument(failure.call, failure.args, failure.checkout)
        # An edit's error goes on to quote the text that it looked for.
        if path in ("", ".") or is_temporary(path) or line.string not in failure.lines[:2]:
            return None
        return _path_cause(problem, failure, line, path, "", is_relative=path in failure.args.values())
    words = re.split(r"[\s'\"`‘’]+|:(?=\s|$)", line.string)
    # The line opens with the name of whoever complains.
    spelt = {project_path(word, failure.checkout): word for word in words[words[0] in programs.KNOWN :] if word}
    for each in operands_of(failure.call, failure.checkout):
        word = spelt.get(each.typed) or spelt.get(each.path)
        if not word or each.path == "." or is_temporary(each.path) or re.search(r"\$|^/elsewhere", each.path):
            continue
        is_own = not failure.is_hidden or line.string.startswith((f"{each.program}:", "fatal:", "error:"))
        may_be_branch = "ambiguous argument" in line.string and not re.search(r"[^.]\.\w+$|/$", each.typed)
        if is_own and not may_be_branch and (each.is_program or problem != Problem.NOT_EXECUTABLE):
            is_relative = is_inside(word.replace("\\", "/")) and each.typed == each.path
            return _path_cause(problem, failure, line, each.path, each.program, is_relative=is_relative)
    return None


def _path_cause(problem: Problem, failure: Failure, line: Line, path: str, program: str, *, is_relative: bool) -> Cause:
    error, folder = failure.shown(line.string.partition(" Note: ")[0]), failure.event.shell_folder
    is_from_top = program == "cd" or path.split("/")[0] == folder.split("/")[0]
    if problem == Problem.MISSING and is_relative and folder and is_from_top:
        folder = path if program == "cd" else folder
        return Cause(Problem.MOVED_SHELL, f"cd {folder}", error, word=f"{folder}/")
    return Cause(problem, path, error if path in error else f"{error.partition('. ')[0].rstrip('.:')}: {path}")


def _listed_path(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    path = "".join(failure.lines[failure.lines.index(line.string) + 1 :][:1])
    return Cause(problem, path, f"{line.string} {path}") if path and path in failure.call.command else None


def _program(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    name, error, culprit = line[line.lastindex or 0], failure.shown(line.string), failure.culprit
    if "/" in name or any(form.is_remote for form in failure.forms):
        return None
    typed = (word for form in failure.forms for word in programs_in(form))
    if name in typed or (not culprit and name in failure.call.target.split()):
        return Cause(problem, name, error)
    is_from_script = re.match(r"\S+: (?:line )?\d+: |\S*sh:|g?make|\S+:\d+: ", line.string)
    if culprit and is_from_script and not failure.has_red_tests:
        return Cause(Problem.NO_INNER_PROGRAM, name, error, owner=culprit.name, key=name)
    return None


def _refused_words(failure: Failure, line: Line) -> Iterator[tuple[Form, int, list[str]]]:
    """Yield the place of each word of each command, with the words that the line says were refused."""
    if failure.is_hidden and (line.start() > 40 or re.match(r"\S+:\d+[:-]|[-+#/*]", line.string)):
        return
    named = re.findall(r"[^\s'\"`‘’,()\[\]]*[^\s'\"`‘’,()\[\]:.]", re.split(_SUGGESTION, line.string)[0])
    for form in reversed(failure.forms):
        is_silent_filter = form.step.is_filter and form.program not in line.string
        is_bystander = form.program in programs.SET_UP or form.is_remote or is_silent_filter
        yield from ((form, at, named) for at in range(1, 0 if is_bystander else len(form.step.words)))


def _owner(form: Form, at: int) -> str:
    return command_name(programs.launched(form.step.words[:at]))


def _option(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    if re.search(r"(?i)--[\w-]+=(?:true|false|yes|no|on|off)\b", line.string):
        # Some parsers call a switch unknown when it is only given a value.
        return _value(Problem.BAD_VALUE, failure, line)
    letter = re.search(r"(?:option -- |switch |flag: )[`'‘]?(\w)\b", line.string)
    for form, at, named in _refused_words(failure, line):
        flag = form.step.words[at].partition("=")[0]
        if letter and re.fullmatch(rf"-[A-Za-z]*{letter[1]}[A-Za-z]*", flag):
            flag = named[0] = f"-{letter[1]}"
        is_quoted = re.search(rf"[`'\"‘]{re.escape(flag.lstrip('-'))}[`'\"’]", line.string)
        if re.match(r"--?[A-Za-z]", flag) and (is_quoted or any(each.partition("=")[0] == flag for each in named)):
            owner = _owner(form, at)
            return Cause(problem, f"{owner} {flag}", failure.shown(line.string), owner=owner, word=flag)
    return None


def _value(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    for form, at, named in _refused_words(failure, line):
        flag, _, joined = form.step.words[at].partition("=")
        value = joined.strip("'\"") or "".join(form.step.words[at + 1 : at + 2])
        if re.match(r"--?[A-Za-z]", flag) and value[:1] not in ("", "-"):
            is_flag_named = flag in re.split("[/=]", "/".join(named))
            if word := next((each for each in re.split("[, ]", value) if each in named[1:]), value * is_flag_named):
                # A placeholder, as in `--port <n>`, would be taken for a mask.
                error = failure.shown(re.sub(r"[ =]<[\w-]+>|^.* on project \S+: ", "", line.string))
                word, owner = value if " " in value and value in line.string else word, _owner(form, at)
                name, key = f"{owner} {flag}{'=' if joined else ' '}{word[:80]}", f"{owner} {owner} {flag} {word[:80]}"
                return Cause(problem, name, error, owner=owner, word=word[:80], key=key)
    return None


def _subcommand(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    for form, at, named in _refused_words(failure, line):
        word = form.step.words[at]
        is_file = form.kind in ("read", "search", "edit") or re.search(r"/|\.\w{1,4}$", word)
        if word in named and word not in ("run", "script") and not word.startswith("-") and at < 6 and not is_file:
            owner = _owner(form, at)
            return Cause(problem, f"{owner} {word}", failure.shown(line.string), owner=owner, word=word)
    return None


def _name(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    """Blame a name, such as a branch, a column or a container, that a command or a tool's query holds."""
    name, error = line[line.lastindex or 0], failure.shown(line.string)
    queries = (value for value in failure.args.values() if isinstance(value, str) and " " in value)
    holders = [(form.name, " ".join(form.step.words[1:])) for form in failure.forms if form.program != "echo"]
    for owner, text in reversed(holders or [(failure.call.tool, query) for query in queries]):
        if is_named_in(text, name) and not name.isdigit():
            # A column may well exist in another table, and a branch that one git command lacks, all lack.
            tables = set(re.findall(r"(?i)\b(?:from|join|update|into) +([\w.]+)", text)) if "olumn" in error else {""}
            table, owner = tables.pop() if len(tables) == 1 else None, "git" if owner.startswith("git ") else owner
            subject = f"{table}.{name}" if table else name
            return None if table is None else Cause(problem, subject, error, owner=owner, word=name, value=table)
    return None


def _module(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    name, culprit = line[line.lastindex or 0], failure.culprit
    if not culprit or culprit.is_remote:
        return None
    # A compiler also says this of a module that the work in hand has yet to add.
    is_work = failure.event.signature.category == "build_error"
    owner = failure.shown(" ".join(culprit.step.words[: 2 if culprit.step.words[1:2] == ("run",) else 1]))
    # That the project's own environment lacks a module is another fault than that the system's does.
    key = f"{owner} {name}" if re.search(r"(?:^|/)\.?venv/|^(?:uv|poetry|pdm|pipenv|hatch) run", owner) else name
    return Cause(problem, name, failure.shown(line.string), owner=owner, word=name, key=key, needs_fix=is_work)


def _pattern(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    for word, mark in unquoted_marks(failure.call.command or failure.call.target).items():
        if word.removeprefix("=") in line.string or (mark == "(" and "no matches" not in line.string):
            name = {"[": "…[…]…", "(": "…(…)…", "?": "…?…", "=": "==…"}.get(mark, f"{mark}…")
            key = "option" if mark.startswith("-") else mark
            return Cause(problem, name, failure.shown(line.string.replace(word, name)), word=mark, key=key)
    return None


def _command(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    committing = [form for form in failure.forms if form.name in ("git commit", "git push", "git tag")]
    form = failure.culprit if problem != Problem.GIT_HOOK else None
    if committing and not form:
        form = committing[-1 if re.search("declined|rotected", line[0]) else 0]
    return form and Cause(problem, form.name, failure.shown(line.string), owner=form.name)


def _line(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    """Blame what the line says, whichever command met it. A rule's named groups pick the parts to show."""
    name = failure.culprit.name if failure.culprit else failure.call.tool
    start = line.start() if failure.has_red_tests or line.start() > 40 else 0
    # Asking whether one's own server is up yet is no mistake.
    is_probe = failure.call.kind == "web"
    parts = [part for part in line.groupdict().values() if part]
    error, key = (" … ".join(parts), parts[0]) if parts else (line.string[start:], line[0])
    return Cause(problem, name, failure.shown(error), owner=name, key=id_of(key), needs_fix=is_probe)


def blame_tool(problem: Problem, failure: Failure, line: Line | None = None) -> Cause:
    tool = failure.call.tool
    key = f"{tool} {family_of(failure.event.signature.text)[0]}" if problem == Problem.ETIQUETTE else ""
    return Cause(problem, tool, failure.headline(), owner=tool, key=key)


def _address(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    """Blame a page that is not there, or a host that turns the agent away."""
    address = re.match(r"https?://([^/\s?#@]+)(?=[/?#]|$)[^\s?#]*", failure.call.target)
    if not address or failure.call.kind != "web":
        return None
    name = address[0] if line[1] else address[1]
    return Cause(problem, name, failure.headline(), owner=failure.call.tool, word=name)


def _chosen_name(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    refused = re.split(_SUGGESTION, line.string)[0]
    for key, value in short_arguments(failure.args).items():
        if re.search("skill|agent|tool|server", key) and value and is_named_in(refused, name := value.strip('"')):
            return Cause(problem, name, failure.shown(refused), owner=failure.call.tool, word=key, value=value)
    return None


def _argument(problem: Problem, failure: Failure, line: Line) -> Cause | None:
    """Blame the argument that the line names, by its key or else by its value."""
    given, text = short_arguments(failure.args), line.string
    wanted = re.findall(r"(?i)required (?:\w+ )?(?:parameter|property|argument|field):? [`'\"]?(\w+)", text)
    wanted += re.findall(r"(?i)(\w+)\W? is required|\brequires [`'\"]?(\w+)", text)
    keys = [key if isinstance(key, str) else "".join(key) for key in wanted]
    keys += (key for key in given if re.search(rf"[`'\"(]{re.escape(key)}[`'\":]", text))
    keys += (
        key for key in given if len(key) > 2 and (is_named_in(text, key) or is_named_in(text, key.replace("_", " ")))
    )
    keys += (key for key, value in given.items() if len(value) > 3 and is_named_in(text, value.strip('"')))
    if not keys or failure.call.kind == "shell":
        return None
    key, tool = plain_line(keys[0], 80), failure.call.tool
    value = given.get(key, "null")
    return Cause(problem, key, without_personal(failure.shown(text), failure.args), owner=tool, word=key, value=value)


FINDERS: dict[str, Callable[[Problem, Failure, Line], Cause | None]] = {
    finder.__name__.removeprefix("blame").lstrip("_"): finder
    for finder in (
        *(_path, _listed_path, _program, _option, _value, _subcommand, _name, _module, _pattern, _command, _line),
        *(blame_tool, _address, _chosen_name, _argument),
    )
}
