"""Finds private keys in PEM, OpenSSH and PGP blocks."""

from ekglog.core.redact.rules import Spans, pattern

_KEY_MARKER = r"-{3,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}"
# Between the lines of a key there may be escaped line ends, quotes, line numbers or the signs of a diff.
_KEY_GAP = r"(?:[^A-Za-z]|(?<=\\)[nr]){0,40}?"
_KEY_TAIL = (
    rf"(?:{_KEY_GAP}(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,100}}|[A-Za-z0-9+/=]{{16,}}))++"
    rf"""(?:{_KEY_GAP}[A-Za-z0-9+/=]{{1,15}}(?=[\r\n\\"']|\Z))?"""
)
_KEY_GAP_BACKWARD = r"(?:[^A-Za-z]|[nr](?=\\)){0,40}?"
_KEY_HEAD_BACKWARD = (
    rf"(?:{_KEY_GAP_BACKWARD}[A-Za-z0-9+/=]{{1,15}}(?![A-Za-z]))??(?:{_KEY_GAP_BACKWARD}[A-Za-z0-9+/=]{{16,}}(?!\\))++"
)


def private_keys(text: str) -> Spans:
    """Find whole keys, and the base64 beside the remaining marker of a key that lost its first or last line."""
    markers = list(pattern(_KEY_MARKER).finditer(text))
    done = 0
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        start, end = marker.span()
        if start < done:
            continue
        if marker[1] == "END":
            if match := pattern(_KEY_HEAD_BACKWARD).match(text[done:start][::-1]):
                yield start - match.end(), end
        elif following and following[1] == "END" and following.start() - end < 20_000:
            end = following.end()
            yield start, end
        elif match := pattern(_KEY_TAIL).match(text, end, following.start() if following else len(text)):
            end = match.end()
            yield start, end
        done = end
