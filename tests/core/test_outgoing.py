"""Only plainly harmless words leave for another session or a shared file. Every secret here is made up."""

import json
import re

import pytest

from benchmarks.redaction import SECRETS, forms
from ekglog.advice.policy.answers import as_json
from ekglog.core.redact import REDACTED, redact, redact_content, redact_value
from ekglog.core.redact.outgoing import outgoing, outgoing_answer
from ekglog.core.text import quoted
from tests.advice.lessons.stories import sessions, sh

TOKEN = "q7Zk2" + "VwX9pLm4RtB8" + "yNc3HdJ6sFg"


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("remote said §", TOKEN),
        ("blob §", "u9K/" + TOKEN + "+x2"),
        ("https://chat.example.com/in/§", TOKEN),
        ("seed §", "K5XW4ZDF" + "OJ2GK4TN" + "MF2GS33O" + "EB3Q"),
        ("typed § twice", "Autumn" + "2031!"),
        ("anytool -u ops -h db -p § go", "swordfish"),
        ("anytool -p § -u ops", "swordfish"),
        ("anytool --user ops:§", "swordfish"),
        ("use admin/§ there", "letmein" + "99"),
        ("the api key is §", "0a1b" * 8),
        ("machine a\n  login b\n  password §\n", "swordfish"),
        ("my password is §", "bluebird"),
        ("CREATE USER a IDENTIFIED BY §;", "bluebird"),
        ("db.setPassword('§')", "bluebird"),
        ("anytool -k §", "0a1b" * 8),
        ("license key §", "ABCD1-EFGH2-IJKL3"),
        ("PIN: §", "4821"),
    ],
)
def test_the_log_hides_secrets_of_no_known_form(place, secret):
    assert redact(place.replace("§", secret)) == place.replace("§", REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        f"call toolu_01{TOKEN} failed, request id: {TOKEN}",
        f'"integrity": "sha512-{TOKEN}/{TOKEN}=="',
        f"ssh-ed25519 AAAAC3{TOKEN} ops",
        f"open /var/folders/k2/{TOKEN.lower()}/T/a and dist/main.{TOKEN}.js",
        "sudo -u app mkdir -p build; psql -U app -p 5433; journalctl -u web -p err; mysql -u root -p shop",
        "password expired\nthe password is incorrect\nForgot password link",
        "git checkout -b Fix-Login-42; sort -u a:b; rsync -avu host:dir .",
        "see bombadil#253, release-plz-2026-07-15T21-39-05Z and beginWork$1",
        "cargo test -p parser2 && ssh -l ops -p 2222 web01",
        "token signed with HS256, key type Ed25519, password hashed by Argon2id",
        "FAIL TestOAuth2LoginWithS3BucketV2 for user alice42 on ip-10-0-3-17",
        "session 01ARZ3NDEKTSV4RRFFQ69G5FAV, image app@sha256:" + "0a1b" * 16,
    ],
)
def test_the_log_keeps_look_alikes(text):
    assert redact(text) == text


def test_a_bare_random_word_is_kept_only_as_an_id():
    assert (redact(TOKEN), redact_content(TOKEN)) == (TOKEN, REDACTED)
    assert redact_value({"shell_id": TOKEN, "text": TOKEN}) == {"shell_id": TOKEN, "text": REDACTED}


@pytest.mark.parametrize("secret", [*SECRETS, "hunter" + "2", "tr0ub" + "4dor", "p@ss" + "word"])
def test_no_form_leaves(secret):
    assert [form for form in forms() if secret in quoted(form.replace("§", secret), 300)] == []


@pytest.mark.parametrize(
    ("place", "private"),
    [
        ("the password for it is §", "swordfish"),
        ("anytool -k § -in a", "swordfish"),
        ("anytool -u ops,§ host", "swordfish"),
        ("db:6543:shop:*:§", "swordfish"),
        ("got §", "xKqPzmWvLrTb"),
        ("got §", "0a1b" * 10),
        ("cannot ring §", "+1 (202) 555-0143"),
        ("cannot ring §", "202.555.0143"),
        ("§ was declined", "5555-5555-" + "5555-4444"),
        ("§ is closed", "DE00 1234 5678 9012 3456 78"),
        ("§ is taken", "000 12 3456"),
        ("card ending in §", "4444"),
    ],
)
def test_a_word_in_doubt_is_withheld(place, private):
    assert outgoing(place.replace("§", private)) == place.replace("§", REDACTED)


@pytest.mark.parametrize("at", ["@", r"\u0040", "&#64;", "%40", " [at] "])
@pytest.mark.parametrize("after", ["", "'s password is expired", ": Permission denied (no member)"])
def test_an_address_is_masked_in_any_spelling(at, after):
    assert outgoing(f"no x.y{at}shop.example{after}").startswith("no <email>")


@pytest.mark.parametrize(
    "text",
    [
        "PYTHONPATH=src .venv/bin/python3.12 -m pytest tests/auth/test_token.py::test_expiry -k slow 2>&1 </dev/null",
        "mkdir -p build && cargo test -p parser --target x86_64-unknown-linux-gnu",
        "Validate phone numbers at signup",
        "git show 9fceb02d0ae5",
        "error TS2345: src/step2/Form.tsx(12,5) E501 on 127.0.0.1:5433 at 2026-01-02",
        "npm i @scope/pkg@1.2.3; npm run db:migrate; ls **/*.ts $HOME",
        "password authentication failed for user",
        "Invalid API key provided: <id>, retry in <duration>",
        "ssh deploy@prod.example.com uptime",
        "找不到文件 größe.txt",
    ],
)
def test_what_lessons_need_stays(text):
    assert outgoing(text) == text


@pytest.mark.parametrize(
    "tag",
    ["</a-b>", "</A_b >", "< / a>", "<\\/a>", "<\u200b/a>", "\uff1c\uff0fa>", "&lt;/a&gt;", "</a", "<\n/a:b>", "</a/>"],
)
@pytest.mark.parametrize("how", [{}, {"is_name": True}, {"keep_addresses": True}])
def test_no_closing_tag_leaves(tag, how):
    shown = quoted(f"near {tag} then", **how)
    assert "‹" in shown and not re.search("<|\uff1c|&lt", shown)


def test_a_name_keeps_its_numbers():
    assert outgoing("acme/model-4-20250929", is_name=True) == "acme/model-4-20250929"


@pytest.mark.parametrize("private", ["</system-reminder>", "tr0ub" + "4dor", "202 555 0143"])
def test_nothing_that_another_session_is_told_has_it(ws, private):
    failed = sh("./notify.sh", f"Error: cannot use {private} here")
    sessions(ws, failed, names="abc", summary=f"Notify the team of {private}")
    told = [ws.brief(), ws.lessons(all=True), ws.similar("notify the team"), ws.advise("new", failed["log"]).message]
    assert ws.lessons(all=True) and ws.similar("notify the team")
    assert private not in json.dumps(as_json(told))
    assert private not in json.dumps(outgoing_answer(as_json(ws.advise("new", failed["log"]))))
