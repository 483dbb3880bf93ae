"""Says what a failure is about: the part of the call that a rule blames, or else the call as a whole."""

import posixpath
import re

from ekglog.advice.lessons.causes.failure import Failure
from ekglog.advice.lessons.causes.finders import FINDERS, blame_tool
from ekglog.advice.lessons.causes.rules import all_rules
from ekglog.advice.lessons.forms import is_named_in, path_argument, programs_in
from ekglog.advice.lessons.personal import without_personal
from ekglog.advice.lessons.problems import NO_REASON, TRANSIENT, Cause, Problem
from ekglog.core.text import plain_line
from ekglog.parse.calls import programs
from ekglog.parse.calls.formatters import checks_format
from ekglog.parse.calls.outcome import NO_TEXT, hook_refusal, is_polling, verbs_of
from ekglog.parse.prepared import ENVIRONMENTAL, RED_CHECKS, PreparedEvent
from ekglog.parse.signatures import family_of
from ekglog.state.trackers.outages import is_outage_like

# A pipe or a later step can hide the failure of a command that says one of these.
COMPLAINTS = ("o such file", "nknown ", "nrecogni", " option", "nexpected argument", "Missing script", "are ignored by")
# A provider's outage teaches nothing; a request that it always refuses does.
_MODEL_MISTAKES = ("context_overflow", "bad_request", "model_not_found")
# These pass by themselves, or belong to the work in hand.
_PASSING = (*TRANSIENT, "conflict")
# Such a line says only that something has failed.
_NO_CAUSE = (
    rf"(?i){NO_TEXT}|^\W*(?:\S+\W+)?(?:error\W+)?(?:\w+ )?(?:fail\w*|error)\W*$|exit(?:ed)?\b|with errors?\b|^usage"
    r"|(?:<n>|\b\d+) (?:error|warning|problem|issue|offense)s?\b"
)
# What a hook recommends is not what it refused.
_ADVICE = r"(?i)(?<!not )(?<!n't )(?<!never )\b(?:use|try|run|prefer) .*?(?=[,;]|\. |\b(?:instead|not|rather|over)\b|$)"


def may_have_complained(event: PreparedEvent) -> bool:
    """Tell whether a passing command may hold a step that failed. With `||`, the agent has allowed for it."""
    joiners = {step.joiner for step in event.call.steps} if event.status == "success" else set()
    return bool(joiners - {"", "&&"}) and "||" not in joiners and any(each in event.log for each in COMPLAINTS)


def cause_of(failure: Failure) -> Cause | None:
    """Return what the attempt got wrong, or None if it can teach nothing."""
    event, signature = failure.event, failure.event.signature
    if event.kind != "tool":
        if event.kind == "llm" and signature.category not in _MODEL_MISTAKES:
            return None
        is_avoidable = signature.category in (*ENVIRONMENTAL, *_MODEL_MISTAKES)
        problem = Problem.TASK_ERROR if is_avoidable else Problem.TASK_OUTCOME
        error = failure.headline()
        return Cause(problem, error, error, key=signature.id, needs_fix=event.is_red_check or NO_TEXT in error)
    if not failure.is_hidden and (reason := hook_refusal(failure.text)) is not None:
        return _refusal(failure, failure.shown(reason.partition("\n")[0]))
    if signature.category == "edit_mismatch" and not failure.forms:
        return blame_tool(Problem.ETIQUETTE, failure)
    other = "tool" if failure.forms or event.call.kind == "shell" else "command"
    for rule in all_rules():
        if rule.on == other or (failure.is_hidden and not rule.hidden):
            continue
        for line in rule.search(failure.lines, failure.lowered):
            if failure.has_red_tests and not _is_beside_tests(line.string, failure, is_likely=rule.in_tests):
                continue
            if not rule.problem and not failure.is_about_code:
                return None
            if rule.problem and (found := FINDERS[rule.blames](Problem(rule.problem), failure, line)):
                return found
    return None if failure.is_hidden else _whole_call(failure)


def _is_beside_tests(line: str, failure: Failure, *, is_likely: bool) -> bool:
    """Tell whether a line among failing tests is about the call, and is no text from the code under test."""
    if any(line.startswith(f"{form.program}: ") for form in failure.forms if form.kind != "check"):
        return True
    return is_likely and not re.search(r"(?i)assert|expect|^[-+>\d]|^unknown option", line)


def _refusal(failure: Failure, reason: str) -> Cause:
    """Blame the command or the tool that the project's hook refused, and its argument if the reason names one."""
    said, owner = re.sub(_ADVICE, "", reason), failure.call.tool
    words = [path_argument(failure.call, failure.args, failure.checkout)]
    if culprit := failure.culprit:
        forms = (form for form in reversed(failure.forms) if form.program not in programs.SET_UP)
        named = next((form for form in forms if any(is_named_in(said, each) for each in programs_in(form))), None)
        form = named or culprit
        is_program_alone = named and " ".join(form.name.split()[:2]) not in said
        owner = form.program if is_program_alone else form.name
        words = [] if is_program_alone or failure.call.command in said else list(form.step.words[1:20])
    held = (each for each in words if len(each) > 2 and each not in owner.split())
    word = next((each for each in held if is_named_in(said.lower(), posixpath.basename(each).lstrip("-").lower())), "")
    if not word and culprit and culprit.kind == "read" and not re.search(r"(?i)\btool\b", reason):
        # A hook that has no word against the reader itself objects to what was read.
        word = next((each for each in reversed(words) if re.fullmatch(r"[\w~/.-]*[./][\w.-]+", each)), "")
    name = failure.shown(f"{owner} {word}")
    key = f"{name} {failure.event.signature.id}"
    return Cause(Problem.CLIENT_HOOK, name, reason or NO_REASON, owner=owner, word=word, key=key)


def _whole_call(failure: Failure) -> Cause | None:
    event, error, form = failure.event, failure.headline(), failure.culprit
    signature, culprit = event.signature, event.culprit
    if signature.category == "timeout":
        error = next((failure.shown(line) for line in reversed(failure.lines) if "timed out" in line), error)
    # A command that reports on something else, such as CI, fails when that does.
    is_report = signature.category == "unknown" and is_polling(verbs_of(culprit))
    # A path that could not be blamed, such as a temporary one, is no fault of the tool that looked for it.
    is_lookup = culprit.kind in ("read", "search", "edit", "inspect") and signature.category == "not_found"
    is_listing = (culprit.kind in ("read", "search") and len(failure.lines) > 3) or error.startswith(("head:", "tail:"))
    is_vague = is_lookup or is_listing or is_report or signature.category in _PASSING
    # An outage gets a cooldown, which ends. A lesson would outlast it.
    is_outage = (not form or bool(event.service)) and is_outage_like(event)
    is_vague = is_vague or is_outage or bool(re.search(_NO_CAUSE, signature.text))
    if not form:
        if NO_TEXT in signature.text and culprit.kind == "other":
            return None
        tool, error = culprit.tool, without_personal(error, failure.args) if culprit.kind == "other" else error
        # The record that was not found, such as a task with its id, belongs to one call only.
        is_one_off = error != failure.headline() and signature.category == "not_found"
        is_work = is_vague or is_one_off or culprit.kind in ("shell", "code") or signature.category == "exception"
        return Cause(Problem.FAILING_TOOL, tool, error, owner=tool, key=f"{tool} {signature.id}", needs_fix=is_work)
    own = programs.launched(form.step.words)
    if checks_format(own):
        # Whatever differs, one fix serves.
        name = plain_line(" ".join(own), 80)
        return Cause(Problem.RED_CHECK, name, error, owner=form.name, key=form.name, needs_fix=True)
    if failure.is_about_code or (event.is_red_check and (is_vague or signature.category in RED_CHECKS)):
        key = f"{form.name} {family_of(signature.text)[0]}"
        return Cause(Problem.RED_CHECK, form.name, error, owner=form.name, key=key, needs_fix=True)
    # One cause, such as a stale lock file, fails all commands alike. A vague error tells none apart.
    is_work = is_vague or (form.program in programs.INTERPRETERS and form.name == form.program)
    owner = form.name if signature.category == "timeout" or form.is_remote else form.program
    key = f"{owner} {signature.id}" if is_work or form.is_remote else signature.id
    return Cause(Problem.FAILING_COMMAND, form.name, error, owner=form.name, key=key, needs_fix=is_work)
