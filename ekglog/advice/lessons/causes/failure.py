"""Holds a failed call in the form that the rules and their finders read."""

import re
from typing import Any

from ekglog.advice.lessons.forms import Form, forms_of
from ekglog.core.text import plain_line
from ekglog.parse.calls.call import relative
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures.cleaning import plain

_EDGE_LINES = 60
_LINE_CHARS = 400
# A test runner's own summary of a run in which a test failed.
_RED_TESTS = (
    r"(?im)\b(?:tests?|runs?|examples?|assertions?)\b.{0,60}"
    r"(?:\b[1-9]\d* fail(?:ed|ures?)\b|\b(?:failures|errors): +[1-9])"
    r"|^Failed! +- Failed: +[1-9]|^Test Run Failed|There were failing tests"
)
_PLACE_IN_CODE = r"\w\.\w{1,5}(?::\d+|\(\d+,\d+\))"


class Failure:
    def __init__(self, event: PreparedEvent) -> None:
        self.event, self.call, self.checkout = event, event.call, event.base_folder
        self.args: dict[str, Any] = event.written.get("args", {})
        # The call passed as a whole, so only a complaint that is plainly its own counts.
        self.is_hidden = event.status != "error"
        # MSBuild names what it refused on a line of its own.
        log = re.sub(r"\s*\n *Switch: ", " Switch: ", plain(event.log))
        lines = [line.strip()[:_LINE_CHARS] for line in log.splitlines() if line.strip()]
        # Some runners quote the code round an error, with numbered lines.
        lines = [line for line in lines if not re.match(r">? ?\d+ \|", line)]
        self.lines = lines if len(lines) <= 2 * _EDGE_LINES else lines[:_EDGE_LINES] + lines[-_EDGE_LINES:]
        self.text = "\n".join(self.lines)
        self.lowered = self.text.lower()
        self.forms = forms_of(self.call, self.checkout)
        self.has_red_tests = bool(self.forms) and (
            event.signature.category == "test_failure" or bool(re.search(_RED_TESTS, self.text))
        )
        # The code is at fault, and not the way in which it was run.
        self.is_about_code = self.has_red_tests or (event.is_red_check and bool(re.search(_PLACE_IN_CODE, self.text)))

    @property
    def culprit(self) -> Form | None:
        """Return the command that a one-line error opens with, or else the one that most likely failed."""
        steps = main_steps(list((self.call if self.is_hidden else self.event.culprit).steps))
        last = next((form for form in self.forms if steps and form.step.words == steps[-1].words), None)
        opening = re.split(r":? ", "".join(self.lines[:1]))[:2] if last and len(self.lines) == 1 else []
        return next((form for form in (last, *self.forms) if form and form.program in opening), last)

    def shown(self, line: str) -> str:
        """Return a line of the error as a lesson keeps it."""
        return plain_line(relative(line, self.checkout))

    def headline(self) -> str:
        """Return the line that the signature was made from, with nothing masked."""
        signature = self.event.signature.text
        if not re.search(r"<\w+>|…", signature):
            return signature
        words = set(re.findall(r"[^\W\d]{3,}", signature))
        best = max(self.lines, key=lambda line: len(words.intersection(re.findall(r"[^\W\d]{3,}", line))), default="")
        return self.shown(best) or signature
