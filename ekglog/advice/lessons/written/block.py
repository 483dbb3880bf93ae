"""Keeps lessons in one marked block of a Markdown file, and every other byte of the file as it is."""

import os
import re
from contextlib import suppress
from glob import escape, glob

from ekglog.advice.lessons.wording import written_line
from ekglog.advice.lessons.written.entries import WrittenLesson
from ekglog.core.errors import EkglogError
from ekglog.core.files import is_within
from ekglog.core.layout import Layout
from ekglog.core.markdown import blocks
from ekglog.core.text import one_line

_BEGIN, _END = "<!-- ekglog:begin -->", "<!-- ekglog:end -->"
_OPENING = ("## Lessons for agents", "", "`ekglog lessons share --to` rewrites this block, so edit outside it.", "")
_MARKER = rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*<!--[ \t]*ekglog:(begin|end)[ \t]*-->[ \t]*\r?$"
_MOST_BYTES = 2_000_000
_NOT_MARKDOWN = (".toml", ".json", ".jsonl", ".jsonc", ".yaml", ".yml", ".db", ".py", ".sh", ".js", ".ts")


class MarkdownFile:
    """Holds a file's bytes on either side of the block. It raises at once if the file must be left alone."""

    def __init__(self, path: str, layout: Layout) -> None:
        self.path = path
        self._content = content = _checked_content(path, layout)
        self._newline = b"\r\n" if b"\r\n" in content else b"\n"
        markers = _markers(content)
        if [marker[1] for marker in markers] == [b"begin", b"end"]:
            start, end = markers[0].end() + 1, markers[1].start()
            self._before, self._after = content[:start], content[end:]
            # The lessons that the block holds, as `block_line` gives them.
            self.lines = re.findall(r"(?m)^- (.*?)\r?$", content[start:end].decode(errors="replace"))
        elif markers:
            found = (f"{each[1].decode()} at line {len(content[: each.end()].splitlines())}" for each in markers[:6])
            raise EkglogError(f"{path} has ekglog's {', '.join(found)}; leave one {_BEGIN} and after it one {_END}")
        else:
            ended = content + self._newline * (bool(content) and not content.endswith(b"\n"))
            spaced = ended + self._newline * (bool(ended) and not ended.endswith(self._newline * 2))
            self._before, self._after = spaced + _BEGIN.encode() + self._newline, _END.encode() + self._newline
            self.lines = []
        self._has_block = bool(markers)

    def with_lines(self, lines: list[str]) -> bytes | None:
        """Return the file's content with these lessons in the block, or None if that changes nothing."""
        inside = "".join(line + "\n" for line in _inside(lines)).encode().replace(b"\n", self._newline)
        if not inside.isascii() and self._content.decode(errors="ignore").encode() != self._content:
            raise _not_utf_8(self.path)
        content = self._before + inside + self._after
        return content if content != self._content and (lines or self._has_block) else None


def _markers(content: bytes) -> list[re.Match[bytes]]:
    """Return the block's markers. Those in closed fenced code are a document's examples, and do not count."""
    markers = list(re.finditer(_MARKER, content))
    if not markers:
        return []
    fences = (block for block in blocks(content.decode("utf-8-sig", "replace")) if block.kind == "fence")
    # A fence that is never closed runs to the end, over a block that was added below it.
    quoted = {at for fence in fences if len(fence.content.splitlines()) < len(fence.lines) - 1 for at in fence.lines}
    return [marker for marker in markers if len(content[: marker.end()].splitlines()) - 1 not in quoted]


def blocks_near_top(layout: Layout) -> list[MarkdownFile]:
    """Return the files with lessons in a block, at the project's top or one folder down, as in `.claude`."""
    files = []
    for pattern in ("*.md", "*/*.md"):
        for path in sorted(glob(f"{escape(layout.root)}/{pattern}", include_hidden=True)):
            with suppress(EkglogError, OSError):
                files.append(MarkdownFile(path, layout))
    return [file for file in files if file.lines]


def block_line(lesson: WrittenLesson) -> str:
    """Return a lesson's line, in which nothing can open or close a comment."""
    clients = f"In {one_line(', '.join(lesson.agents))}: " if lesson.agents else ""
    return f"{clients}{written_line(lesson)}".replace("<!--", "<! --").replace("-->", "-- >")


def block_text(lines: list[str]) -> str:
    return "\n".join((_BEGIN, *_inside(lines), _END)) + "\n"


def _inside(lines: list[str]) -> list[str]:
    return [*_OPENING, *(f"- {line}" for line in lines)] if lines else []


def _checked_content(path: str, layout: Layout) -> bytes:
    layout.check_not_log(path, "the lessons")
    real = os.path.realpath(path)
    if real.lower().endswith(_NOT_MARKDOWN) or (os.path.exists(real) and not os.path.isfile(real)):
        raise EkglogError(f"{path} is no Markdown file; name one such as AGENTS.md, or leave out --to")
    # A repository can ship a link to any file of the user's.
    if not is_within(path, os.path.dirname(path)) and not is_within(path, layout.root):
        raise EkglogError(f"{path} is a link that leads out of its folder, to {real}; name that file if you mean it")
    if not os.path.exists(real):
        return b""
    if os.path.getsize(real) > _MOST_BYTES:
        raise EkglogError(f"{path} is over the limit of {_MOST_BYTES:,} bytes; name a smaller file")
    with open(real, "rb") as file:
        content = file.read()
    if b"\0" in content:
        raise _not_utf_8(path)
    return content


def _not_utf_8(path: str) -> EkglogError:
    return EkglogError(f"{path} is not in UTF-8, and is left as it is; save it as UTF-8 first")
