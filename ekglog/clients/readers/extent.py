"""Finds where a large JSON object ends without parsing it, since parsing takes many times its size in memory."""

import re

_BRACE_OR_QUOTE = re.compile(r'[{}"]')


class ObjectExtent:
    """Follows one object's text, piece by piece, from its opening brace.

    A torn object never closes. It ends with its line if `one_line` is set, and else before a line that opens another.
    """

    def __init__(self, *, one_line: bool) -> None:
        self._tear = "\n" if one_line else "\n{"
        self._depth = 0
        self._in_string = False
        self._escaping = False

    def end_in(self, piece: str) -> int | None:
        """Return the position in the next piece at which the object is over, or None if it goes on."""
        tear = piece.find(self._tear)
        text = piece if tear < 0 else piece[:tear]
        text = (f"_{text[1:]}" if self._escaping else text).replace("\\\\", "__").replace('\\"', "__")
        for mark in _BRACE_OR_QUOTE.finditer(text):
            if mark[0] == '"':
                self._in_string = not self._in_string
            elif not self._in_string:
                self._depth += 1 if mark[0] == "{" else -1
                if not self._depth:
                    return mark.end()
        self._escaping = text.endswith("\\")
        return None if tear < 0 else tear
