"""Takes the message out of a JSON or repr envelope.

Patterns stand in for a parser because envelopes arrive cut short, nested as strings, and in three syntaxes.
"""

import re

from ekglog.parse.signatures.regexes import regex

_VALUE = r"""["']?\s{0,3}[:=]\s{0,3}(?:b?"((?:[^"\\]|\\.)*+)"?|b?'((?:[^'\\]|\\.)*+)'?|(-?\d++))"""
_FIELD = r"(?<![\w@-])([A-Za-z_]{3,20}+)" + _VALUE
_MESSAGE_KEYS = (
    *("message", "errormessage", "error_message", "msg", "error_msg", "errmsg", "error_description", "detail"),
    *("error", "description", "stderr", "output", "stdout", "text", "title", "reason"),
)
_STATUS_KEYS = ("status", "statuscode", "status_code", "code", "http_code")
# Most telling first. Google tells a daily cap from a per-minute one by the quota's id alone.
_CODE_KEYS = ("quotaid", "code", "errorcode", "error_code", "type", "errortype", "__type", "status", "reason", "error")
_ESCAPES = {"n": "\n", "r": "\n", "t": " "}
_MAX_DEPTH = 3


def opening(text: str) -> int:
    """Return where the first envelope starts, or -1."""
    if "{" not in text:
        return -1
    found = regex(r"""(?:\[\s{0,9})?\{\s{0,40}(?:\\{0,3}["'][\w@$-]{1,40}\\{0,3}["']|[a-z]\w{1,20}) ?:""").search(text)
    return found.start() if found else -1


def unwrap(text: str, depth: int = 0) -> str:
    """Return what precedes the envelope, then its status, message and code. Any other text comes back as it is."""
    start = opening(text)
    if start < 0 or depth > _MAX_DEPTH:
        return text
    lead, body = text[:start].rstrip(" -\"'").removesuffix(" b"), text[start:]
    if body.lstrip("[{ \n").startswith("\\"):
        body = _unescape(body)
    fields: dict[str, str] = {}
    for key, double, single, number in regex(_FIELD).findall(body):
        value = double or single or number
        if value and value not in ("error", "None", "null"):
            fields.setdefault(key.lower(), value)
    message = next((fields[key] for key in _MESSAGE_KEYS if key in fields), None)
    # `assert {"message": "a"} == ...` and `Type '{ error: "x" }'` quote data.
    if message is None or "ssert" in lead or lead.endswith(("ype", "xpected")):
        return text
    message = unwrap(_unescape(fields.get("raw", message)), depth + 1).strip()
    said = lead + message
    status = next((v for key in _STATUS_KEYS if (v := fields.get(key, "")).lstrip("-").isdigit() and v not in said), "")
    code = next((v for key in _CODE_KEYS if _is_code(v := fields.get(key, "")) and v not in said), "")
    return " ".join(filter(None, (lead, status and f"status {status}:", message, code and f"[{code}]")))


def _is_code(value: str) -> bool:
    return value[:1].isalpha() and " " not in value and len(value) < 80


def _unescape(text: str) -> str:
    return regex(r"\\(u[0-9a-fA-F]{4}|.)").sub(_character, text) if "\\" in text else text


def _character(match: re.Match[str]) -> str:
    escape = match[1]
    return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPES.get(escape, escape)
