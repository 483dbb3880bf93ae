"""Spells the page's numbers, times and quotations."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from ekglog.core.times import LATEST, format_span, parse_time

_EVIDENCE = {
    "count": "lately",
    "count_before": "before",
    "sessions": "sessions",
    "tasks": "tasks",
    "trials": "first attempts",
}


def prose(text: str) -> Markup:
    """Escape every part of a message, and set what is in backticks as code."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in parts)


def without_count(message: str) -> str:
    """Return a lesson's message without its count of sessions, which the page shows beside it."""
    return re.sub(r" \([\d,]+ sessions?\)\.$", "", message)


def day(at: float | str) -> str:
    seconds = parse_time(at) or 0.0 if isinstance(at, str) else at
    moment = datetime.fromtimestamp(min(seconds, LATEST), UTC)
    return f"{moment.day} {moment:%b %Y}"


def minute(at: float) -> str:
    return f"{day(at)}, {datetime.fromtimestamp(min(at, LATEST), UTC):%H:%M}"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) < 1e12 else f"{value:.2g}"


def short(value: float) -> str:
    """Spell a number briefly, as in `12k`, for where there is little room."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if size <= value < 1e12:
            return f"{float(f'{value / size:.3g}'):g}{suffix}"
    return f"{value:.3g}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def latency(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else format_span(min(milliseconds / 1000, LATEST))


def facts(evidence: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the figures behind an insight, each with its label."""
    yield from ((label, number(evidence[key])) for key, label in _EVIDENCE.items() if key in evidence)
    if "p_value" in evidence:
        yield "p-value", f"{evidence['p_value']:.2g}"
