"""Decides which edits are offered: another spelling of the same file, where the repository itself bears it out.

A command that worked in place of another may be narrower, or right on one machine only, so none is ever offered.
"""

import posixpath
import re
from functools import cached_property

from ekglog.advice.lessons.audit.documents import repository_files
from ekglog.advice.lessons.audit.hits import Hit, Place
from ekglog.advice.lessons.audit.meaning import is_plain_pointer
from ekglog.advice.lessons.ranking import Ranked
from ekglog.advice.lessons.rows import Change
from ekglog.core.events import RELAYED_CHECKOUT
from ekglog.core.tracked import run_git
from ekglog.parse.calls.paths import project_path
from ekglog.state.store.table import Tables
from ekglog.state.trackers.sessions import footprint_of

# A name of these characters means the same in a shell and in Markdown.
_PLAIN_PATH = r"[\w.][\w./-]*"
_FEWEST_KNOWN_FILES = 3


class Respeller:
    def __init__(self, checkout: str, tables: Tables) -> None:
        self._checkout, self._tables = checkout, tables

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(repository_files(self._checkout))

    def edits(self, lesson: Ranked, place: Place, hits: list[Hit]) -> dict[Hit, str]:
        """Return the right text for each of a line's hits, or nothing if there is any doubt."""
        if not lesson.fix or lesson.fix.edit.change != Change.PATH or not is_plain_pointer(place, hits[0]):
            return {}
        wrong, right, text = lesson.cause.name, lesson.fix.text, place.line.text
        calls = " ".join(each.call for each in lesson.row.occurrences)
        sought = ["", *re.findall(rf"{re.escape(wrong)}(/[\w./-]+)", calls)]
        if not (
            re.fullmatch(_PLAIN_PATH, right)
            and any(self._is_same_file(wrong + below, right + below) for below in sought)
            and any(self._is_own(session, right) for session in lesson.fix.credit)
            # A file that git ignores is made on each machine, and so is missing only until then.
            and not run_git(self._checkout, "check-ignore", "--", wrong, f"{wrong}/")
        ):
            return {}
        edits = {}
        for hit in hits:
            written, below = text[hit.start : hit.end], re.split(r"[^\w./*-]", text[hit.end :])[0].rstrip("./")
            above = wrong.removesuffix(written)
            may_be_right = "*/" in text or any(f"/{written}/" in f"/{file}/" for file in self._files)
            if may_be_right or not right.startswith(above) or not place.has(right + below):
                return {}
            edits[hit] = right.removeprefix(above)
        return edits

    def _is_same_file(self, wrong: str, right: str) -> bool:
        """Tell whether `right` is the repository's only file that `wrong` can be a spelling of."""
        return [file for file in self._files if _is_spelling_of(wrong, file)] == [right]

    def _is_own(self, session: str, right: str) -> bool:
        """Tell whether the session ran in this checkout or, to go by the files that it used, in a clone of it."""
        if not (footprint := footprint_of(self._tables, session)):
            return False
        if footprint.checkout in ("", RELAYED_CHECKOUT) or project_path(footprint.checkout, self._checkout) == ".":
            return True
        used = footprint.files - {right}
        known = len(used & self._files)
        is_namesake = posixpath.basename(footprint.checkout) == posixpath.basename(self._checkout)
        return 2 * known >= len(used) and (is_namesake or known >= _FEWEST_KNOWN_FILES)


def _is_spelling_of(wrong: str, right: str) -> bool:
    """Allow for letter case, `-` and `_`, one letter more in an extension, or more folders below the top one."""
    (stem, extension), (right_stem, right_extension) = (
        posixpath.splitext(path.lower().replace("-", "").replace("_", "")) for path in (wrong, right)
    )
    if stem == right_stem:
        short, long = sorted((extension, right_extension), key=len)
        return short == long or (len(short) > 2 and any(long[:at] + long[at + 1 :] == short for at in range(len(long))))
    fewer, more = sorted((wrong.split("/"), right.split("/")), key=len)
    return len(fewer) > 1 and fewer[-1] == more[-1] and fewer[:-1] == more[: len(fewer) - 1]
