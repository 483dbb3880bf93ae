"""Says what may be learned from the retry of a tool whose purpose is unknown, without any customer's data."""

import re
from collections.abc import Mapping
from typing import Any

from ekglog.advice.lessons.arguments import date_form, is_personal, is_personal_key, key_words, names_in, standing_alone
from ekglog.advice.lessons.fixes import ADDED, CHANGED, TriedFix
from ekglog.advice.lessons.matching import small_arguments
from ekglog.advice.lessons.rows import OpenFailure
from ekglog.advice.lessons.safety.arguments import is_safe_to_name
from ekglog.core.text import one_line

# These say where a call acts, or with what rights, so another value may do something else altogether.
_REACH = (
    r"\b(?:env|environment|stage|target|host|cluster|namespace|database|db|tenant|project|role|scope|permission|access"
    r"|action|operation|method|mode|visibility|approv\w*|auth\w*|token|key|password|as|branch|context|profile)\b"
)
# Without such words, an error that another value gets past may only say how things stand, as with a full table.
_COMPLAINT = (
    r"(?i)invalid|unsupported|malformed|bad request|unprocessable|must|expected|too (?:big|large|long|many|small|short)"
    r"|out of range|(?:Type|Key|Index|Attribute|Decode|Overflow|ZeroDivision)Error"
)
# A retry passes these whatever it changes.
_PASSING = ("rate_limit", "overloaded", "timeout", "server_error", "network", "auth", "permission", "quota")


def other_name(failure: OpenFailure, tool: str, args: Mapping[str, Any]) -> TriedFix | None:
    """Find the one name that took the place of an unknown one in an otherwise equal query."""
    subject = failure["subject"]
    old, new = failure["arguments"].get(subject["word"], "").split(), names_in(args.get(subject["word"]))
    changes = {pair for pair in zip(old, new, strict=False) if pair[0].lower() != pair[1].lower()}
    if len(old) != len(new) or [was for was, _ in changes] != [subject["name"]]:
        return None
    name = one_line(changes.pop()[1], 80)
    return TriedFix(name, "instead", tool, name, [], True, tool, failed_call=subject["name"])


def fixes_of_retry(failure: OpenFailure, exact: TriedFix | None, tool: str, args: Mapping[str, Any]) -> list[TriedFix]:
    """Return the `exact` change unless it holds a customer's data, and the same change without its value."""
    subject, old, error = failure["subject"], failure["arguments"], failure["error"]
    # Of a long or nested argument, only that it was given is known.
    new = {**{one_line(key, 80): "" for key in list(args)[:40] if args[key] is not None}, **small_arguments(args)}
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    named = [key for key in changed if key not in old and re.search(standing_alone(key), error)]
    keys = [subject["word"]] if subject["word"] in changed else named or changed
    found = [exact] if exact else []
    if len(keys) != 1 or (key := keys[0]) not in args.keys() & new or subject["word"] not in ("", key):
        return [each for each in found if not any(_tells_of(each, key, args) for key in changed)]
    value, is_added = args[key], key not in old
    is_safe = is_safe_to_name(key, new[key]) and not re.search(_REACH, key_words(key)) and type(value) is not bool
    if is_personal(key, value):
        found = []
    elif exact and is_safe and subject["word"] and re.fullmatch(r"[A-Za-z][\w/+.-]{0,39}", str(value)):
        is_offered = bool(re.search(standing_alone(value), error))
        found = [exact._replace(harmless=True, suggested=is_offered)]
    if not is_safe or failure["attempt"]["category"] in _PASSING:
        return found
    form = date_form(value)
    if form and not is_added and form != date_form(old[key].strip('"')):
        text = f"{key}: {form}"
        return [TriedFix(text, "instead", tool, text, [], True, tool)]
    # Where the error names the argument, that another value passed goes without saying.
    is_news = not subject["word"] and not is_personal(key, value) and re.search(_COMPLAINT, error)
    if (named or not is_personal_key(key)) if is_added else is_news:
        text = f"{key}{ADDED if is_added else CHANGED}"
        # With half the credit, it gives way to a value that keeps working.
        found.append(TriedFix(text, "instead", tool, text, [key] if is_added else [], True, tool, share=0.5))
    return found


def _tells_of(fix: TriedFix, key: str, args: Mapping[str, Any]) -> bool:
    return fix.text.startswith(f"{key}: ") and is_personal(key, args.get(key))
