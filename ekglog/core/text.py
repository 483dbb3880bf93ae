"""Text from events is data. These functions bound it and keep it from acting as markup or terminal codes."""

import re
import zlib
from functools import lru_cache

from ekglog.core.redact import redact, redact_content
from ekglog.core.redact.addresses import has_address as has_address
from ekglog.core.redact.addresses import without_addresses as without_addresses
from ekglog.core.redact.orders import without_orders
from ekglog.core.redact.outgoing import outgoing, without_closing_tags

LOG_CHARS = 12_000
# Far more than any excerpt keeps, and little enough to redact quickly.
REDACTED_CHARS = 100_000
NAME_CHARS = 200
_MARKER_CHARS = 60
_TERMINAL_CODES = r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)"

# Not a login for ssh or in a URL, a package's version, an image's scale or a systemd unit. A classic signature has
# `<n>` for its numbers.
_ADDRESS = (
    r"(?a)(?<![\w.+%-])(?<!://)(?<!<n>)(?!git@)(?:[\w.+%-]|<n>){1,64}+@(?!v?(?:\d+|<n>)\.(?:\d|<n>))"
    r"(?:(?:[A-Za-z\d-]|<n>){1,63}+\.){1,8}(?!(?:png|jpe?g|webp|svg|gif|[jt]sx?|json|service|socket|timer)\b)"
    r"[A-Za-z]{2,24}+(?![\w-]|\.\w|:[\w/~]|: [Pp]ermission denied|'s password)"
)


def digest(text: str) -> str:
    """Return sixteen hex digits that tell texts apart. They are quick to compute, but no defence against forgery."""
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def clip(text: str, limit: int) -> str:
    """Return at most `limit` characters: the head, the tail, and between them a line with a digest of the whole."""
    if len(text) <= limit:
        return text
    kept = max(limit - _MARKER_CHARS, 2) // 2
    return f"{text[:kept]}\n[clipped {len(text) - 2 * kept} chars, digest {digest(text)}]\n{text[-kept:]}"


def excerpt(text: str, limit: int) -> str:
    """Redact and clip the text. The cut comes last, so that it cannot hide a secret from the redactor."""
    return clip(redact_content(clip(text, REDACTED_CHARS)), limit)


def safe_log(text: str) -> str:
    """Return an error text as the writer would store it, so that it has one signature however it arrives."""
    return excerpt(text, LOG_CHARS)


def one_line(text: str, limit: int = 200) -> str:
    """Return `plain_line` of a text that has yet to be redacted, such as a query's, a file's or an exception's."""
    if "\x1b" in text:
        text = re.sub(_TERMINAL_CODES, "", redact(text))
    return plain_line(redact(text), limit)


def plain_line(text: str, limit: int = 200) -> str:
    """Return one line of printable characters, cut to `limit`."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in re.sub(_TERMINAL_CODES, "", text)[: limit * 20])
    return _cut(" ".join(text.split()), limit)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def mask_addresses(text: str) -> str:
    """Return the text with each e-mail address replaced by `<email>`."""
    return re.sub(_ADDRESS, "<email>", text) if "@" in text else text


def code_span(line: str) -> str:
    """Return a Markdown code span that holds the line unchanged, whatever backticks it has."""
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


@lru_cache(maxsize=1024)
def quoted(text: str, limit: int = 160, *, keep_addresses: bool = False, is_name: bool = False) -> str:
    """Return a Markdown code span, inside which nothing can open a heading, a link, a tag or a fence.

    Any task may come to read it, so it passes through `outgoing`, unless it is a person's and is to `keep_addresses`.
    """
    # The cut comes last, so that it cannot make a part of a secret look harmless.
    line = one_line(text, limit + NAME_CHARS)
    line = without_closing_tags(line) if keep_addresses else outgoing(line, is_name=is_name)
    return "`" + (_cut(line, limit).replace("`", "'").replace("](", "] (") or " ") + "`"


def quoted_error(error: str, limit: int = 160) -> str:
    """Return an error as `quoted` does, without its full stop and without any order to install something."""
    return quoted(without_orders(error.removesuffix(".")), limit)


@lru_cache(maxsize=8192)
def safe_name(name: str) -> str:
    """Return a name from a line of the log or from a query as it is stored. Names that differ stay different."""
    name = name.strip()
    shown = one_line(name, NAME_CHARS)
    if shown == name:
        return name
    suffix = f"~{digest(name)[:8]}"
    suffixed = f"{shown[: NAME_CHARS - 10]} {suffix}".strip()
    # A safe name is its own safe name, so that what is shown can be asked about.
    return suffixed if one_line(suffixed, NAME_CHARS) == suffixed else suffix
