"""Reads a call as a run of checks: which they are, how they ended, and which failures they could have shown."""

import re
from itertools import pairwise

from ekglog.advice.checks.rows import NamedFailure
from ekglog.advice.lessons.forms import Form, forms_of
from ekglog.core.kinds import CallKind, Category, Status
from ekglog.core.text import plain_line
from ekglog.parse.calls import programs
from ekglog.parse.calls.checks import runs_tests, selection_of
from ekglog.parse.calls.folders import in_its_folder
from ekglog.parse.calls.outcome import proves_itself
from ekglog.parse.calls.variants import leaves_work_out
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.results import read_results

_CANNOT_START = (Category.NOT_FOUND, Category.USAGE)
# This client's shell stays in the folder that an earlier call went to.
_KEEPS_ITS_FOLDER = "claude-code"
_OTHER_MACHINES = programs.names("gh glab circleci ssh kubectl oc aws gcloud az")


class Run:
    def __init__(self, event: PreparedEvent) -> None:
        self.event = event
        call = in_its_folder(event.call, event.written.get("args", {}), event.base_folder)
        forms = forms_of(call, event.base_folder)
        self.results = read_results(event.log, event.base_folder)
        self.filters = " | ".join(" ".join(form.typed) for form in forms if form.step.is_filter)
        self.steps = [form for form in forms if not form.step.is_filter and form.program not in programs.SET_UP]
        # A command of an unknown name is a check if its output is a test runner's.
        is_known_by_output = self.results.runner and call.kind == CallKind.RUN and not any(map(_quotes, self.steps))
        found = [form for form in self.steps if form.kind == CallKind.CHECK]
        found = found or [form for form in self.steps if is_known_by_output and form.kind == CallKind.RUN][-1:]
        self.checks = [form for form in found if programs.DRY_FLAGS.isdisjoint(form.typed)]
        self.work = plain_line(" && ".join(f"{self.folder_of(form)} {command_of(form)}" for form in self.steps), 600)
        self.seconds = (event.duration_ms or 0) / 1000
        self.has_failed = event.status == Status.ERROR or bool(self.results.failed)
        # Behind a pipe, only the output can show that a check has passed.
        is_proven = proves_itself(call, event.exit_code) and not self.filters
        # Go counts nothing, so only the end of its output shows that nothing failed.
        is_uncounted = self.results.runner == "go" and bool(self.filters)
        is_green = self.results.is_green and (not is_uncounted or self.filters.startswith("tail"))
        self.has_passed = not self.has_failed and (is_proven or is_green)
        self.is_whole = self.has_passed or (self.results.is_complete and not is_uncounted)
        self.could_start = bool(self.results.runner) or event.signature.category not in _CANNOT_START

    @property
    def culprit(self) -> Form:
        """Return the check that most likely failed."""
        blamed = {step.words for step in self.event.culprit.steps}
        return next((form for form in reversed(self.checks) if form.step.words in blamed), self.checks[-1])

    def folder_of(self, form: Form) -> str:
        return form.folder or (self.event.agent == _KEEPS_ITS_FOLDER and self.event.shell_folder) or "."

    def shows_passing(self, name: str, failure: NamedFailure) -> bool:
        """Tell whether a known failure has passed. A clipped or narrower run says nothing of what it leaves out."""
        if any(name == each.name for each in self.results.failed):
            return False
        if name in self.results.passed:
            return True
        ran = self.checks if self.has_passed else [self.culprit] * self.is_whole
        return any(self._covers(form, name, failure) for form in ran)

    def _covers(self, form: Form, name: str, failure: NamedFailure) -> bool:
        folder, words = self.folder_of(form), programs.launched(form.step.words)
        if (folder, command_of(form)) == (failure.folder, failure.command):
            return True
        is_same_runner = form.name == failure.check or (self.results.runner == failure.runner and runs_tests(words))
        place = f"{failure.folder}/{failure.file}"
        if not is_same_runner or leaves_work_out(words) or not (folder == "." or f"{folder}/" in place):
            return False
        # Some runners name a test without its place, which is then known only from the command that ran it.
        about = f"{name} {place} {'' if '/' in failure.file else failure.command}"
        chosen = selection_of(words)
        paths = [each for each in chosen if re.search(r"/|\.\w+$", each) or f"{each}/" in about]
        names = (each.strip("^$") for each in chosen if each not in paths)
        is_in_paths = not paths or any(each in about for each in paths)
        return is_in_paths and all(any(part in about for part in each.split("|")) for each in names)


def _quotes(form: Form) -> bool:
    """Tell whether a step passes on the output of a run that was made earlier or elsewhere, such as CI's log."""
    is_fetched = form.kind in (CallKind.READ, CallKind.WEB) and form.step.joiner == "|"
    return is_fetched or form.program in _OTHER_MACHINES or "logs" in form.step.words[:3]


def command_of(form: Form) -> str:
    """Return a check as it was typed, without a wrapper such as `timeout 60`."""
    own = form.typed[max(len(form.typed) - len(form.step.words), 0) :]
    return plain_line(" ".join((*form.setup, *form.variables, *own)))


def is_partial(form: Form) -> bool:
    words = programs.launched(form.step.words)
    operands = (word for before, word in pairwise(words) if word not in form.name.split() and before != "-n")
    is_chosen = any(word in selection_of(words) or re.search(r"\w/\w|\w\.\w+$", word) for word in operands)
    return is_chosen or leaves_work_out(words)
