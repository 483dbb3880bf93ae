"""Parses the text of the file of written lessons, and names each mistake with its line."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple, get_origin

from msgspec import structs

from ekglog.advice.lessons.problems import lesson_id
from ekglog.advice.lessons.written.entries import FILE_NAME, MOST_TEXT_CHARS, WrittenLesson, WrittenLessons
from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line, plain_line
from ekglog.parse.calls.shell import is_simple

_TYPES = {field.name: get_origin(field.type) or field.type for field in structs.fields(WrittenLesson)}
_WANTED = {str: "text in quotes", bool: "true or false, without quotes", tuple: 'a list of names, such as ["codex"]'}
_ID = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,59}"
_MOST_PROBLEMS = 20
_MOST_TRIGGER_CHARS = 200
_MARKER = r"(?m)^(<{7}|\|{7}|={7}|>{7})(?: .*)?$"
_STRING_OR_COMMENT = r'''"""(?:\\[\s\S]|[^\\])*?"{3,5}|\'\'\'[\s\S]*?'{3,5}|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|#.*'''


class Entry(NamedTuple):
    # This is None if the entry has a mistake that keeps it from counting.
    lesson: WrittenLesson | None
    # The id that it has or would have.
    id: str
    # The indexes of its lines, up to its last value. There are none if the entry is written inline.
    lines: range


def parse_entries(text: str) -> tuple[list[Entry], WrittenLessons]:
    """Return the entries, and the lessons and mistakes that they make. Raise if the text is not TOML at all."""
    # Lines copied from a web page come with no-break spaces, which nobody can see to correct.
    text = re.sub(r"\r\n?", "\n", text.replace("\xa0", " "))
    document, outline = _document(text), _outline(text)
    whole, given = range(len(outline)), document.pop("lesson", [])
    mistakes = [
        (whole, key, f"{key!r:.40} stands outside any lesson; start each lesson with [[lesson]]") for key in document
    ]
    if not isinstance(given, list) or not all(isinstance(fields, dict) for fields in given):
        given = []
        mistakes.append((whole, "lesson", "start each lesson with [[lesson]], in double brackets"))
    tables = list(_tables(outline))
    entries, lessons, lines_of_ids = list[Entry](), list[WrittenLesson](), dict[str, int]()
    for fields, lines in zip(given, tables if len(tables) == len(given) else [range(0)] * len(given), strict=True):
        key, faults = _id_of(fields), _faults(fields)
        if not faults and key in lines_of_ids:
            faults["id"] = f"the id {key} is taken by the lesson at line {lines_of_ids[key]}; remove one of the two"
        elif not faults:
            lines_of_ids[key] = lines.start + 1
        entries.append(Entry(None if faults else _lesson(key, fields), key, lines))
        if lesson := entries[-1].lesson or _rule_despite(faults, fields):
            lessons.append(lesson)
        faults |= {name: _unknown_key(name) for name in fields if name not in _TYPES}
        mistakes += [(lines or whole, name, fault) for name, fault in faults.items()]
    placed = sorted((_line_of(key, outline, lines), fault) for lines, key, fault in mistakes[:_MOST_PROBLEMS])
    problems = [f"{FILE_NAME} line {line}: {fault}" for line, fault in placed]
    if more := mistakes[_MOST_PROBLEMS:]:
        problems.append(f"{FILE_NAME} has {len(more):,} more mistakes")
    return entries, WrittenLessons(list(dict.fromkeys(lessons)), problems)


def _outline(text: str) -> list[str]:
    """Return the lines without their comments and long strings, in which anything could pass for a key."""

    def blanked(found: re.Match[str]) -> str:
        return "" if found[0].startswith("#") else re.sub(".+", '"', found[0]) if "\n" in found[0] else found[0]

    return re.sub(_STRING_OR_COMMENT, blanked, text).split("\n")


def _tables(outline: list[str]) -> Iterator[range]:
    """Yield the lines of each `[[lesson]]`, since `tomllib` reports no positions."""
    starts = [at for at, line in enumerate(outline) if line.lstrip().startswith("[")]
    for start, end in pairwise((*starts, len(outline))):
        if re.sub(r"""[\s"']""", "", outline[start]) == "[[lesson]]":
            yield range(start, max(at for at in range(start, end) if outline[at].strip()) + 1)


def _line_of(key: str, outline: list[str], lines: range) -> int:
    """Return the number of the line among these that has the key, or else that of the first."""
    opening = re.compile(rf"""[\s\["']*{re.escape(key)}["'\s]*[=.\]]""")
    return next((at for at in lines if opening.match(outline[at])), lines.start) + 1


def salvage(text: str) -> list[WrittenLesson]:
    """Return what can be read of invalid TOML. Of entries on only one side of a merge conflict, only denials count."""
    text = re.sub(r"\r\n?", "\n", text)
    ours, theirs = _readable(_side(text, "<")), _readable(_side(text, "="))
    agreed = set(ours) & set(theirs)
    return list(dict.fromkeys(lesson for lesson in ours + theirs if lesson.deny or lesson in agreed))


def _side(text: str, marker: str) -> str:
    """Return the text with each conflict settled for the part that follows the marker made of this character."""
    first, *rest = re.split(_MARKER, text)
    return first + "".join(part for mark, part in zip(rest[::2], rest[1::2], strict=True) if mark[0] in (marker, ">"))


def _readable(text: str) -> list[WrittenLesson]:
    lessons = []
    for entry in re.split(r"(?mi)^(?=[ \t]*\[+[ \t]*lesson)", text):
        with suppress(EkglogError):
            lessons += parse_entries(entry)[1].lessons
    return lessons


def derived_id(*parts: str) -> str:
    return lesson_id("written", " ".join(" ".join(parts).split()))


def on_error_fault(on_error: str) -> str | None:
    """Return why this cannot be a lesson's `on_error`, or None if it can."""
    if len(on_error) > _MOST_TRIGGER_CHARS:
        return f"`on_error` has {len(on_error):,} characters, over the limit of {_MOST_TRIGGER_CHARS}; shorten it"
    return None if on_error.strip() else "`on_error` is empty; give some words from the error, or leave it out"


def text_fault(text: str) -> str | None:
    """Return why these words cannot be a lesson's, or None if they can."""
    if (size := len(" ".join(text.split()))) > MOST_TEXT_CHARS:
        return f"the text has {size:,} characters, over the limit of {MOST_TEXT_CHARS}; shorten it"
    return None if one_line(text) else "the text is empty; say what an agent should know"


def when_fault(when: str, deny: bool) -> str | None:
    """Return why this cannot be a lesson's `when`, or None if it can."""
    if not when:
        return "`deny` needs `when`, the command to stop" if deny else None
    if len(when) <= MOST_TEXT_CHARS and when.isprintable() and is_simple(when):
        return None
    return f"`when` must be the start of one simple command, such as `git push --force`, not {one_line(when, 60)!r}"


def _document(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)$", str(error))
        cause = one_line(str(error)[: place.start()], 100) if place else "a value is too big or nested too deeply"
        line = int(place[1]) if place and place[1] else text.rstrip().count("\n") + 1
        if "".join(text.split("\n")[line - 1 : line]).startswith("<<<<<<<"):
            cause = "a merge left conflict markers"
        raise EkglogError(f"{FILE_NAME} line {line}: not valid TOML ({cause}); mend that line") from None


def _id_of(fields: dict[str, Any]) -> str:
    named = fields.get("id")
    if isinstance(named, str) and re.fullmatch(_ID, named):
        return named
    return derived_id(*(str(fields.get(key, "")) for key in ("text", "when", "on_error")))


def _faults(fields: dict[str, Any]) -> dict[str, str]:
    """Return the mistakes that keep an entry from counting, by their keys."""
    faults = {
        key: f"`{key}` must be {_WANTED[_TYPES[key]]}"
        for key, value in fields.items()
        if key in _TYPES and not _has_type(value, _TYPES[key])
    }
    if faults:
        return faults
    when = fields.get("when", "").strip()
    found = {
        "text": text_fault(fields["text"]) if "text" in fields else 'the lesson has no text; add text = "…"',
        "when" if when else "deny": when_fault(when, fields.get("deny", False)),
        "on_error": on_error_fault(fields["on_error"]) if "on_error" in fields else None,
        "id": None if re.fullmatch(_ID, fields.get("id", "a")) else "an id has up to 60 letters, digits and dashes",
    }
    return {key: fault for key, fault in found.items() if fault}


def _has_type(value: object, wanted: type) -> bool:
    if wanted is tuple:
        return isinstance(value, list) and all(isinstance(name, str) for name in value)
    return type(value) is wanted


def _lesson(key: str, fields: dict[str, Any]) -> WrittenLesson:
    known = {name: value for name, value in fields.items() if name in _TYPES}
    tidied = {
        "id": key,
        "text": one_line(fields["text"], MOST_TEXT_CHARS),
        "when": fields.get("when", "").strip(),
        "on_error": plain_line(fields.get("on_error", "")),
        "agents": tuple(fields.get("agents", ())),
    }
    return WrittenLesson(**known | tidied)


def _rule_despite(faults: dict[str, str], fields: dict[str, Any]) -> WrittenLesson | None:
    """Return the rule of a faulty entry that leaves no doubt about what it forbids, and to whom."""
    when, text = fields.get("when"), fields.get("text")
    is_meant = str(fields.get("deny")).lower() in ("true", "yes", "1")
    is_clear = faults.keys() <= {"id", "text", "deny", "on_error"}
    if not (is_meant and is_clear and isinstance(when, str)) or when_fault(when.strip(), True):
        return None
    text = text if isinstance(text, str) and one_line(text) else f"See {FILE_NAME}."
    key = derived_id(text, when) if "id" in faults else _id_of(fields)
    return _lesson(key, fields | {"text": text, "deny": True})


def _unknown_key(key: str) -> str:
    close = difflib.get_close_matches(key.lower(), _TYPES, 1)
    return f"unknown key {key!r:.40}; " + (f"did you mean `{close[0]}`?" if close else "use text, when, deny or id")
