"""A failed call, in the form that the rules of blame read."""

import re
from collections.abc import Iterable
from typing import Any

from ekglog.advice.lessons.blame.places import remote_of
from ekglog.core.text import one_line
from ekglog.parse.calls.call import describe_step, relative
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures.cleaning import plain
from ekglog.parse.signatures.regexes import holds

_EDGE_LINES = 60
_LINE_CHARS = 400
# These are test runners' own summaries of a run in which a test failed.
_RED_TESTS = (
    r"(?m)^(?:\d+ (?:runs?|examples?|tests?|doctests?|propert(?:y|ies)|assertions?), )+"
    r"(?:[1-9]\d* failures?|0 failures, [1-9]\d* errors?(?! occurred))"
    r"|^Tests: +\d+, Assertions: \d+, .*(?:Failures|Errors): [1-9]|^Tests: +[1-9]\d* failed"
    r"|^Failed! +- Failed: +[1-9]|^Test summary: total: \d+, failed: [1-9]|^Test Run Failed\."
    r"|Tests run: \d+, +Failures: (?:[1-9]|0, Errors: [1-9])|^\d+ tests? completed, [1-9]\d* failed"
    r"|^Executed \d+ tests?, with (?:\d+ tests? skipped and )?[1-9]\d* failures?"
    r"|Test run with \d+ tests? .*failed after"
    r"|There were failing tests|Some tests failed\.$"
)
# Even among red tests, these lines are about the call.
_NOT_FROM_A_TEST = (
    r"(?:\S*/)?(?:(?:ba|z|da)?sh|\(eval\)):|flag provided but not defined|(?:E +)?ModuleNotFoundError: "
    r"|(?:Error: )?Cannot find (?:module|package) |LoadError: |cannot load such file"
)


class Failure:
    def __init__(self, event: PreparedEvent) -> None:
        self.event = event
        self.call = event.call
        self.args: dict[str, Any] = event.written.get("args", {})
        # The call passed as a whole, so only a complaint that is plainly its own counts.
        self.is_hidden = event.status != "error"
        # MSBuild names what it refused on a line of its own.
        log = plain(event.log)
        log = re.sub(r"\s*\n *Switch: ", " Switch: ", log) if "Switch: " in log else log
        lines = [line.strip()[:_LINE_CHARS] for line in log.splitlines() if line.strip()]
        self.lines = lines if len(lines) <= 2 * _EDGE_LINES else lines[:_EDGE_LINES] + lines[-_EDGE_LINES:]
        self.text = "\n".join(self.lines)
        self._lower = self.text.lower()
        self.has_red_tests = bool(self.call.steps) and (
            event.signature.category == "test_failure" or _sums_up_red_tests(self.text)
        )
        self.is_red_check = event.is_red_check or self.has_red_tests
        # What a red test prints is text from the code under test, whatever it seems to say of the call.
        self._telling = self._lines_beside_tests() if self.has_red_tests else self.lines
        steps = main_steps(list(event.culprit.steps))
        # The container or host in which the step at fault ran, if any.
        self.remote = remote_of(steps[-1].words) if steps else None

    def _lines_beside_tests(self) -> list[str]:
        steps = self.call.steps
        others = tuple(f"{step.words[0]}: " for step in steps if len(steps) > 1 and describe_step(step)[0] != "check")
        return [line for line in self.lines if line.startswith(others) or re.match(_NOT_FROM_A_TEST, line)]

    def lines_with(self, pattern: str, needles: tuple[str, ...] = ()) -> Iterable[re.Match[str]]:
        """Return each line's match. Given lower-case `needles`, only the lines that hold one are searched."""
        if needles and not holds(self._lower, needles):
            return ()
        lines = (line for line in self._telling if not needles or holds(line.lower(), needles))
        return filter(None, (re.search(pattern, line) for line in lines))

    def shown(self, line: str) -> str:
        """Return a line of the error as a lesson keeps it."""
        return one_line(relative(line, self.event.base_folder))

    def headline(self) -> str:
        """Return the line that the signature was made from, with nothing masked."""
        signature = self.event.signature.text
        if not re.search(r"<\w+>|…", signature):
            return signature
        words = set(re.findall(r"[A-Za-z]{3,}", signature))
        best = max(self.lines, key=lambda line: len(words.intersection(re.findall(r"[A-Za-z]{3,}", line))), default="")
        return self.shown(re.sub(r"[\w.+-]+@[\w-]+\.[\w.-]+", "<email>", best)) or signature


def _sums_up_red_tests(text: str) -> bool:
    # The pattern is slow to compile, and each of its forms holds one of these words.
    return holds(text, ("fail", "Fail", "Errors: ")) and bool(re.search(_RED_TESTS, text))
