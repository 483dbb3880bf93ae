"""Turns the gathered content into one HTML page, with no script and nothing to fetch."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ekglog.advice.lessons.evidence import cost_text, told_text, trials_text
from ekglog.core.text import count, one_line
from ekglog.core.times import DAY, format_span
from ekglog.version import __version__
from ekglog.workspace.report import charts, wording


def render(content: dict[str, Any], title: str) -> bytes:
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
