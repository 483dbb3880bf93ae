"""Gives the ids that a failure had in earlier releases, under which feedback, rewordings and shares are stored."""

import re

from ekglog.advice.lessons.causes.failure import Failure
from ekglog.advice.lessons.forms import is_named_in
from ekglog.advice.lessons.problems import Cause, Problem, lesson_id
from ekglog.parse.signatures import family_of

# Release 0.2 had these problems too. Each comes with the words of its errors, and the key of its id.
_RETIRED = (
    ("bsd_sed", r"^sed: (?:1: \"|-I or -i)", "sed sed -i"),
    ("no_joiner", r"(&&|\|\|)' is not a valid statement", "{0}"),
    ("reserved_variable", r"read-only variable: (\w+)|(\w+): readonly variable", "{0}"),
    ("unquoted_parentheses", r"yntax error.*\(|unknown file attribute", "("),
    ("unquoted_glob", r"no matches found: \*", "find"),
    ("signing", r"failed to sign|[Ss]igning failed|1Password: |agent refused|whole buffer", "{name} {name}"),
    ("hook_rewrote", r"modified by this hook", "git commit git commit"),
    ("inactive_venv", r"No module named", "python"),
    (
        "no_project",
        r"(?i)main module|go\.mod|no makefile|(?:Cargo|pyproject)\.toml|package\.json|_MANIFEST|no POM|Gemfile"
        r"|Gradle build|no configuration file|MSB1003|pubspec\.yaml|Package\.swift|Mix\.Project",
        "{program} {program}",
    ),
)


def former_ids(failure: Failure, cause: Cause) -> list[str]:
    signature, form = failure.event.signature, failure.culprit
    # Release 0.1 knew an error by its family.
    ids = [family_of(signature.text)[0]] if signature.id else []
    if form:
        for problem, words, key in _RETIRED:
            if said := re.search(words, failure.text, re.MULTILINE):
                ids.append(
                    lesson_id(problem, key.format(said[said.lastindex or 0], name=form.name, program=form.program))
                )
        if cause.problem in (Problem.FAILING_COMMAND, Problem.UNAVAILABLE):
            ids.append(lesson_id(Problem.FAILING_COMMAND, f"{form.program} {signature.id}"))
        if cause.problem in (Problem.NO_MODULE, Problem.UNAVAILABLE, Problem.FAILING_COMMAND):
            ids.append(lesson_id(Problem.RED_CHECK, f"{form.name} {family_of(signature.text)[0]}"))
        if form.is_remote:
            named = [word for word in " ".join(form.step.words[2:]).split() if is_named_in(cause.error, word)][:2]
            problems = ("no_remote_program", "remote_missing")
            ids += (lesson_id(problem, f"{form.name} {word}") for word in named for problem in problems)
            ids.append(lesson_id(Problem.FAILING_COMMAND, f"{form.name} {signature.id}"))
    elif cause.problem == Problem.UNKNOWN_WORD:
        ids.append(lesson_id("unknown_part", f"{cause.owner} {cause.value} {cause.word}"))
    elif failure.call.kind == "other":
        ids.append(lesson_id(Problem.FAILING_TOOL, f"{failure.call.tool} {signature.id}"))
        for key, value in list(failure.args.items())[:8]:
            if isinstance(value, str) and value and is_named_in(cause.error, value):
                family = re.sub(r"\d+", "", cause.error.replace(value, "…"))
                ids.append(lesson_id(Problem.BAD_ARGUMENT, f"{failure.call.tool} {key} {family}"))
    return [each for each in ids if each != cause.id]
