"""Finds the words of a text that say what it is about, in a form that survives rewording."""

import re
import unicodedata
from functools import lru_cache

_MOST_TERMS = 60
# Scripts that are written without spaces are cut into overlapping pairs of characters.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+"
_STOP_WORD_TEXT = """
a about add after again all also an and any are as at be because been before being but by can cannot could did do
does doesn don each fix fixed fixes fixing following for from get had has have he her his how i if implement in into
is isn it its just let like make me more my need needs new no not now of off on once only or our out over please
redacted she should so some than that the their them then there these they this those to too under up update us use
using very via want was we were what when where which while who why will with won would you your
"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


def terms_of(text: str) -> dict[str, str]:
    """Return each term with the word that it came from. Terms hold no blank, quote or other ASCII punctuation."""
    plain = unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text[:5000])).casefold()
    terms: dict[str, str] = {}
    for found in re.finditer(_WORD, plain):
        word = found[0]
        if found[1]:
            terms.update((pair, pair) for pair in (word[at : at + 2] for at in range(max(len(word) - 1, 1))))
        elif 1 < len(word) <= 30 and word not in _STOP_WORDS:
            terms.setdefault(_stem(word), word)
    return dict(list(terms.items())[:_MOST_TERMS])


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    import snowballstemmer  # type: ignore[import-untyped]

    if not word.isascii():
        word = "".join(char for char in unicodedata.normalize("NFD", word) if not unicodedata.combining(char))
    # A stemmer has state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def is_correction(words: str) -> bool:
    """Tell whether a person's words, in English, seem to tell an agent that it should work otherwise."""
    opening = r"^(?:no|stop|why did you|i said|i told)\b"
    return bool(re.search(rf"(?i){opening}|(?<!\bi )\b(?:don['\u2019]?t|do not|never|always|instead)\b", words))
