"""Each phrase that `audit` knows is found in its examples, and not in its look-alikes."""

import re
import tomllib
from importlib.resources import files

import pytest

from ekglog.advice.lessons.audit.meaning import phrases

RECORDS = tomllib.loads((files("ekglog.advice.lessons.audit") / "phrases.toml").read_text(encoding="utf-8"))["phrase"]


@pytest.mark.parametrize("name", RECORDS)
def test_a_phrase_agrees_with_its_examples(name):
    record, pattern = RECORDS[name], re.compile(phrases()[name])
    assert record["matches"] and all(map(pattern.search, record["matches"]))
    assert record["ignores"] and not any(map(pattern.search, record["ignores"]))
