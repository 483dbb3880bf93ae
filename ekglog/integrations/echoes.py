"""Takes out of a provider's error whatever it repeats of the prompt."""

import re
from collections.abc import Iterator

_ERROR_CHARS = 600
# A shorter run of letters and digits is as likely to be shared by chance.
_RUN = 12
_SHORTEST = 3
_STRUCTURE = ("role", "type", "id", "tool_call_id")
# Where an error starts to quote the request, perhaps too briefly or too altered to be matched.
_QUOTE_STARTS = r"""\binput_value=|["'](?:input|messages|prompt|content|text|failed_generation)\\*["']: |\nMessages: """
_ESCAPE = r"\\+(?:u([0-9a-fA-F]{4})|[nrt])"
_MARK = "[prompt]"


def without_echoes(error: str, prompt: object) -> str:
    """Mask what the error repeats. Only letters and digits are compared, since an echo is quoted and escaped."""
    error = re.sub(_ESCAPE, _unescaped, error[: 6 * _ERROR_CHARS])
    if quote := re.search(_QUOTE_STARTS, error):
        error = error[: quote.end()] + _MARK
    error = error[:_ERROR_CHARS]
    texts = [_bare(re.sub(_ESCAPE, _unescaped, text)) for text in _strings(prompt)]
    whole, short = " ".join(texts), {text for text in texts if _SHORTEST <= len(text) < _RUN}
    words = list(re.finditer(r"[^\W_]+", error))
    owners = [number for number, word in enumerate(words) for _ in word[0]]
    bare = "".join(word[0] for word in words)
    echoed: set[int] = set()
    for start in range(len(bare)):
        if len(run := bare[start : start + _RUN]) == _RUN and run in whole:
            echoed.update(owners[start : start + _RUN])
        if not start or owners[start - 1] != owners[start]:
            for end in range(start + _SHORTEST, min(start + _RUN, len(bare) + 1)):
                if bare[start:end] in short and (end == len(bare) or owners[end] != owners[end - 1]):
                    echoed.update(owners[start:end])
    for number in sorted(echoed, reverse=True):
        begin, end = words[number].span()
        follows = number - 1 in echoed
        error = error[: words[number - 1].end() if follows else begin] + ("" if follows else _MARK) + error[end:]
    return error


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _STRUCTURE])
    elif dump := getattr(value, "model_dump", None):
        yield from _strings(dump())
