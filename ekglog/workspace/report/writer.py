"""Makes the report and puts it in its file."""

import os
from typing import Any

from ekglog.advice.policy.advisor import Advisor
from ekglog.core.errors import UnusableFile
from ekglog.core.files import replace_file
from ekglog.core.layout import Layout
from ekglog.core.system import locked
from ekglog.core.times import format_time
from ekglog.state.fold.engine import Engine
from ekglog.workspace.publish.publisher import Publisher
from ekglog.workspace.report.content import gather
from ekglog.workspace.report.render import render


def write_report(engine: Engine, output: str | None, window: str, at: float) -> dict[str, Any]:
    layout = engine.layout
    content = engine.read(
        lambda store: gather(Advisor(store, layout, engine.settings, at), Publisher(engine).analysis(store), window)
    )
    page = render(content, os.path.basename(layout.root))
    try:
        path = _save_as(output, page, layout) if output else _save(page, layout)
    except OSError as error:
        raise UnusableFile(f"write the report to {output or layout.derived}", error.strerror or error) from error
    span = content["span"]
    return {
        "path": path,
        "bytes": len(page),
        "window": window,
        "since": span and format_time(span.since),
        "until": span and format_time(span.until),
        "calls": content["total"]["calls"] if span else 0,
        "attention": len(content["concerns"]),
        "findings": content["lessons"].finding_count,
    }


def _save(page: bytes, layout: Layout) -> str:
    if not os.path.isdir(layout.derived):
        # A query makes no workspace.
        return _save_as("ekglog-report.html", page, layout)
    with locked(layout.publish_lock, layout.file_mode()):
        replace_file(path := layout.own("report.html"), page, layout.file_mode())
    return path


def _save_as(output: str, page: bytes, layout: Layout) -> str:
    path = os.path.abspath(os.path.expanduser(output))
    layout.check_not_log(path, "the report")
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device must be written to, not replaced.
        with open(path, "wb") as file:
            file.write(page)
    else:
        replace_file(os.path.realpath(path), page, layout.file_mode())
    return path
