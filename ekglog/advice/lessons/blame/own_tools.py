"""Blames an argument of a tool whose purpose is unknown, and sets apart the outcomes that are no fault of the call."""

import re

from ekglog.advice.lessons.arguments import is_personal_key, names_in, plain_values, standing_alone, without_personal
from ekglog.advice.lessons.blame.failure import Failure
from ekglog.advice.lessons.blame.tools import blame_argument
from ekglog.advice.lessons.matching import argument_value
from ekglog.advice.lessons.subjects import Blame, blame
from ekglog.core.text import one_line
from ekglog.state.trackers.outages import is_outage_like

_RECORD = (
    r"\b(?:order|customer|user|account|reservation|booking|payment|invoice|ticket|product|item|flight|patient|record"
    r"|subscription|shipment|card|coupon|contact|employee|member|appointment|transaction|result)s?\b"
)
_ABSENT = r"(?i)not ?found|does ?n[o']?t ?exist|no such|(?:could not|couldn't|cannot|unable to) find|no match"
_OUTCOME = (
    r"(?i)\b(?:insufficient|not enough) (?!perm|priv|scope|auth|arg|param|values|memory|disk|space)|out of stock"
    r"|sold out|fully booked|\bdeclined\b|\b(?:not |in)eligible|non-?refundable|\bno (?:\w+ )?availab"
    r"|\balready (?:been )?(?:\w+ed|paid|sent|taken|exists)\b|\bis (?:taken|full|frozen|suspended)\b"
    r"|\b(?:balance|(?:credit|daily|spending) limit)\b|\b(?:window|period|deadline) (?:has |is )?(?:\w+ed|over)\b"
    r"|\b(?:cannot|can't|can no longer) be (?:cancel|refund|return|exchang)"
    rf"|{_RECORD}.{{0,60}}(?:not ?found|does ?n[o']?t ?exist|expired|not available|unavailable)"
    rf"|\b(?:no|unknown|not find) (?:such |matching )?{_RECORD}(?! (?:type|status|kind))"
)
_MALFORMED = r"(?i)format|pars(?:e|ing)|malformed|must (?:be|match|start|have)|expected|required|validation|pattern"
_REFUSED = rf"{_MALFORMED}|invalid|unknown|unsupported|unrecogni|not (?:an? )?(?:valid|supported)|not convert"
_SCHEMA_NAME = (
    r"(?i)(?:no such|unknown|invalid) (?:column|table|field|function)(?: name)?:? ['\"`]?(?:\w+\.)?(\w+)['\"`]?"
    r"|(?:column|relation|table) ['\"`]?(?:\w+\.)?(\w+)['\"`]? (?:of relation \S+ )?does(?: not|n't) exist"
    r"|has no column named (\w+)|cannot query field ['\"](\w+)."
)
# A client's tools take such names, and each missing one is a lesson of its own.
_CLIENT_NAMES = r"skill|agent|tool|server"


def blame_own_tool(failure: Failure) -> list[Blame] | None:
    """Return the argument at fault, an empty list for a business outcome, or None if the error names no argument."""
    if found := _blame_schema_name(failure):
        return found
    known, error = blame_argument(failure), failure.headline()
    subject = known[0].subject if known else None
    is_name = subject is not None and subject["problem"] == "unknown_name"
    if subject and (
        subject["problem"] in ("no_tool", "extra_argument") or (is_name and re.search(_CLIENT_NAMES, subject["word"]))
    ):
        return known
    if is_outage_like(failure.event):
        return known or None
    if re.search(_OUTCOME, error) and not re.search(_MALFORMED, error):
        return []
    quoted = _quoted_value(failure, error)
    is_refused, is_absent = bool(re.search(_REFUSED, error)), bool(re.search(_ABSENT, error))
    if quoted and is_personal_key(quoted[0]) and (is_name or not (known or is_refused)):
        # It says how things stand with one record.
        return []
    if known and not (quoted and is_name and not is_absent):
        return [known[0]._replace(error=without_personal(known[0].error, failure.args))]
    if not quoted:
        return None
    (key, value), tool = quoted, failure.call.tool
    family = re.sub(r"\d+", "", without_personal(re.sub(standing_alone(value), "…", error), failure.args))
    found_key = one_line(key, 80)
    return [
        blame(
            "bad_argument",
            found_key,
            without_personal(error, failure.args),
            owner=tool,
            word=found_key,
            value=argument_value(failure.args.get(key, value)),
            key=f"{tool} {found_key} {family}",
            needs_fix=is_absent or not is_refused,
        )
    ]


def _quoted_value(failure: Failure, error: str) -> tuple[str, str] | None:
    """Return the argument whose value the error repeats. One in quotes comes first, and a record's id last."""
    found = []
    for key, value in plain_values(failure.args):
        if isinstance(value, str) and key in failure.args and re.search(standing_alone(value), error):
            is_in_quotes = bool(re.search(rf"['\"`]{re.escape(value)}['\"`]", error))
            # A plain word may be the error's own.
            is_set_off = bool(re.search(rf"(?i)(?:[:=]|{re.escape(key)}) ?{re.escape(value)}", error))
            if is_in_quotes or is_set_off or (len(value) > 2 and not (value.isalpha() and value.islower())):
                found.append((is_in_quotes, not is_personal_key(key), len(value), key, value))
    return max(found)[3:] if found else None


def _blame_schema_name(failure: Failure) -> list[Blame]:
    """Blame a column, table or field that the error names and that a query holds."""
    tool = failure.call.tool
    for found in failure.lines_with(_SCHEMA_NAME):
        name = one_line(next(filter(None, found.groups())), 80)
        for key, query in failure.args.items():
            if name in (names := names_in(query)) and len(names) > 1:
                tables = re.findall(r"(?i)\b(?:from|update|into) (\w+)", " ".join(names))
                table = one_line(tables[0], 80) if tables and name not in tables else ""
                error, word = failure.shown(found[0]), one_line(key, 80)
                key = f"{tool} {table} {name}"
                return [blame("unknown_part", name, error, owner=tool, word=word, value=table, key=key)]
    return []
