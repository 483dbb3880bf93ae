"""Recognizes the page that a CDN, firewall or proxy sends in place of an API's own answer."""

from ekglog.parse.signatures.category_phrases import SearchText
from ekglog.parse.signatures.regexes import regex

# Either end will do, since the text may be clipped. The last is Cloudflare's page for programs, its number masked.
_MARKUP = r"(?i)<!doctype html|</?(?:html|head|title|body)[\s>]|</script>|error code: 1\s*\Z"
_CHALLENGE = """
captcha | enable javascript/js/cookies | you are/re * human/robot | checking/verifying your browser | just a moment
you have been blocked | blocked by * cloudflare/firewall/waf/proxy | request/url was rejected & support id
"""
# These say the same whoever sends them. An API's own refusal may also quote the page that it was asked about.
_PLAIN_STATUSES = (400, 401, 402, 404, 410, 413, 422)


def is_block_page(words: SearchText, status: int | None) -> bool:
    """Tell whether the call was turned away before it reached the API, which has then said nothing of the key."""
    signs = regex(_MARKUP).search(words.text), words.has(_CHALLENGE)
    return " api key " not in words.joined and (all(signs) if status in _PLAIN_STATUSES else any(signs))
