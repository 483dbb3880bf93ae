"""Computes the error signature of ClawGo's EKG engine, byte for byte."""

import re

_KEPT_BYTES = 240
# What Go's `strings.TrimSpace` removes. Python's `strip` takes a few more.
GO_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_MASKS = (
    (rb"[a-zA-Z]:\\[^ \t\r\n\f]+", b"<path>"),
    (rb"/[^ \t\r\n\f]+", b"<path>"),
    (rb"\b0x[0-9a-fA-F]+\b", b"<hex>"),
    (rb"\b\d+\b", b"<n>"),
    (rb"[ \t\r\n\f]+", b" "),
)


def go_lower(text: str) -> str:
    """Lower the text one character at a time, as Go does. Python has special rules for two characters."""
    return text.replace("İ", "i").replace("Σ", "σ").lower()


def classic_bytes(text: str) -> bytes:
    """Return the signature as the engine compares it. The cut may split a character."""
    signature = go_lower(text.strip(GO_SPACE)).encode(errors="replace")
    for pattern, mask in _MASKS:
        signature = re.sub(pattern, mask, signature)
    return signature[:_KEPT_BYTES]


def classic_signature(text: str) -> str:
    """Return the signature as the engine writes it to JSON, with U+FFFD for each byte of a split character."""
    signature = classic_bytes(text)
    whole = signature.decode(errors="ignore")
    return whole + "\ufffd" * (len(signature) - len(whole.encode()))
