import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import line, run, shell, write

# Model-written pairs: a task's summary, and the same task in other words.
REWORDINGS = {
    "Fix login failure after a password reset": "users cannot log in once they have reset their password",
    "Add pagination to the orders endpoint": "paginate the API that lists orders",
    "Upgrade Postgres from 14 to 16": "postgres version upgrade",
    "Flaky checkout test times out in CI": "CI timeout in the checkout tests",
    "Cache product thumbnails on the CDN": "serve cached thumbnail images",
    "Migrate the user table to UUID keys": "migration: UUIDs as primary key for users",
    "Translate the settings page into German": "German translation of settings",
    "Memory leak in the websocket server": "websocket process keeps leaking memory",
    "Export invoices as PDF": "generate a PDF for each invoice",
    "Rate limit the public search API": "throttle search requests with rate limiting",
    "Remove deprecated jQuery plugins": "get rid of old jquery code",
    "Retry failed email deliveries": "emails that fail should be retried",
    "Dark mode for the dashboard": "dashboard needs a dark theme",
    "Speed up the Docker image build": "docker builds are slow",
    "Validate phone numbers at signup": "phone number validation in the registration form",
    "Rotate the TLS certificates": "certificate rotation",
    "Crash in parseConfig when the file is empty": "config parser crashes on empty files",
    "Delete inactive accounts nightly": "purge dormant customers on a schedule",
    "修复用户登录失败的问题": "登录总是失败",
    "注文一覧のページングを追加": "注文一覧が長すぎる",
}


@pytest.fixture
def past(ws):
    write(
        ws, *(line(0, task_id=n, status="success", summary=text, strategy="tdd") for n, text in enumerate(REWORDINGS))
    )
    return ws


def test_rewordings_are_in_the_top_five(past):
    found = [summary in [task.summary for task in past.similar(other)] for summary, other in REWORDINGS.items()]
    assert sum(found) >= 0.9 * len(found) and all(found[-2:])


@pytest.mark.parametrize("text", ["bake sourdough bread at home", "please fix this for me", "今天天气很好", ""])
def test_unrelated_text_finds_nothing(past, text):
    assert past.similar(text) == []


@given(
    st.text() | st.lists(st.sampled_from(['"', "*", "NEAR(", " OR ", "-", "a:", "\0", "\ud800", "pdf"])).map("".join)
)
def test_any_text_is_a_safe_query(past, text):
    assert all(0 < task.score <= 1 for task in past.similar(text))


def test_a_session_is_found_with_its_errors_and_its_outcome(ws):
    write(ws, line(0, kind="prompt", session="s1", summary="Export invoices as PDF"), shell(1, "make", "no fonts"))
    (found,) = ws.similar("invoice export")
    assert (found.task_id, found.status, found.errors[0]["error"]) == ("s1", None, "no fonts")
    write(ws, line(2, session="s1", status="error", strategy="latex", summary="Print receipts"))
    ws.rebuild()
    assert ws.similar("invoice export") == [] and "error, latex" in run("similar", "receipt printing").stdout


def test_a_task_is_found_however_often_it_recurs(ws):
    kinds = ["Refund order {}, item arrived damaged", "Reset the password for account {}"]
    tasks = [kind.format(n) for n in range(100) for kind in kinds]
    write(ws, *(line(0, task_id=n, status="success", summary=text) for n, text in enumerate(tasks)))
    assert ws.similar("item arrived broken, I want a refund")[0].summary.startswith("Refund")
    assert ws.similar("forgot my password, locked out of the account")[0].summary.startswith("Reset")
    assert ws.similar("refund for order 42")[0].summary == kinds[0].format(42)
    assert ws.similar("order a pizza for lunch") == ws.similar("reset the router to factory settings") == []
