"""The part of `Workspace` that is about lessons."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ekglog.advice.lessons.answers import Brief, Finding, Lesson
from ekglog.advice.lessons.audit import find_sources
from ekglog.advice.lessons.audit.mending import apply_fixes
from ekglog.advice.lessons.brief import written_brief
from ekglog.advice.lessons.evidence import LessonEvidence
from ekglog.advice.lessons.queries import as_lesson
from ekglog.advice.lessons.ranking import Ranked, rank_lessons
from ekglog.advice.policy.answers import Listing
from ekglog.advice.policy.check import Verdict, check_call
from ekglog.advice.policy.opening_brief import opening_brief
from ekglog.core.errors import EkglogError
from ekglog.core.layout import current_place
from ekglog.workspace.facade.analysis import AnalysisMethods
from ekglog.workspace.facade.base import check_trust

if TYPE_CHECKING:
    from ekglog.advice.lessons.written.changes import LessonChange
    from ekglog.advice.lessons.written.sharing import Shared
    from ekglog.advice.review.dossier import Dossier
    from ekglog.advice.review.proposing import TriedProposal


class LessonMethods(AnalysisMethods):
    def lessons(self, *, all: bool = False, timeout: float | None = None) -> Listing[Lesson]:
        """List the mistakes that recur across sessions, the most useful first. `all` adds those that are over."""
        root = self.layout.root
        ranked, behind = self.engine.read_within(
            lambda store: rank_lessons(store.tables, root, every=all, root=root), timeout
        )
        return Listing(map(as_lesson, ranked), behind)

    def lesson(self, id: str) -> LessonEvidence:
        """Return a lesson with its evidence. Any unique start of its id will do."""
        from ekglog.workspace.report.lessons import explain

        return explain(self.engine, id)

    def brief(self, agent: str | None = None, *, timeout: float | None = None) -> Brief:
        """Return what the hook says at the start of a session in the current folder, for one client or for any."""
        checkout = self._checkout()
        if doubt := check_trust(self):
            logging.getLogger("ekglog").warning(doubt)
            return Brief(text=written_brief(self.layout.root, checkout, agent).text, lessons=[], behind=False)
        found, behind = self.engine.read_within(
            lambda store: opening_brief(self._advisor(store), checkout, "", agent=agent), timeout
        )
        return Brief(text=found.text, lessons=list(map(as_lesson, found.lessons)), behind=behind)

    def audit(self, fix: bool = False) -> list[Finding]:
        """List the lines of the project's instructions that teach a mistake. `fix` makes every edit, unasked."""
        checkout = self._checkout()
        lessons = self._ranked(checkout)
        findings = self.engine.read(lambda store: find_sources(lessons, checkout, store.tables))
        if fix:
            apply_fixes(findings, checkout)
        return findings

    def check(
        self,
        tool: str,
        args: dict[str, Any] | None,
        *,
        task: str | None = None,
        agent: str | None = None,
        checkout: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
    ) -> Verdict:
        """Say `allow`, `warn` or `deny` before a call. With no `checkout`, a command starts in the current folder."""
        if not isinstance(args, dict | None):
            raise EkglogError(f'args must be a dict, such as {{"command": "make"}}, not {args!r:.60}')
        top, folder = current_place(self.layout.root) if checkout is None else (os.fspath(checkout), "")
        task = None if task is None else str(task)
        judge = partial(check_call, task=task, agent=agent, checkout=top, folder=folder)
        verdict, behind = self.engine.read_within(lambda store: judge(self._advisor(store), tool, args or {}), timeout)
        verdict.behind = behind
        return verdict

    def add_lesson(
        self, text: str, when: str | None = None, *, deny: bool = False, on_error: str | None = None
    ) -> LessonChange:
        """Write a lesson into `ekglog-lessons.toml`. With `deny`, commands that start with `when` are to be stopped."""
        from ekglog.advice.lessons.written.changes import add_lesson

        return add_lesson(self.layout.root, text, when, deny, on_error)

    def review(self, limit: int | None = None) -> Dossier:
        """Return the costliest recurring trouble that no good lesson covers. `str` of it is the page for an agent."""
        from ekglog.advice.review.dossier import build_dossier

        checkout = self._checkout()
        return build_dossier(self.layout, self._ranked(checkout), checkout, limit, self.engine.settings.record_prompts)

    def propose_lesson(
        self,
        text: str,
        when: str | None = None,
        *,
        on_error: str | None = None,
        case: str | None = None,
        agent: str | None = None,
    ) -> TriedProposal:
        """Keep a lesson for a person to accept, and return it with what its trigger matches in the history."""
        from ekglog.advice.review.proposing import propose

        return propose(self.layout, text, when, on_error, case, agent)

    def proposals(self) -> list[TriedProposal]:
        """List the lessons that wait for a person, oldest first."""
        from ekglog.advice.review.proposing import tried_proposals

        return tried_proposals(self.layout)

    def edit_lesson(self, id: str, text: str) -> LessonChange:
        """Give a written or a learned lesson other words."""
        from ekglog.advice.lessons.written.changes import edit_lesson

        return edit_lesson(self.layout.root, self._ranked(self.layout.root), id, text)

    def remove_lesson(self, id: str) -> LessonChange:
        """Delete a written lesson, and mark a learned one unhelpful."""
        from ekglog.advice.lessons.written.changes import remove_lesson

        root = self.layout.root
        return remove_lesson(root, self._ranked(root), id, lambda key: self.feedback(key, "unhelpful"))

    def share_lessons(self, ids: Sequence[str] = (), *, to: str | None = None, dry_run: bool = False) -> Shared:
        """Copy these lessons, or else the most useful, into `ekglog-lessons.toml` or the Markdown file `to`."""
        from ekglog.advice.lessons.written.sharing import share_lessons

        return share_lessons(self.layout, self._ranked(self.layout.root), ids, to, dry_run=dry_run)

    def _ranked(self, checkout: str) -> list[Ranked]:
        return self.engine.read(lambda store: rank_lessons(store.tables, checkout, every=True, root=self.layout.root))

    def _checkout(self) -> str:
        return current_place(self.layout.root)[0]
