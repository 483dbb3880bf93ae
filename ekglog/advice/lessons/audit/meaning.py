"""Tells from the words around a mention whether its line teaches it, or warns of it. The words are English."""

import re
from typing import NamedTuple

from ekglog.advice.lessons.audit.hits import Hit, Place, base_folders
from ekglog.advice.lessons.audit.layout import Line, column_heading, lead_ins, wrapped_around

_SENTENCE_END = r"(?<!e\.g)(?<!i\.e)[.!?][*_)]*\s+"
_READING = r"see|read|check|consult|refer(?:ence)?|follow|look|open|review|load|source|cat"
# A negation or a verb does not reach past one of these.
_NEW_CLAUSE = (
    rf";|\s[—–]\s|—|\s--?\s(?=\w)|\b(?:without|until|unless|before|forget|skip|but)\b"
    rf"|(?:[,:(]|\band|\bthen)\s*\**(?:always |just |please )?(?:use|run|prefer|{_READING})\b"
)
_AGAINST = (
    r"n['’]t\b|[❌✗✘🚫⛔]|\b(?:not|never|cannot|avoid|instead of|rather than|forbidden|prohibited|banned|blocked|wrong"
    r"|incorrect|bad|broken|deprecated|obsolete|legacy|old|former(?:ly)?|previously|used to|no longer|removed?|deleted?"
    r"|renamed?|(?:moved|migrated) from|replace[sd]?|stop using|anti-?patterns?)\b"
    r"|\bno(?: such)?(?: \w+)?[\s`*'\"]*$"
)
_AGAINST_IN_A_HEADING = (
    r"[❌✗🚫]|\b(?:do not|don['’]?ts?|never|avoid|not to|forbidden|prohibited|wrong|incorrect|bad|deprecated|obsolete"
    r"|legacy|removed|anti-?patterns?|mistakes|changelog)\b"
)
_AGAINST_IN_A_COLUMN = r"^\W*(?:before|from|was|error|symptom|problem|mistake)\W*$"
_DENIED_AFTERWARDS = (
    r"[❌✗✘🚫]|(?:\bnot|n['’]t|\bnever|\bno longer) (?:be |an? |yet )?(?:exists?|work|valid|supported|available"
    r"|installed|on (?:the |your )?path|there|here|used?|allowed|found|executable|real|known|option"
    r"|flag|command|script|thing)"
    r"|\b(?:is|are|was|were|been|got) (?:now |long )?(?:gone|missing|removed|deleted|renamed|moved|replaced|deprecated"
    r"|obsolete|wrong|broken|invalid|unsupported|unavailable|forbidden|blocked|refused|ignored|too (?:big|large)|a typo"
    r"|a folder, not)\b|(?:^|[(#])[\W\s]*(?:removed|deleted|deprecated|obsolete|wrong|bad|broken|never|avoid"
    r"|don['’]t)\b"
    r"|^\W*(?:§\W*)?(?:always |will |would |has )?(?:fail(?:s|ed)?|errors|breaks|moved|no longer)\b|\bno such\b"
    r"|^\W*(?:→|->|=>)\s*§"
)
_OPTIONAL = (
    r"\boptional(?:ly)?\b|\b(?:if|when|where|whether|unless)\b[^,;]{0,60}\b(?:exists?|present|available|installed|found"
    r"|missing|absent|any|there is|there['’]s|you have|has one)\b|\bcommand -v"
    r"|\b(?:may|might) (?:not )?(?:exist|be absent|be missing)"
    r"|\bgit-?ignored\b|\bnot (?:committed|checked in|tracked)|\buntracked\b|\[\[? -[efdx] |\btest -[efdx] "
)
_EXAMPLE = r"(?:\be\.g\.|\bfor example|\bfor instance|\bsuch as|\b(?:named|something|name) like)[\s,:(§`'\"]*$"
_CREATING = (
    r"\b(?:creat(?:e[sd]?|ing)|generate[sd]?|writ(?:es?|ten)|save[sd]?|produces?|emits?|outputs?|copy|scaffold|touch|mkdir"
    r"|cp|mv|tee|new file)\b|\b(?:add|make|start)(?: an?| the)?(?: new)?(?: file| folder| directory)?\W*$"
    r"|(?:\S\s+>>?|\s-o|--out\w*)[\s=]*$"
)
_NOT_THE_PRODUCT = rf"\b(?:{_READING}|following|per|according to|(?:described|defined|listed) in|from|using|based on)\b"
_CREATED_AFTERWARDS = (
    r"\bcreate (?:it|one|this|the (?:file|folder|directory))\b"
    r"|\b(?:is|are|be|gets?) (?:auto-?)?(?:created|generated|written)\b"
    r"|^\W*(?:auto-?)?(?:created|generated)\b|^\W*\((?:new|create)\b"
)
# No list can hold every way to warn, so an edit needs one of the few ways to point at a file, and no word of doubt.
_NOUNS = r"(?:[a-z]+ ){1,5}"
_ORDER = (
    rf"(?:(?:before|to|when) [a-z ]+, )?(?:(?:always|first|please|also|then),? )?(?:{_READING}|edit|update|use|obey)"
    rf"(?: to| at| in| the file| the {_NOUNS}in)? (?:§,? (?:and )?)*"
)
_WHEREABOUTS = (
    rf"{_NOUNS}(?:lives?|(?:is|are)(?: (?:defined|described|documented|listed|configured|kept))?) (?:in|under) "
)
_PLAIN_END = r"\W*$|\W*(?:(?:for|to|before|first|when)\b|(?:and )?§)"
_HOLDS = r"\W*(?:has|holds|contains|lists|defines|describes|configures) the\b"
_ENTRY = r"[\s│├└─|*+-]+[`*]*"
_DOUBT = (
    rf"{_AGAINST}|\b(?:no|none|nobody|nothing|only|if|unless|until|once|was|were|will|would|their|its|your"
    r"|(?:an)?other|each|upstream|templates?|examples?|branch(?:es)?|releases?|versions?|production|images?|containers?)\b"
)


class Mention(NamedTuple):
    """The words around something that a line names. They are in lower case, with `§` for each other span of code."""

    # The parts of its sentence on either side of it, and the part of its own clause that comes before it.
    before: str
    after: str
    clause: str
    # The sentence that follows.
    next_sentence: str
    # The last clause of each line that introduces it, the headings above it, and the heading of its table's column.
    lead_ins: list[str]
    headings: list[str]
    column: str


def read_mention(lines: list[Line], index: int, start: int, end: int) -> Mention:
    line = lines[index]
    earlier, later = wrapped_around(lines, index)
    before, after = earlier + line.text[:start], line.text[end:] + later
    if line.language is None and before.count("`") % 2:
        after = after.partition("`")[2]
    before = re.split(_SENTENCE_END, _words(before))[-1]
    after, following, *_ = *re.split(_SENTENCE_END, _words(after)), ""
    cell = before.rpartition("|")[2] if line.text.startswith("|") else before
    labels = [re.split(_SENTENCE_END, _words(text))[-1] for text in lead_ins(lines, index)]
    return Mention(
        before=before,
        after=after,
        clause=re.split(_NEW_CLAUSE, cell)[-1],
        next_sentence=following,
        lead_ins=[re.split(_NEW_CLAUSE, label)[-1] for label in labels],
        headings=[_words(lines[at].text) for at in line.headings],
        column=column_heading(lines, index, start).lower(),
    )


def _words(text: str) -> str:
    """Leave out code, paths and options, whose names may look like the words that are searched for."""
    return re.sub(r"`[^`]*`|(?<![\w./-])(?:[\w.-]*/[\w./-]*\w|--(?!out)\w[\w-]*)", "§", text).lower()


def warns(mention: Mention) -> bool:
    """Tell whether the line speaks against the thing, or says that it is gone."""
    if any(re.search(_AGAINST, text) for text in (mention.clause, *mention.lead_ins, mention.column)):
        return True
    # "Do's and don'ts" heads both kinds of line.
    headings = (text for text in mention.headings[-2:] if not re.search(r"\bdo['’]?s?\W+(?:and\W+)?don", text))
    return bool(
        any(re.search(_AGAINST_IN_A_HEADING, text) for text in headings)
        or re.search(_AGAINST_IN_A_COLUMN, mention.column)
        or re.search(_DENIED_AFTERWARDS, mention.after)
        or (
            re.match(r"(?:it|this|that)\b", mention.next_sentence)
            and re.search(_DENIED_AFTERWARDS, mention.next_sentence)
        )
    )


def is_optional(mention: Mention) -> bool:
    """Tell whether the line allows for the thing not being there."""
    texts = (f"{mention.before}§{mention.after}", *mention.lead_ins)
    return any(re.search(_OPTIONAL, text) for text in texts) or any(
        "optional" in each for each in mention.headings[-1:]
    )


def is_example(mention: Mention) -> bool:
    """Tell whether a name only shows what such names look like."""
    return bool(re.search(_EXAMPLE, mention.before))


def is_created(mention: Mention) -> bool:
    """Tell whether the line has the path made, by the agent or by a tool."""
    texts = (re.split(_NOT_THE_PRODUCT, text)[-1] for text in (mention.clause, *mention.lead_ins))
    return any(re.search(_CREATING, text) for text in texts) or bool(
        re.search(_CREATED_AFTERWARDS, mention.after) or re.search(r"\bcreate (?:it|one)\b", mention.next_sentence)
    )


def is_plain_pointer(place: Place, hit: Hit) -> bool:
    """Tell whether the line does no more than send the reader to the path, or list it among paths that exist."""
    mention, line = read_mention(place.lines, place.at, *hit), place.line
    around = (mention.before, mention.after, mention.next_sentence, *mention.lead_ins, *mention.headings[-2:])
    if any(re.search(_DOUBT, text) for text in (*around, mention.column)):
        return False
    if re.fullmatch(_ENTRY, line.text[: hit.start]) and _has_true_neighbour(place):
        return True
    before = re.sub(r"^[\W\d]*(?=[a-z])|[*`@\[]|[./]+$", "", mention.before)
    is_directed = re.fullmatch(f"{_ORDER}|{_WHEREABOUTS}", before) and re.match(_PLAIN_END, mention.after)
    is_described = not re.search(r"[\w§]", before) and re.match(_HOLDS, mention.after)
    return line.language is None and bool(is_directed or is_described)


def _has_true_neighbour(place: Place) -> bool:
    beside = (line.text for line in place.lines[max(place.at - 1, 0) : place.at + 2])
    names = [found[1] for text in beside if (found := re.match(rf"{_ENTRY}(\.?\w[\w./-]*)", text))]
    return any(place.has(f"{base}/{name}") for base in (".", *base_folders(place)) for name in names)


def says_to_read(mention: Mention) -> bool:
    return any(re.search(rf"\b(?:{_READING})\b", text) for text in (mention.before, *mention.lead_ins))
