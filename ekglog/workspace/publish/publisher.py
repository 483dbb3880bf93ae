"""Brings the published files level with the log. A file whose content has not changed is left alone."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.opening_brief import brief_lessons
from ekglog.advice.policy.overview import overview
from ekglog.advice.strategies.consolidate import consolidate
from ekglog.advice.strategies.knowledge import Knowledge
from ekglog.core.files import read_text, remove, replace_file, trying_to
from ekglog.core.json_text import to_json
from ekglog.core.system import locked
from ekglog.core.times import parse_time
from ekglog.state.fold.engine import Engine
from ekglog.state.log.tail import live_line_count
from ekglog.state.store.database import Store
from ekglog.workspace.publish.advice_page import render_advice
from ekglog.workspace.publish.ignoring import ignore_notes
from ekglog.workspace.publish.insight_files import analysis_of, insight_content, render_insights
from ekglog.workspace.publish.last_brief import publish_brief
from ekglog.workspace.publish.snapshot import snapshot
from ekglog.workspace.publish.turns import worked_out


class Publisher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._layout = engine.layout

    def publish_advice(self) -> float | None:
        """Write the advice and the brief. Return the time at which the clock alone will change them, if it will.

        It does not wait for the slow stage. While that lags, the advice says `behind` and the last brief stands.
        """
        with self._publishing():
            now = time.time()
            content = self._engine.read(lambda store: self._advice(store, now), must_store=True, slow_sec=0)
            self._write(self._layout.advice_json, f"{to_json(content, indent=True)}\n")
            self._write(self._layout.advice_md, render_advice(content))
        waiting = (*content["tasks"].values(), *content["providers"], *content["outages"])
        deadlines = (parse_time(item["retry_at"]) for item in waiting)
        return min((deadline for deadline in deadlines if deadline and deadline > now), default=None)

    def _advice(self, store: Store, now: float) -> dict[str, Any]:
        advisor = Advisor(store, self._layout, self._engine.settings, now)
        told = brief_lessons(advisor)
        content = overview(advisor, told=told)
        if self._engine.lags:
            content["behind"] = True
            for advice in content["tasks"].values():
                advice["behind"] = True
        else:
            publish_brief(self._layout, told.lines, told.lessons)
        return {"version": content["version"], "line_count": _line_count(store)} | content

    def publish_snapshot(self) -> None:
        """Write the snapshot, or remove an old one if the settings turn it off."""
        with self._publishing():
            if not self._engine.settings.write_snapshot:
                remove(self._layout.snapshot)
                return
            lines = self._engine.read(_line_count, must_store=True, slow_sec=0)
            self._write(self._layout.snapshot, f"{to_json(snapshot(self._layout.log, lines, time.time()))}\n")

    def publish_insights(self) -> None:
        # Under a lock of their own, since they are slow and advice must not wait for them.
        with worked_out(self._insights, self._layout.insights_lock, self._layout.file_mode()) as content:
            self._write(self._layout.insights_json, f"{to_json(content, indent=True)}\n")
            self._write(self._layout.insights_md, render_insights(content))
            with suppress(OSError):  # Release 0.1 leaves its notes in sight of git.
                ignore_notes(self._layout)

    def export_insights(self, path: str) -> None:
        self._layout.check_not_log(path, "the export")
        with trying_to("export the insights"):
            Path(path).write_text(render_insights(self._insights()), encoding="utf-8")

    def _insights(self) -> dict[str, Any]:
        return self._engine.read(lambda store: insight_content(analysis_of(store, self._layout), time.time()))

    def publish_knowledge(self) -> Knowledge:
        lock, mode = self._layout.knowledge_lock, self._layout.file_mode()
        with worked_out(lambda: self._engine.read(consolidate), lock, mode) as content:
            self._write(self._layout.knowledge, to_json(msgspec.to_builtins(content)))
        return content

    @contextmanager
    def _publishing(self) -> Iterator[None]:
        """Hold a lock while reading and writing, so that an older answer cannot overwrite a newer one."""
        with trying_to("publish"), locked(self._layout.publish_lock, self._layout.file_mode()):
            yield

    def _write(self, path: str, text: str) -> None:
        """Write the text, unless only an `updated_at` differs from the file's."""
        if _undated(read_text(path)) != _undated(text):
            replace_file(path, text.encode(), self._layout.file_mode())


def _line_count(store: Store) -> int:
    return live_line_count(store.progress["position"])


def _undated(json_text: str) -> str:
    return re.sub(r'"updated_at": ?"[\dTZ:-]*"', "", json_text, count=1)
