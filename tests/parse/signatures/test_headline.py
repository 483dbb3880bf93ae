"""Each case in `outputs.txt` is a line `=== NAME => SIGNATURE`, then a tool's output."""

import re
from pathlib import Path

import pytest

from ekglog.parse.signatures import explain

_, *PARTS = re.split(r"(?m)^=== (.+) => (.+)\n", Path(__file__).with_name("outputs.txt").read_text(encoding="utf-8"))
CASES = [pytest.param(PARTS[at + 2], PARTS[at + 1], id=PARTS[at]) for at in range(0, len(PARTS), 3)]


@pytest.mark.parametrize(("output", "expected"), CASES)
def test_the_cause_is_found(output, expected):
    assert explain(output).text == expected


@pytest.mark.parametrize(("output", "expected"), CASES)
def test_the_cause_is_found_under_colours_and_a_runner(output, expected):
    coloured = "".join(f"\x1b[1m{line}\x1b[0m\r\n" for line in output.splitlines())
    assert explain(f"Exit code 1\n{coloured}").text == expected
