"""Takes an agent's proposal, tries its trigger on the history, and notes the cases that it answers."""

from dataclasses import asdict, dataclass

from ekglog.advice.lessons.evidence import by_prefix
from ekglog.advice.lessons.written.proposals import Answered, Proposal, propose_lesson, waiting_proposals
from ekglog.advice.review.cases import troubles_in
from ekglog.advice.review.dossier import covers
from ekglog.advice.review.history import read_history
from ekglog.advice.review.triggers import Matches, try_trigger
from ekglog.core.layout import Layout
from ekglog.parse.prepared import PreparedEvent


@dataclass(kw_only=True)
class TriedProposal(Proposal):
    matches: Matches
    # Some of the calls that it matches, in words.
    examples: list[str]

    @property
    def verdict(self) -> str:
        if not (self.on_error or self.when):
            return "It has no trigger, so it would be told at each session's start."
        verdict = f"Its trigger matches {self.matches}."
        if not self.matches.failures:
            verdict += " Take words that the failing output itself holds."
        elif self.on_error and self.matches.passing > self.matches.failures:
            verdict += " It may need a sharper one."
        return "\n  ".join((verdict, *self.examples))


def propose(
    layout: Layout, text: str, when: str | None, on_error: str | None, case: str | None, agent: str | None
) -> TriedProposal:
    """Keep a proposal. It answers the cases whose ids `case` lists, and those that its trigger covers."""
    history = read_history(layout)
    troubles = troubles_in(history, with_words=True)
    ids = [each.id for each in troubles]
    prefixes = [] if case is None else case.split() or [case]
    named = [by_prefix(prefix, ids, "case's id", "`ekglog review` lists them") for prefix in prefixes]
    answers = {
        each.id: Answered(sessions=each.sessions(), until=each.events[-1].at)
        for each in troubles
        if each.id in named or (on_error and covers(on_error, when or "", each))
    }
    return _tried(propose_lesson(layout, text, when, agent, on_error, " ".join(named), answers), history)


def tried_proposals(layout: Layout) -> list[TriedProposal]:
    waiting = waiting_proposals(layout)
    history = read_history(layout) if waiting else []
    return [_tried(each, history) for each in waiting]


def _tried(proposal: Proposal, history: list[PreparedEvent]) -> TriedProposal:
    matches, examples = try_trigger(proposal.on_error, proposal.when, history)
    return TriedProposal(**asdict(proposal), matches=matches, examples=examples)
