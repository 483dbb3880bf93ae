"""An event loses its secrets where it enters, whoever wrote its line."""

import pytest

from ekglog.core.entry import as_read, checkout_name
from ekglog.core.events import FIELD_TYPES
from ekglog.core.redact import redact_value
from ekglog.parse.prepare import prepare
from tests.support import error, held_in, line, log_of, write

PASSWORD = "hunter2-prod"
SECRET = f"DB_PASSWORD={PASSWORD}"
TEXT_FIELDS = [name for name, kind in FIELD_TYPES.items() if kind is str and name not in ("time", "kind")]
CHECKSUMMED = ("id", "batch", "result_digest")


@pytest.mark.parametrize("field", [name for name in TEXT_FIELDS if name not in CHECKSUMMED])
def test_every_text_of_a_line_is_redacted_as_it_is_read(field):
    assert PASSWORD not in as_read({"kind": "reset", field: SECRET})[field]


def test_no_secret_on_another_programs_line_reaches_a_derived_file(ws):
    everywhere = {name: SECRET for name in TEXT_FIELDS if name not in ("status", "id", "relayed")}
    calls = [
        {"tool": "Bash", "args": {"command": f"{SECRET} make deploy"}},
        {"tool": "Bash", "args": {"command": ["curl", "-H", "Accept: a b", "-u", f"me:{PASSWORD}", "x.test"]}},
        {"tool": "Edit", "args": {"file_path": SECRET, "new_string": SECRET}},
        {"tool": "query", "args": {"password": PASSWORD, "name": SECRET}},
    ]
    for status in ("error", "error", "error", "success", "error"):
        write(ws, *(line(**everywhere | call | {"kind": "tool", "status": status}) for call in calls))
        write(ws, *(line(**everywhere, kind=kind, status=status) for kind in ("llm", "task", "prompt", "shown")))
    write(ws, error(id=SECRET))
    ws.sync()

    log = log_of(ws)
    derived = [path for path in log.parent.rglob("*") if path.is_file() and not path.samefile(log)]
    assert any(b"[REDACTED]" in held_in(path) for path in derived)
    assert [path.name for path in derived if PASSWORD.encode() in held_in(path)] == []


def test_a_query_with_a_secret_finds_what_was_stored_without_it(ws):
    task, log = f"deploy {SECRET}", f"login refused for {SECRET}"
    write(ws, error(log=log, task_id=task))
    ws.record(status="error", log=log, task_id=task)

    assert ws.advise(task=task, error=log).strikes == 2
    assert ws.advise(task="deploy DB_PASSWORD=another-0ne", error=log).strikes == 0


def test_a_checkout_with_a_secret_in_its_path_is_kept_under_the_name_that_a_query_gives():
    checkout = f"/builds/{SECRET}"
    assert prepare({"kind": "task", "status": "error", "checkout": checkout}, 0, "").checkout == checkout_name(checkout)


def test_calls_that_differ_only_in_a_secret_stay_two():
    first, second = (
        prepare({"kind": "tool", "status": "success", "tool": "Bash", "args": {"command": f"{SECRET}{n} make"}}, 0, "")
        for n in (1, 2)
    )
    assert first.call.command == second.call.command == "DB_PASSWORD=[REDACTED] make"
    assert first.fingerprint != second.fingerprint


@pytest.mark.parametrize(
    "words",
    [
        ["curl", "-H", "Accept: a b", "-u", f"me:{PASSWORD}"],
        ["mysql", "-P", 3306, f"-p{PASSWORD}"],
        ["bash", "-lc", f"echo 'a b'; mysql -p{PASSWORD}"],
    ],
)
def test_a_command_given_as_a_list_is_redacted_as_one_line(words):
    hidden = redact_value({"command": words})["command"]
    assert PASSWORD not in str(hidden)
    assert (len(hidden), hidden[:2]) == (len(words), words[:2])
