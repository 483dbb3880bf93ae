"""Tells whether a call that passed did the job of the one that failed, and all of it. In doubt, it did not."""

import posixpath
import re
from difflib import SequenceMatcher

from ekglog.advice.lessons.contrast.edits import Difference
from ekglog.advice.lessons.forms import Form, is_named_in, name_words
from ekglog.advice.lessons.problems import DEFINITE, Problem
from ekglog.advice.lessons.rows import Change, OpenFailure
from ekglog.parse.calls import programs
from ekglog.parse.calls.outcome import is_polling
from ekglog.parse.calls.variants import is_renumbering, is_respelling, leaves_work_out

LOOKING = ("read", "search", "inspect")
_NEVER_RAN = (Problem.NO_PROGRAM, Problem.NO_SUBCOMMAND, Problem.CLIENT_HOOK)
_RUN_OTHERS = (*programs.INTERPRETERS, "pnpm", "yarn", "bun")
_PROJECT_FILE = r"(?!.*(?:test|spec))\S+\.(?:sln\w*|\w*proj|toml|json|ya?ml)"
_SHORT_ERROR_CHARS = 500
_PURPOSES = {
    "test": r"test|spec|jest|mocha",
    "types": r"type-?check|types|tsc|mypy|pyright",
    "format": r"format|fmt|prettier|black",
    "lint": r"lint|ruff|clippy|vet|rubocop",
    "build": r"build|compile",
    "install": r"install|\bci\b|\bsync\b",
    "start": r"\b(?:dev|start|serve)\b",
}
# These choose a part of a check, or cut it short.
_SELECTING = (
    r"(?i)-[ktxgm]\b|-run\b|--(?:tests?|lib|bin|lf|last|changed|package|workspace)\b|-dtest"
    r"|--?(?:disable|max-?(?:fail|warn)|bail|shard|short)"
)
# An option or a variable with one of these words keeps a command from waiting for a person or for changes.
STOPS_WAITING = r"(?i)pager|editor|watch|--run\b|--no-edit|interactive|\bci\b|--once|--exit|open|browser|headless|batch"


def keeps_job(difference: Difference, old: Form, new: Form, failure: OpenFailure) -> bool:
    change, gone, come = difference.edit.change, difference.edit.old, difference.edit.new
    error, problem = failure.error, failure.cause.problem
    if len(old.step.words) > 2 and problem not in DEFINITE:
        # An error that echoes the command blames none of its words.
        error = error.replace(" ".join(old.step.words), "")
    if not programs.DRY_FLAGS.isdisjoint(come.split()):
        return False
    if change == Change.PREFIX:
        # `which pytest` and `pip install pytest` also end in the failed command's words.
        is_wrapper = " " not in come and (come not in programs.KNOWN or come in _RUN_OTHERS)
        return is_wrapper or new.program == old.program or bool(re.search(r" (?:run|exec|x|-c|--)(?: |$)", come))
    if change in (Change.QUOTE, Change.VARIABLE):
        return True
    if failure.is_about_code and problem not in DEFINITE:
        return False
    if change == Change.FOLDER:
        return True
    if failure.category == "timeout":
        # Any command ends in time if it is given less to do.
        return bool(re.search(STOPS_WAITING, f"{gone} {come}")) or (change, come) == (Change.ADD, "run")
    if change == Change.ADD:
        if come.startswith("-") or come == "''":
            return not ((new.kind == "check" and _narrows(come)) or re.search(r"(?i)skip|ignore|exclude", come))
        return is_named_in(error, come) or bool(re.fullmatch(_PROJECT_FILE, come))
    is_blamed = problem in DEFINITE and gone == (failure.cause.word if difference.after else failure.cause.owner)
    is_option_named = gone.startswith("--") and gone != "--" and gone[2:].lower() in error.lower()
    is_named = is_blamed or is_option_named or is_named_in(error, gone)
    if change == Change.DROP:
        is_part = gone.startswith("-") or gone.endswith("=") or not difference.after
        return is_named and (is_part or problem in (Problem.BAD_VALUE, Problem.MISSING, Problem.NO_SUBCOMMAND))
    if "" not in (purposes := {_purpose(old.name), _purpose(new.name)}) and len(purposes) > 1:
        return False
    if not difference.after:
        is_alike = are_siblings(gone, come) or is_respelling(gone.replace("-", " "), come.replace("-", " "))
        is_alike = is_alike or gone.replace("-", " ") == come or come == f"g{gone}"
        # A short error that names the program is about the program, in whatever language.
        is_lacking = is_named and len(error) < _SHORT_ERROR_CHARS and old.typed[1:] == new.typed[1:] != ()
        return is_alike or (is_lacking and (new.kind in LOOKING) == (old.kind in LOOKING))
    is_value = gone.startswith("-") or difference.after.startswith("-")
    is_of_named_option = difference.after.startswith("-") and is_named_in(error, difference.after)
    is_named = is_named or (is_of_named_option and not gone.isdigit() and not _narrows(difference.after))
    is_same_sort = gone.startswith("-") == come.startswith("-")
    return is_named and is_same_sort and (is_value or is_near(gone, come) or is_hinted(error, come))


def _narrows(option: str) -> bool:
    return leaves_work_out((option,)) or bool(re.match(_SELECTING, option))


def stands_in(old: Form, new: Form, failure: OpenFailure) -> bool:
    """Tell whether another command does the failed one's job: it has the same purpose, or works on the same thing."""
    if old.name == new.name or failure.is_about_code or not programs.DRY_FLAGS.isdisjoint(new.typed):
        return False
    if failure.category == "timeout" or (failure.cause.word.startswith("-") and old.program != new.program):
        return False
    if old.program == new.program and is_hinted(failure.error, new.name.split()[-1]):
        return True
    if is_polling(old.name) and failure.cause.problem not in DEFINITE:
        # It has reported that something else failed, and the next command looks into that.
        return False
    if _purpose(old.name) or _purpose(new.name):
        # Where the first one ran, a check of another name may cover less.
        return _purpose(old.name) == _purpose(new.name) and failure.cause.problem in _NEVER_RAN
    if (new.kind in LOOKING or re.search(r" (?:view|list|show|get|status)$", new.name)) and old.kind not in LOOKING:
        return False
    things = {word for word in old.step.words[1:] if not word.startswith("-") and len(word) > 1} - {*old.name.split()}
    is_related = old.program == new.program or failure.cause.problem in (Problem.NO_PROGRAM, Problem.CLIENT_HOOK)
    return is_related and not things.isdisjoint((*re.split(r"[\s/=@]", " ".join(new.step.words)), *new.step.words))


def hint_in(error: str) -> str:
    """Return the part of an error that follows its "did you mean"."""
    found = re.search(r"(?is)(?:did you mean|similar|replaced by|perhaps you meant|candidates are)(.{0,160})", error)
    return found[1] if found else ""


def is_hinted(error: str, word: str) -> bool:
    return word not in ("run", "help", "list") and is_named_in(hint_in(error), word)


def are_siblings(one: str, other: str) -> bool:
    """Tell whether two programs can stand in for each other."""
    pair = {programs.program_name(one), programs.program_name(other)}
    return len(pair) == 1 or any(pair <= family for family in (*programs.FAMILIES, {"python", "py"}))


def is_near(old: str, new: str) -> bool:
    """Tell whether a name is another spelling of the old one, or that with more words. Another number is neither."""
    if is_renumbering(old, new):
        return False
    has_its_words = bool(name_words(old)) and set(name_words(old)) <= set(name_words(new))
    return has_its_words or is_respelling(old, new) or SequenceMatcher(None, old, new).ratio() >= 0.8


def is_other_path(wanted: str, path: str) -> bool:
    """Tell whether a path is the same name elsewhere, a near name in the same folder, or the same module's folder."""
    (folder, old), (other_folder, new) = posixpath.split(wanted), posixpath.split(path)
    if is_respelling(wanted, path):
        return True
    if folder != other_folder:
        modules = [re.sub(r"(?:/(?:mod|index|__init__|init))?\.\w+$", "", each) for each in (wanted, path)]
        return modules[0] == modules[1] and wanted != modules[0] != path
    (old_stem, old_type), (new_stem, new_type) = (
        posixpath.splitext(re.sub("test|spec", "", each)) for each in (old, new)
    )
    if bool(re.search("test|spec", old)) != bool(re.search("test|spec", new)) or old == new:
        return False
    is_close = not is_renumbering(old, new) and SequenceMatcher(None, old_stem, new_stem).ratio() >= 0.6
    return old_stem == new_stem or (old_type == new_type and is_close)


def _purpose(name: str) -> str:
    return next((purpose for purpose, pattern in _PURPOSES.items() if re.search(pattern, name.lower())), "")
