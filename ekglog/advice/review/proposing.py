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
        is_poor = not self.matches.failures or self.matches.passing > self.matches.failures
        verdict = f"Its trigger matches {self.matches}." + " It may need a sharper one." * is_poor
        return "\n  ".join((verdict, *self.examples))


def propose(
    layout: Layout, text: str, when: str | None, on_error: str | None, case: str | None, agent: str | None
) -> TriedProposal:
    history = read_history(layout)
    troubles = troubles_in(history, with_words=True)
    if case is not None:
        case = by_prefix(case, [each.id for each in troubles], "case's id", "`ekglog review` lists them")
    answers = {
        each.id: Answered(sessions=each.sessions(), until=each.events[-1].at)
        for each in troubles
        if each.id == case or (case is None and on_error and covers(on_error, when or "", each))
    }
    return _tried(propose_lesson(layout, text, when, agent, on_error, case, answers), history)


def tried_proposals(layout: Layout) -> list[TriedProposal]:
    waiting = waiting_proposals(layout)
    history = read_history(layout) if waiting else []
    return [_tried(each, history) for each in waiting]


def _tried(proposal: Proposal, history: list[PreparedEvent]) -> TriedProposal:
    matches, examples = try_trigger(proposal.on_error, proposal.when, history)
    return TriedProposal(**asdict(proposal), matches=matches, examples=examples)
