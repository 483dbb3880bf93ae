"""A page from a CDN, firewall or proxy says nothing of the key."""

import json

import pytest

from ekglog.core.text import clip
from ekglog.parse.signatures.categories import categorize
from tests.support import T0, model_call, write

DENIED = "<HTML><HEAD>\n<TITLE>Access Denied</TITLE></HEAD><BODY>You don't have permission to access it.</BODY></HTML>"
LONG = f"<!doctype html><html><style>{'p{margin:0}' * 3000}</style>Unauthorized activity was detected.</html>"
PAGES = [
    (403, DENIED),
    (None, f"Failed to authenticate. API Error: 403 {DENIED}"),
    (None, f"openai.PermissionDeniedError: {DENIED}"),
    (403, json.dumps({"error": {"metadata": {"raw": DENIED}}}).replace("<", "\\u003c")),
    (403, LONG),
    (403, clip(LONG, 300)),
    (403, LONG[:200]),
    (403, LONG[-200:]),
    (403, "<html><body>This site violates your company's usage policy.</body></html>"),
    (405, "<html><head><title>Human Verification</title></head></html>"),
    (401, "<html><body>Please enable JS and disable any ad blocker</body></html>"),
    (403, "Forbidden: complete the CAPTCHA to continue"),
    (403, "error code: 1010"),
]


@pytest.mark.parametrize(("status", "page"), PAGES, ids=range(len(PAGES)))
def test_a_block_page_is_a_passing_trouble(ws, status, page):
    write(ws, model_call(0, "a"), model_call(1, "a", page, http_status=status, task_id="t1"))
    advice = ws.advise("t1", candidates=["a"], at=T0 + 2)
    assert (advice.signature.category, advice.should_escalate) == ("network", False)
    assert [ws.rank(["a"], at=T0 + later)[0].state for later in (2, 180)] == ["cooling", "ok"]


@pytest.mark.parametrize(
    ("kind", "status", "text", "category"),
    [
        (None, None, "403 <html><body>Forbidden</body></html>", "network"),
        ("llm", 403, '{"error": {"message": "Forbidden"}}', "auth"),
        ("llm", 403, "<html><body>Invalid API key</body></html>", "auth"),
        ("llm", None, "<html><head><title>401 Authorization Required</title></head></html>", "auth"),
        ("llm", 400, "Invalid value for 'content': '<html><body>hi</body></html>'", "bad_request"),
        ("llm", 413, "<html><title>413 Request Entity Too Large</title></html>", "context_overflow"),
        ("llm", 429, "<html><title>Security Checkpoint</title></html>", "rate_limit"),
        ("llm", None, "<html><title>502 Bad Gateway</title></html>", "server_error"),
        ("tool", None, "AssertionError: '<html>Unauthorized</html>' != ''", "test_failure"),
    ],
)
def test_what_only_looks_like_one_keeps_its_category(kind, status, text, category):
    assert categorize(text, kind=kind, http_status=status) == category
