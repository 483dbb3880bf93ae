"""Brings the published files level with the log. A file whose content has not changed is left alone."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson

from ekglog.advice.insights.analysis import Analysis
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.leads_and_strategies import knowledge_of
from ekglog.advice.policy.opening_brief import brief_lessons
from ekglog.advice.policy.overview import overview
from ekglog.advice.strategies.consolidate import consolidate
from ekglog.core.errors import UnusableFile
from ekglog.core.files import read_text, replace_file
from ekglog.core.system import locked
from ekglog.core.times import parse_time
from ekglog.state.fold.engine import Engine
from ekglog.state.log.tail import live_line_count
from ekglog.state.store.database import Store
from ekglog.workspace.publish.advice_page import render_advice
from ekglog.workspace.publish.ignoring import ignore_notes
from ekglog.workspace.publish.insight_files import insight_content, render_insights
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
            self.write_json(self._layout.advice_json, content, orjson.OPT_INDENT_2)
            self.write_text(self._layout.advice_md, render_advice(content))
        deadlines = (
            parse_time(item["retry_at"])
            for item in (*content["tasks"].values(), *content["providers"], *content["outages"])
        )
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
        # The count comes early, since `status` reads only the file's start.
        return {"version": content["version"], "line_count": live_line_count(store.progress["position"])} | content

    def publish_snapshot(self) -> None:
        """Write the snapshot, or remove an old one if the settings turn it off."""
        with self._publishing():
            if not self._engine.settings.write_snapshot:
                with suppress(FileNotFoundError):
                    os.unlink(self._layout.snapshot)
                return
            lines = self._engine.read(
                lambda store: live_line_count(store.progress["position"]), must_store=True, slow_sec=0
            )
            self.write_json(self._layout.snapshot, snapshot(self._layout.log, lines, time.time()))

    def publish_insights(self) -> None:
        # Under a lock of their own, since they are slow and advice must not wait for them.
        with worked_out(self._insights, self._layout.insights_lock, self._layout.file_mode()) as content:
            self.write_json(self._layout.insights_json, content, orjson.OPT_INDENT_2)
            self.write_text(self._layout.insights_md, render_insights(content))
            with suppress(OSError):  # Release 0.1 leaves its notes in sight of git.
                ignore_notes(self._layout)

    def export_insights(self, path: str) -> None:
        self._layout.check_not_log(path, "the export")
        text = render_insights(self._insights())
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)

    def _insights(self) -> dict[str, Any]:
        return self._engine.read(lambda store: insight_content(self.analysis(store), time.time()))

    def analysis(self, store: Store, session: str | None = None) -> Analysis:
        knowledge = knowledge_of(self._layout)
        return Analysis(store, self._layout.root, knowledge.insights if knowledge else (), session)

    def publish_knowledge(self) -> dict[str, Any]:
        lock, mode = self._layout.knowledge_lock, self._layout.file_mode()
        with worked_out(lambda: self._engine.read(consolidate), lock, mode) as content:
            self.write_text(self._layout.knowledge, orjson.dumps(content).decode())
        return content

    @contextmanager
    def _publishing(self) -> Iterator[None]:
        """Hold a lock while reading and writing, so that an older answer cannot overwrite a newer one."""
        try:
            with locked(self._layout.publish_lock, self._layout.file_mode()):
                yield
        except OSError as error:
            raise UnusableFile("publish", error) from error

    def write_text(self, path: str, text: str) -> None:
        if read_text(path) != text:
            replace_file(path, text.encode(), self._layout.file_mode())

    def write_json(self, path: str, content: dict[str, Any], option: int = 0) -> None:
        """Write the content, unless only its `updated_at` differs from the file's."""
        data = orjson.dumps(content, option=option | orjson.OPT_APPEND_NEWLINE)
        if _undated(read_text(path)) != _undated(data.decode()):
            replace_file(path, data, self._layout.file_mode())


def _undated(json_text: str) -> str:
    return re.sub(r'"updated_at": ?"[\dTZ:-]*"', "", json_text, count=1)
