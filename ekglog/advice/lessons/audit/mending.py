"""Writes the findings' replacements to their files, and keeps every other byte."""

import os
import re

from ekglog.advice.lessons.answers import Finding
from ekglog.advice.lessons.audit.documents import path_in_checkout
from ekglog.advice.lessons.audit.layout import LINE_END
from ekglog.core.decoding import decode_text
from ekglog.core.errors import EkglogError
from ekglog.core.files import rewrite
from ekglog.core.text import one_line

# Each way in which a file may hold its text: a byte order mark, and a codec.
_FORMS = (("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252"))


def apply_fixes(findings: list[Finding], checkout: str) -> None:
    """Write the replacements and mark their findings as fixed. If any file is refused, none is changed."""
    by_path: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.replacement is not None:
            by_path.setdefault(finding.path, []).append(finding)
    contents = {path: _mended(path, found, checkout) for path, found in by_path.items()}
    for path, content in contents.items():
        rewrite(os.path.join(checkout, path), content)
        for finding in by_path[path]:
            finding.fixed = True


def _mended(path: str, findings: list[Finding], checkout: str) -> bytes:
    target = os.path.join(checkout, path)
    if path_in_checkout(path, checkout) != path:
        raise _refusal(path, "is not a file of the checkout", "run `ekglog audit` again")
    may_write = os.access(target, os.W_OK) and os.access(os.path.dirname(target), os.W_OK)
    if not may_write or not os.stat(target).st_mode & 0o222:
        raise _refusal(path, "or its folder is read-only", "make it writable, or edit it by hand")
    with open(target, "rb") as file:
        data = file.read()
    text = decode_text(data)
    # Lines and their ends take turns.
    old = re.split(f"({LINE_END})", text)
    new = list(old)
    for finding in findings:
        at = 2 * (finding.line - 1)
        if old[at : at + 1] != [finding.text] or finding.replacement is None:
            raise _refusal(path, "has changed meanwhile", "run `ekglog audit` again")
        new[at] = finding.replacement
    for mark, codec in _FORMS:
        if (mark + text).encode(codec, "replace") == data:
            try:
                return (mark + "".join(new)).encode(codec)
            except UnicodeEncodeError:
                raise _refusal(path, f"is in {codec}, which cannot hold the new text", "save it as UTF-8") from None
    raise _refusal(path, "has bytes that are not valid text", "save it as UTF-8, or edit it by hand")


def _refusal(path: str, cause: str, remedy: str) -> EkglogError:
    return EkglogError(f"{one_line(path)} {cause}, so nothing was changed; {remedy}")
