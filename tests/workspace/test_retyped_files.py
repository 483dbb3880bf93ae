"""Transcripts and templates that a person, an editor or `jq` has written again."""

import json
from pathlib import Path

import pytest

from ekglog import EkglogError
from ekglog.advice.templates.template import load
from tests.clients import test_codex as codex
from tests.clients import test_gemini_cli as gemini
from tests.clients.support import bring
from tests.clients.transcripts import exchange, reply, write
from tests.support import log_of


@pytest.mark.parametrize("records", [exchange(1, "c1"), codex.lines([codex.meta()])], ids=["claude-code", "codex"])
@pytest.mark.parametrize("as_array", [True, False])
def test_a_reformatted_transcript_is_told_how_to_be_restored(ws, records, as_array):
    Path("s.jsonl").write_text(json.dumps(records if as_array else records[0], indent=2))
    with pytest.raises(EkglogError, match=r"`jq -c '\.\[\]'`" if as_array else r"`jq -c \.`"):
        bring(ws, Path("s.jsonl"))


def test_a_chat_that_is_not_valid_json_is_named_as_that(ws):
    Path("chat.json").write_text(json.dumps(gemini.HEADER, indent=2)[:-2] + ",\n}")
    with pytest.raises(EkglogError, match=r"line 1: .*invalid JSON"):
        bring(ws, Path("chat.json"))


def test_gemini_s_calls_count_whatever_their_message_is_called(ws):
    path = write(Path("chat.jsonl"), [gemini.HEADER, gemini.reply(1, gemini.call("a")) | {"type": "model"}])
    assert bring(ws, path).tool_calls == 1


def test_counts_may_be_text(ws):
    bring(ws, write(Path("s.jsonl"), [reply(1, "m1", usage={"input_tokens": "1200"})]))
    assert json.loads(log_of(ws).read_bytes())["tokens_in"] == 1200


def test_a_template_s_type_is_read_leniently_or_refused():
    def loaded(**fields):
        Path("t.json").write_text(json.dumps({"calls": [{"tool": "Bash"}], **fields}))
        return load(".", "t")

    assert loaded(type=" Code ", version="1").type == "code"
    with pytest.raises(EkglogError, match="unknown type 'coding'; use one of code"):
        loaded(type="coding")
