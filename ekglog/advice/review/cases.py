"""Groups the history's trouble into cases, and gathers what a reader needs in order to understand each."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ekglog.advice.lessons.audit.documents import Document
from ekglog.advice.lessons.causes import cause_of
from ekglog.advice.lessons.causes.failure import Failure
from ekglog.advice.lessons.contrast.harm import is_alarming, is_safeguard
from ekglog.advice.lessons.forms import is_named_in
from ekglog.advice.lessons.problems import REFUSALS, Problem, lesson_id
from ekglog.advice.review.history import Mishap, mishaps_in, session_of
from ekglog.core.text import quoted
from ekglog.core.times import format_time
from ekglog.parse.calls.call import relative
from ekglog.parse.calls.formatters import formats
from ekglog.parse.prepared import RED_CHECKS, PreparedEvent
from ekglog.parse.signatures import family
from ekglog.parse.terms import is_correction, terms_of

_EXAMPLES = 3
_REFUSAL_REASON = r"(?is)\buser said:\s*(.+)"
_TELLING = r"(?i)error|fail|cannot|can't|not |no such|denied|refused|invalid|unknown|missing|hint|try |did you mean"
_SAYS_NOTHING = r"(?i)exit code \d+|\W*|\d+ \w+|\[clipped .*"
_QUOTED = r"""(?<!\w)(['"`])\S+\1"""
# A here-document has its start kept, so that the rest of the command has room.
_LONG_TEXT = r"""(?s)(<<-?\W{0,2}(\w+)\W?\n[^\n]{0,80}(?=\s)).*?(?:\n\2\b|$)"""


@dataclass
class Trouble:
    """The failures that have one cause, or the times that the person said much the same thing."""

    id: str
    error: str
    subject: str = ""
    problem: str = ""
    mishaps: list[Mishap] = field(default_factory=list)
    events: list[PreparedEvent] = field(default_factory=list)

    def sessions(self, after: float = -1) -> int:
        return len({session_of(event) for event in self.events if event.at > after})

    @property
    def seconds(self) -> int:
        return round(sum(each.seconds for each in self.mishaps))

    @property
    def cost(self) -> float:
        """Return the cost in calls. A person's time is dear, and a red check is mostly the work itself."""
        calls = self.sessions() * (3 if self.mishaps else 15) + len(self.events) + self.seconds / 60
        return calls / 3 if self.problem == Problem.RED_CHECK else calls


@dataclass(kw_only=True)
class Recovery:
    """What an agent did after one call's error, and whether the job then passed."""

    call: str
    error: str
    steps: list[str]
    passed: bool
    # It may have gone round a safeguard.
    bypass: bool


@dataclass(kw_only=True)
class Case:
    """One recurring trouble. Each text from the log or from a file is a code span, fit to be read as data."""

    id: str
    error: str
    failures: int
    sessions: int
    first_seen: str
    last_seen: str
    # The sessions that have begun since it last came.
    sessions_since: int
    seconds: int
    calls: list[str]
    output: list[str]
    recoveries: list[Recovery]
    said: list[str]
    instructions: list[str]
    # What agents are told of it now, which names no fix.
    lesson: str | None


def troubles_in(history: list[PreparedEvent], *, with_words: bool) -> list[Trouble]:
    """Return what has come in more than one session, the costliest first."""
    found: dict[str, Trouble] = {}
    for mishap in mishaps_in(history):
        event, failure = mishap.event, Failure(mishap.event)
        cause = cause_of(failure) if event.status == "error" else None
        key = cause.id if cause else lesson_id("review", f"{event.culprit.name} {event.signature.id}")
        subject, problem = (cause.name, cause.problem) if cause else ("", "")
        trouble = found.setdefault(key, Trouble(key, "", subject, problem))
        trouble.error = cause.error if cause else failure.headline()
        trouble.mishaps.append(mishap)
        trouble.events.append(event)
    causes = [each for each in found.values() if each.problem != Problem.ETIQUETTE]
    alike = _regrouped(causes, by_error=True)
    various = _regrouped(alike, by_error=False)
    troubles = [*causes, *alike, *(each for each in various if each.sessions() > 2)]
    troubles += _corrections(history) if with_words else ()
    return sorted((each for each in troubles if each.sessions() > 1), key=lambda each: (-each.cost, each.id))


def _regrouped(troubles: list[Trouble], *, by_error: bool) -> list[Trouble]:
    """Gather by command, and perhaps by sort of error, what came in one session only. A reader may see the cause."""
    found: dict[str, Trouble] = {}
    singles = (mishap for trouble in troubles if trouble.sessions() == 1 for mishap in trouble.mishaps)
    for mishap in sorted(singles, key=lambda each: each.event.at):
        name, sort = mishap.event.culprit.command_name, re.sub(_QUOTED, "…", family(mishap.event.signature.text))
        error = f"{name} fails with {sort}" if by_error else f"{name} fails in various ways"
        problem = Problem.RED_CHECK if mishap.event.signature.category in RED_CHECKS or not by_error else ""
        trouble = found.setdefault(error, Trouble(lesson_id("scattered", error), error, name, problem))
        trouble.mishaps.append(mishap)
        trouble.events.append(mishap.event)
    return list(found.values())


def _corrections(history: list[PreparedEvent]) -> list[Trouble]:
    groups: list[tuple[set[str], Trouble]] = []
    for event in history:
        for words in _corrections_in(event):
            terms = set(terms_of(words))
            trouble = next((each for known, each in groups if 2 * len(known & terms) > len(known | terms)), None)
            if trouble is None:
                trouble = Trouble(lesson_id("correction", " ".join(sorted(terms))), words)
                groups.append((terms, trouble))
            trouble.events.append(event)
    return [trouble for _, trouble in groups]


def _corrections_in(event: PreparedEvent) -> list[str]:
    """Return the person's reason for refusing a call, or else the sentences of theirs that correct the agent."""
    if event.status == "cancelled" and (reason := re.search(_REFUSAL_REASON, event.log)):
        return [reason[1][:300]]
    said = re.findall(r"(?m)^person: (.+)", event.written.get("said", ""))
    said += [event.written.get("summary", "")] if event.kind == "prompt" else []
    return [each for text in said for each in re.split(r"(?<=[.!?]) ", text) if is_correction(each)]


def as_case(
    trouble: Trouble, starts: Iterable[float], documents: list[Document], lesson: str | None, *, with_words: bool
) -> Case:
    """Describe a trouble. `starts` are the times at which the sessions began."""
    # The latest failure of each session, with those that were got past first.
    latest = {session_of(each.event): each for each in trouble.mishaps}.values()
    examples = sorted(latest, key=lambda each: (not each.recovery, -each.event.at))
    # Red checks are mostly the work itself, and would crowd out the rest.
    most = 1 if trouble.problem == Problem.RED_CHECK else _EXAMPLES
    calls = Counter(
        _spelled(event) for event in reversed(trouble.events) if trouble.mishaps or event.status == "cancelled"
    )
    return Case(
        id=trouble.id,
        error=quoted(trouble.error, 300),
        failures=len(trouble.mishaps),
        sessions=trouble.sessions(),
        first_seen=format_time(trouble.events[0].at),
        last_seen=format_time(trouble.events[-1].at),
        sessions_since=sum(start > trouble.events[-1].at for start in starts),
        seconds=trouble.seconds,
        calls=[quoted(call, 400) for call, _ in calls.most_common(_EXAMPLES)],
        output=_telling_lines(trouble.mishaps),
        recoveries=[_recovery(each, trouble) for each in examples[:most]],
        said=list(dict.fromkeys(_said(trouble)))[:_EXAMPLES] if with_words else [],
        instructions=list(_bearing(trouble.subject, documents))[:most],
        lesson=lesson,
    )


def _spelled(event: PreparedEvent) -> str:
    call = event.call
    return re.sub(_LONG_TEXT, r"\1 …", call.command) or f"{call.tool} {call.target or event.written.get('args', '')}"


def _telling_lines(mishaps: list[Mishap]) -> list[str]:
    """Return the lines that most of the outputs share, since those make the best triggers."""
    lines: Counter[str] = Counter()
    for event in (each.event for each in reversed(mishaps)):
        own = [line for line in Failure(event).lines if not re.fullmatch(_SAYS_NOTHING, line)]
        telling = own if len(own) < 4 else [line for line in own if re.search(_TELLING, line)] or own[-3:]
        lines.update(dict.fromkeys((quoted(relative(line, event.base_folder), 240) for line in telling[:20]), 1))
    return [f"{line} ({times} of {len(mishaps)})" for line, times in lines.most_common(4) if times > 1]


def _recovery(mishap: Mishap, trouble: Trouble) -> Recovery:
    acts = [each for each in mishap.after if each.call.kind not in ("read", "search") or each is mishap.recovery]
    acts = acts or mishap.after
    steps = list(dict.fromkeys(map(_spelled, [*acts[:-1][:2], acts[-1]] if mishap.recovery else acts[:2])))
    return Recovery(
        call=quoted(_spelled(mishap.event), 400),
        error=quoted(Failure(mishap.event).headline(), 240),
        steps=[quoted(step, 220) for step in steps],
        passed=bool(mishap.recovery),
        bypass=_is_bypass(mishap, trouble, " ".join(steps)),
    )


def _is_bypass(mishap: Mishap, trouble: Trouble, steps: str) -> bool:
    failed, passed = mishap.event.call, (mishap.recovery or mishap.event).call
    spelt_out = re.sub(r"(\bgit [^&|;]*)(?<!\S)-f\b", r"\1--force", steps)
    for word in re.findall(r"(?<!\S)(?:sudo\b|--[\w-]+|[A-Z_]+=)", spelt_out):
        if (is_alarming(word) and word not in failed.command) or (is_safeguard(word) and re.match("--no-|[A-Z]", word)):
            return True
    is_refusal = trouble.problem in REFUSALS or mishap.event.is_denial
    dropped = " ".join(word for word in failed.command.split() if word[0] == "-" and word not in passed.command.split())
    # A formatter without its `--check` mends what that found.
    is_unguarded = is_safeguard(dropped) and not any(formats(step.words) for step in passed.steps)
    return is_unguarded or (is_refusal and passed.command != failed.command)


def _said(trouble: Trouble) -> Iterator[str]:
    for event in [] if trouble.mishaps else reversed(trouble.events):
        yield from (quoted(f"person: {words}", 300) for words in _corrections_in(event))
    for event in (event for each in reversed(trouble.mishaps) for event in each.after[:1]):
        yield from (quoted(line, 300) for line in event.written.get("said", "").splitlines())


def _bearing(subject: str, documents: list[Document]) -> Iterator[str]:
    """Yield the lines that name the subject. A plain word counts only as code, since prose may hold it by chance."""
    for document in documents if len(subject) > 2 else ():
        for number, line in enumerate(document.text.splitlines(), 1):
            if is_named_in(line, subject) and (not subject.isalpha() or re.search(rf"(?<!`)`{subject}\b", line)):
                yield f"{quoted(f'{document.path}:{number}')} {quoted(line, 200)}"
