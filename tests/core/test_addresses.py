"""No e-mail address travels from one task into another's prompt."""

import json
from pathlib import Path

import pytest

from ekglog.advice.policy.answers import as_json
from ekglog.core.text import quoted, without_addresses
from tests.advice.lessons.stories import call, sessions, sh

ADDRESS = "ann.lee@shop.example"


@pytest.mark.parametrize("address", [ADDRESS, "josé+x@bücher.de", "o'neil@163.com", "ann%40shop.co.uk"])
@pytest.mark.parametrize(
    "text",
    ["Mail {}.", "to='{}'", "{}: permission denied", "{}:bounced", "/users/{}?a=1", "ssh box mail {}", "请联系{}谢谢"],
)
def test_an_address_is_masked(text, address):
    assert without_addresses(text.format(address)) == text.format("<email>")


@pytest.mark.parametrize(
    "text",
    [
        "git clone git@github.com:org/repo",
        "npm i pkg@1.2.3 @scope/pkg@2.x left@1.0.0-beta.rc",
        "ssh deploy@prod.example.com uptime",
        "cd x && ssh -p 22 -J me@jump.example.com deploy@prod.example.com",
        "scp a.tgz deploy@prod.example.com:",
        "psql postgres://app:pw@db.example.com/shop",
        "logo@2x.png",
    ],
)
def test_logins_and_versions_stay(text):
    assert without_addresses(text) == text


def test_shortening_leaves_no_part_of_an_address():
    assert "ann" not in quoted(f"Write to {ADDRESS}", 16) + without_addresses("Write to ann.lee@sho…")


def test_templates_are_cleaned_when_made_and_when_injected(ws):
    args = {"to": [ADDRESS], "argv": ["ssh", "deploy@prod.example.com"]}
    sessions(ws, call("send", args, f"sent to {ADDRESS}", status="success", summary=f"Help {ADDRESS}"), names="a")
    ws.template.create("a", name="t")
    path = Path(ws.layout.templates, "t.json")
    assert ADDRESS not in path.read_text()
    path.write_text(path.read_text().replace("<email>", ADDRESS))
    for format in ("openai", "anthropic"):
        injected = json.dumps(ws.template.inject("t", [], format=format))
        assert ADDRESS not in injected and "sent to <email>" in injected and "deploy@prod.example.com" in injected


@pytest.mark.parametrize(
    ("calls", "fix"),
    [
        (
            [
                sh(f"git log --writer {ADDRESS} --oneline", "error: unknown option `writer'"),
                f"git log --author {ADDRESS} --oneline",
            ],
            "`git log --author …` worked",
        ),
        ([sh("git log --mine", "error: unknown option `mine'"), f"git log --author={ADDRESS}"], None),
        (
            [sh("git commit -m x", "Author identity unknown"), f"git config user.email {ADDRESS}", "git commit -m x"],
            None,
        ),
        ([call("find", {"user": "ann"}, "invalid value 'ann' for user"), call("find", {"user": ADDRESS})], None),
        ([call("send", {"to": ADDRESS}, f"permission denied: may not send as {ADDRESS}")], None),
        ([sh(f"cat inbox/{ADDRESS}", f"cat: inbox/{ADDRESS}: No such file or directory")], None),
    ],
)
def test_nothing_that_another_task_is_told_has_an_address(ws, calls, fix):
    sessions(ws, *calls, names="abc", summary=f"Look up the history of {ADDRESS}")
    for lesson in ws.lessons(all=True):
        ws.feedback(lesson.id, "helpful")
    failed = calls[0]
    told = [ws.brief(), ws.lessons(all=True), ws.similar("look up history"), ws.overview(), ws.insights()]
    told += [ws.advise("new", failed["log"]), ws.check(failed["tool"], failed["args"], task="new")]
    assert ws.lessons(all=True) and ws.similar("look up history")
    assert "ann.lee" not in json.dumps(as_json(told))
    assert fix in ws.brief().text if fix else not any(lesson.fix for lesson in ws.lessons(all=True))
