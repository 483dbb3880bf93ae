"""Makes the report and puts it in its file."""

import os
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ekglog.advice.lessons.evidence import cost_text, told_text, trials_text
from ekglog.advice.policy.advisor import Advisor
from ekglog.core.errors import UnusableFile
from ekglog.core.files import replace_file
from ekglog.core.layout import Layout
from ekglog.core.system import locked
from ekglog.core.text import count, one_line
from ekglog.core.times import DAY, format_span, format_time
from ekglog.state.fold.engine import Engine
from ekglog.version import __version__
from ekglog.workspace.publish.insight_files import analysis_of
from ekglog.workspace.report import charts, wording
from ekglog.workspace.report.content import gather


def write_report(engine: Engine, output: str | None, window: str, at: float) -> dict[str, Any]:
    layout = engine.layout
    content = engine.read(
        lambda store: gather(Advisor(store, layout, engine.settings, at), analysis_of(store, layout), window)
    )
    page = _render(content, os.path.basename(layout.root))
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


def _render(content: dict[str, Any], title: str) -> bytes:
    """Return one HTML page, with no script and nothing to fetch."""
    pages = Environment(
        loader=PackageLoader("ekglog.workspace.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    spellings = (wording.prose, wording.day, wording.minute, wording.number, wording.short, wording.percent)
    pages.filters.update({each.__name__: each for each in (*spellings, wording.latency, wording.facts)})
    pages.filters.update({each.__name__: each for each in (cost_text, told_text, trials_text, wording.without_count)})
    pages.filters.update(counted=count, cut=one_line, lasting=format_span)
    pages.globals.update(ticks=charts.ticks, ceiling=charts.ceiling, bar_height=charts.bar_height, DAY=DAY)
    style = (files("ekglog.workspace.report") / "page" / "style.css").read_text(encoding="utf-8")
    page = pages.get_template("report.html").render(
        content,
        title=title,
        version=__version__,
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")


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
