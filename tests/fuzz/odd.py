"""Odd texts, values and events. They are drawn from a `Random`, which is far quicker than nested strategies."""

import json
import re
from random import Random

from hypothesis import strategies as st

from ekglog.core.events import ATTEMPT_KINDS, FIELD_TYPES, OWN_KINDS
from tests.support import T0

randoms = st.integers(0, 2**32).map(Random)

# Derived text may be in another letter case, so a leak is known by this part.
SECRET_PART = "qzxwvkjq"
SECRET = "ghp_" + f"A1{SECRET_PART}B2" * 3
PIECES = [
    *"\"'`\\ \n\r\t\0\x07\x7f\x85\x9b\u202e\u2028\ufeff\ud83d²٣İß\u0301错😀{}[]()<>|&;:=,.$#*%@/-~?!",
    *("\x1b[31m", "\x1b]0;title\x07", "\x1b", "&&", "||", "<<EOF\n", "\nEOF\n", "2>&1", "$(", '""', "''", "> out "),
    *("cd x", "sudo ", "env ", "timeout 5 ", "bash -c ", "A=1 ", "npm run ", "pytest ", "git ", "rm ", "sed -i ", "ls"),
    *("Error: ", "Exit code 1\n", "Traceback (most recent call last):\n", '  File "a.py", line 1\n', "FAILED a::b"),
    *("429 ", "retry in ", "resets at ", "Retry-After: ", "1e999", "9" * 30, "0", "12:30", "2026-13-45T99:00:00Z", "s"),
    *('{"error":', '{"message":"', "command not found", "/tmp/a/b.py", "C:\\a", "https://a.test/?", "<n>", "disk full"),
    *("*** Update File: ", "\n[clipped 1 chars, digest 00]\n", "<tool_use_error>", "[EKG_INCIDENT]", "AND", "NEAR("),
    *(f" {SECRET} ", f" {SECRET} ", f" \x1b[1m{SECRET}\x1b[0m ", f" PASSWORD={SECRET_PART}7 "),
]
ATOMS = [None, True, False, 0, -1, 1, 429, 0.5, 1e-320, 1e12, -1e12, 1e308, 2**63, 10**30, float("nan"), "", " ", "7"]
_NAMES = ("a", "b", "a/b")
_COMMANDS = ("pytest", "pytest -x", "pyton a.py", "python a.py", "cd x && make | tail", "grep a b", "pip install a")
_USUAL = {
    **dict.fromkeys(("task_id", "session", "provider", "model", "agent", "strategy", "task_type", "item"), _NAMES),
    "status": ("success", "error", "error", "success", "error", "suppressed", "cancelled"),
    "kind": (*OWN_KINDS, *ATTEMPT_KINDS * 4, "tool", "tool", "tool"),
    "tool": ("Bash", "Bash", "Bash", "Read", "Edit", "apply_patch", "Grep"),
    "log": ("disk full", "sh: 1: pyton: not found", "429 retry in 20s", "401 bad API key", "1 failed in 2s"),
    "summary": ("repair the login page", "repair the login form", "speed the search up"),
    "value": ("helpful", "unhelpful", "similar", "escalate", "fix"),
    "checkout": ("/src/app", "/"),
    "exit_code": (0, 1, 127),
    "reward": (-1, 0, 1, 1e12),
}


def text(random):
    return "".join(random.choices(PIECES, k=random.choice((1, 1, 2, 3, 6, 20))))


def value(random, depth=2):
    shape = random.randrange(6 if depth else 4)
    if shape < 4:
        return text(random) if shape < 2 else random.choice(ATOMS)
    items = [value(random, depth - 1) for _ in range(random.randrange(3))]
    keys = ("command", "path", "file_path", "pattern", "input", "text", "name", "value", "x_id", text(random))
    return items if shape == 4 else {random.choice(keys): item for item in items}


def events(random, count):
    """Odd values recur, and stand among usual ones, so that chains, lessons and patterns are made of them."""
    pools = {name: [text(random), text(random), value(random)] for name in FIELD_TYPES}
    pools["args"] += [{key: text(random)} for key in ("command", "command", "file_path", "pattern")]
    pools["time"] += [1e-9, 1, "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59Z", T0 - 400 * 86400]
    pools["metrics"] += [{key: value(random) for key in ("efficiency", "quality", text(random))}]
    usual = _USUAL | {"args": [{"command": command} for command in _COMMANDS] + [{"file_path": "a.py"}]}
    oddness = {name: random.choice((0, 0.1, 0.1, 0.9)) for name in FIELD_TYPES} | {"status": 0.02, "kind": 0.02}
    oddness["id"] = 0.03
    presence = {name: random.choice((0.2, 0.95, 0.95)) for name in FIELD_TYPES} | {"status": 1}
    for number in range(count):
        event = {}
        for name in FIELD_TYPES:
            if random.random() < oddness[name]:
                event[name] = random.choice(pools[name])
            elif name in usual and random.random() < presence[name]:
                event[name] = random.choice(usual[name])
        yield {"time": T0 + number} | event


def damaged(random, whole, rate):
    """`whole` with some of its parts missing, extended or replaced."""
    if random.random() < rate:
        return whole + text(random) if isinstance(whole, str) and random.random() < 0.5 else value(random)
    if isinstance(whole, dict):
        return {key: damaged(random, item, rate) for key, item in whole.items() if random.random() > rate / 3}
    return [damaged(random, item, rate) for item in whole] if isinstance(whole, list) else whole


def strings_in(tree):
    if isinstance(tree, dict):
        tree = list(tree.items())
    if isinstance(tree, list | tuple):
        return [string for item in tree for string in strings_in(item)]
    return [tree] if isinstance(tree, str) else []


def strict_json(content):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(content, parse_constant=refuse)


def assert_harmless(tree):
    for string in strings_in(tree):
        assert SECRET_PART not in string.lower()
        assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f\u202e\ud800-\udfff]", string)
