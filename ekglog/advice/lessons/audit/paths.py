"""Finds a lesson's path in a line, from whichever folder it is written."""

import posixpath
import re
from collections.abc import Iterator

from ekglog.advice.lessons.audit import meaning
from ekglog.advice.lessons.audit.hits import SHELL_LANGUAGES, Hit, Place, base_folders
from ekglog.advice.lessons.audit.layout import indent_of
from ekglog.advice.lessons.ranking import Ranked
from ekglog.parse.calls.paths import is_inside

_LANGUAGES = (*SHELL_LANGUAGES, "text", "txt", "plain", "plaintext", "tree", "md", "markdown")
_START = r"(?<![\w./\\@~$+}>:-])(?<![^*]\*)(?P<lead>@?(?:\.{1,2}[/\\])*|/)"
_END = r"(?P<rest>(?:[/\\][\w.*-]*[\w*])*+[/\\]?+)(?![\w{<~-]|\.[\w*{]|\*(?!\*))"
# By custom each person makes these, so that a line that describes one promises nothing.
_PERSONAL = r"(?:^|/)\.env(?!.*(?:example|sample|template))|[.-](?:local|override)(?:\.\w+)?$"
_ANOTHER_PROJECT = r"\b(?:its|their) own\b|\b(?:another|other|upstream|sibling|separate) (?:repo|project)"
# With these problems the path is there, and a line teaches the mistake only by what it says to do with it.
_MISUSES = {
    "folder": r"\b(?:cat|read the file)\W*$",
    "too_big": r"\b(?:read|cat)(?: all of| the whole(?: of)?| the entire| the file)?\W*$",
    "ignored": r"\bgit add\b(?!.* (?:-f|--force)\b)[^`&;|]*$|\bcommit(?: \w+){0,4} `$",
}


def path_hits(lesson: Ranked, place: Place) -> Iterator[Hit]:
    cause, text = lesson.cause, place.line.text
    if place.line.language not in (None, *_LANGUAGES):
        return
    for found in re.finditer(_pattern(cause.name), text):
        if not _leads_to(found, cause.name, place):
            continue
        mention = meaning.read_mention(place, *found.span())
        if meaning.warns(mention) or meaning.is_optional(mention) or meaning.is_example(mention):
            continue
        if re.search(_ANOTHER_PROJECT, mention.clause, re.I):
            continue
        if cause.problem != "missing":
            is_partial = re.search(r"\b(?:offset|limit|parts?|sections?|lines|chunks)\b|-f\b|--force", text)
            if re.search(_MISUSES[cause.problem], text[: found.start()], re.I) and not is_partial:
                yield Hit(*found.span("name"))
        elif _promises(lesson, found, mention):
            yield Hit(*found.span("name"))


def excuses_path(lesson: Ranked, place: Place) -> bool:
    """Tell whether the line has the missing file made or calls it optional, which holds for the whole document."""
    cause = lesson.cause
    if cause.problem != "missing" or "." not in posixpath.basename(cause.name):
        return False
    matches = re.finditer(_pattern(cause.name), place.line.text)
    spans = (found.span() for found in matches if _leads_to(found, cause.name, place))
    mentions = (meaning.read_mention(place, *span) for span in spans)
    return any(meaning.is_created(each) or meaning.is_optional(each) for each in mentions)


def _pattern(path: str) -> str:
    """Match the path or any end of it, and whatever lies below it."""
    parts = [re.escape(part) for part in path.split("/")]
    ends = (r"[/\\]".join(parts[start:]) for start in range(len(parts) if is_inside(path) else 1))
    return f"{_START}(?P<name>{'|'.join(ends)}){_END}"


def _leads_to(found: re.Match[str], path: str, place: Place) -> bool:
    """Tell whether the match leads to the path from some folder, and does not more likely mean something else."""
    lead, name = (found[group].replace("\\", "/") for group in ("lead", "name"))
    written, text = lead.lstrip("@/") + name, found.string
    is_code = text[: found.start()].endswith("`") and text[found.end() :].startswith("`")
    is_word = not re.search(r"[./]", lead.lstrip("@/") + name) and not found["rest"]
    is_called_a_path = is_code and (name[0].isupper() or re.match(r"` (?:folder|dir|file)", text[found.end() :]))
    if is_word and not (is_called_a_path or text[: found.start()].endswith(("cd ", "─ "))):
        return False
    if not is_code and re.fullmatch(r"[a-z]+/[a-z]+", found[0]) and place.line.language is None:
        # This is prose, as in "build/test".
        return False
    bases = ["", *base_folders(place)]
    targets = {base: posixpath.normpath(posixpath.join(base, written)) for base in bases}
    if any(target != path and is_inside(target) and place.has(target) for target in targets.values()):
        return False
    is_branch = "─" in text[: indent_of(text)]
    # A branch of a drawn tree is at the top only if nothing above it says otherwise.
    return any(target == path and (base or not is_branch or indent_of(text) <= 4) for base, target in targets.items())


def _promises(lesson: Ranked, found: re.Match[str], mention: meaning.Mention) -> bool:
    """Tell whether the line leads an agent to expect the missing path."""
    path, right = lesson.cause.name, lesson.found_path
    if right:
        # A line that has both names compares them.
        others = found.string[: found.start()] + " " + found.string[found.end() :]
        named = (each for each in re.finditer(_pattern(right), others) if not each["rest"].strip("/"))
        if any(not path.endswith(each["name"]) and re.search(r"[./]", each["name"]) for each in named):
            return False
    elif re.search(_PERSONAL, path) and not meaning.says_to_read(mention):
        return False
    # "Create new commands in X" takes the folder for granted.
    is_put_inside = right and re.search(r"\b(?:in|under|inside)\W*$", mention.clause) and "." not in found["name"][1:]
    return bool(is_put_inside) or not meaning.is_created(mention)
