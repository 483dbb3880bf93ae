"""Text from events is data. These functions bound it and keep it from acting as markup or terminal codes."""

from __future__ import annotations

import re
import zlib
from functools import lru_cache

from ekglog.redact import redact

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
# The same for text that goes to another task. Unlike the above, it shapes no signature, and so can be wider: it takes
# in accents and other alphabets, the `%40` of a URL, and an address that the end of a shortened line has cut.
_LETTER = r"A-Za-z\u00c0-\u052f"
_ANY_ADDRESS = (
    rf"(?a)(?<![\w{_LETTER}.+-])(?<!://)(?!git@)(?:[\w{_LETTER}.+-]|%2[Bb]|(?<=\w)'(?=\w)){{1,64}}+(?:@|%40)"
    rf"(?!v?\d+\.[\dx]\b|v?\d+\.\d)(?:(?:[{_LETTER}\d-]{{1,63}}+\.){{1,8}}"
    r"(?!(?:png|jpe?g|webp|svg|gif|[jt]sx?|json|service|socket|timer)\b)"
    rf"[{_LETTER}]{{2,24}}+(?!\w|-\w|\.\w)|[{_LETTER}\d.-]{{0,63}}+(?=…))"
)
# What stands before or after `user@host` where it is a login.
_BEFORE_LOGIN = r"(?:(?<![\w.-])(?:ssh|autossh|mosh|sftp|ssh-copy-id)(?: +-\S+(?: +[^\s-]\S*)?)* +[\"']?|://[^\s/]*:)\Z"
_AFTER_LOGIN = r":[/~]|:[\w.-]+/|: Permission denied \(|'s password"
_COPYING = r"(?<![\w.-])(?:scp|rsync|sshfs|git) [^\n;&|]*\Z"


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
    return clip(redact(clip(text, REDACTED_CHARS)), limit)


def safe_log(text: str) -> str:
    """Return an error text as the writer would store it, so that it has one signature however it arrives."""
    return excerpt(text, LOG_CHARS)


def one_line(text: str, limit: int = 200) -> str:
    """Return one redacted line of printable characters, cut to `limit`."""
    if "\x1b" in text:
        text = re.sub(_TERMINAL_CODES, "", redact(text))
    text = redact(text)
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text[: limit * 20])
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def mask_addresses(text: str) -> str:
    """Return the text with each e-mail address replaced by `<email>`."""
    return re.sub(_ADDRESS, "<email>", text) if "@" in text else text


def without_addresses(text: str, mask: str = "<email>") -> str:
    """Return the text with no e-mail address, fit for another task's prompt. Logins, remotes and versions stay."""

    def masked(found: re.Match[str]) -> str:
        before, after = text[max(found.start() - 300, 0) : found.start()], text[found.end() : found.end() + 100]
        is_remote_path = after.startswith(":") and re.search(_COPYING, before)
        return found[0] if is_remote_path or re.search(_BEFORE_LOGIN, before) or re.match(_AFTER_LOGIN, after) else mask

    return re.sub(_ANY_ADDRESS, masked, text) if "@" in text or "%40" in text else text


def has_address(text: str) -> bool:
    return without_addresses(text) != text


def code_span(line: str) -> str:
    """Return a Markdown code span that holds the line unchanged, whatever backticks it has."""
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


@lru_cache(maxsize=1024)
def quoted(text: str, limit: int = 160, *, keep_addresses: bool = False) -> str:
    """Return a Markdown code span, inside which nothing can open a heading, a link, a tag or a fence.

    Any task may come to read it, so e-mail addresses are masked.
    """
    # Redaction comes first, since a password in a URL looks like the start of an address.
    text = text if keep_addresses or not has_address(text) else without_addresses(redact(text))
    return "`" + (one_line(text, limit).replace("`", "'").replace("](", "] (") or " ") + "`"


@lru_cache(maxsize=8192)
def safe_name(name: str) -> str:
    """Return a task, tool or provider name that is fit to store and show. Names that differ stay different."""
    name = name.strip()
    shown = one_line(name, NAME_CHARS)
    if shown == name:
        return name
    suffix = f"~{digest(name)[:8]}"
    suffixed = f"{shown[: NAME_CHARS - 10]} {suffix}".strip()
    # A safe name is its own safe name, so that what is shown can be asked about.
    return suffixed if one_line(suffixed, NAME_CHARS) == suffixed else suffix
