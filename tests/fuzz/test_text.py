"""The functions that read raw text or bytes take any."""

import json
import re

import orjson
from hypothesis import given

from ekglog.core.errors import EkglogError
from ekglog.core.json_lines import decode_line, is_whole, without_surrogates
from ekglog.core.redact import redact, redact_value
from ekglog.core.times import format_time, parse_time
from ekglog.parse.calls.call import describe, up_to_culprit
from ekglog.parse.signatures import explain, family, says_nothing, shows_failure
from ekglog.parse.terms import terms_of
from ekglog.state.log.append import encode
from tests.fuzz import odd


def texts(random):
    return [odd.text(random) for _ in range(50)]


@given(odd.randoms)
def test_the_decoder_gives_objects_that_can_be_written_or_a_cause(random):
    for event in odd.events(random, 30):
        line = bytearray(json.dumps(event).encode())
        for _ in range(random.randrange(4)):
            at = random.randrange(len(line) + 1)
            line[at : at + random.choice((0, 1, 30))] = random.choice((random.randbytes(2), line[:at], b"{", b'"'))
        objects, cause = decode_line(bytes(line))
        assert objects or cause
        assert all(type(value) is dict for value in orjson.loads(orjson.dumps(objects)))
        assert objects or not is_whole(bytes(line))


@given(odd.randoms)
def test_a_whole_event_survives_any_tear_before_it(random):
    whole = {"task_id": "t1", "status": "error", "log": without_surrogates(odd.text(random))}
    for event in odd.events(random, 20):
        torn = json.dumps(event)
        assert whole in decode_line((torn[: random.randrange(len(torn))] + json.dumps(whole)).encode())[0]


def test_a_tear_just_after_braces_in_a_string():
    assert decode_line(b'{"log":"no key {name}{"status":"ok"}')[0] == [{"status": "ok"}]


@given(odd.randoms)
def test_the_writer_gives_one_clean_line_or_says_why_not(random):
    for event in odd.events(random, 20):
        try:
            line = encode(event)
        except EkglogError as error:
            assert "status" in str(error)
        else:
            assert line.count(b"\n") == 1 and odd.SECRET_PART.encode() not in line
            assert decode_line(line) == ([odd.strict_json(line)], None)


@given(odd.randoms)
def test_the_redactor_hides_secrets_and_then_rests(random):
    for text in texts(random):
        once = redact(text)
        assert odd.SECRET_PART not in once and redact(once) == once


@given(odd.randoms)
def test_a_signature_is_one_short_harmless_line(random):
    for text in texts(random):
        signature = explain(text)
        assert 0 < len(signature.text) <= 200 and signature.text.isprintable()
        assert re.fullmatch("[0-9a-f]{12}", signature.id)
        assert signature.retry_after_sec is None or 0 <= signature.retry_after_sec < float("inf")
        assert not (says_nothing(text) and shows_failure(text))
        odd.assert_harmless([signature.text, family(signature.text)])


@given(odd.randoms)
def test_any_command_is_described(random):
    for text in texts(random):
        call = up_to_culprit(describe("Bash", redact_value({"command": text}), "/tmp/a"), "ls: no", "test_failure")
        assert call.operations and all(step.words for step in call.steps)
        assert odd.SECRET_PART not in repr(call)


@given(odd.randoms)
def test_terms_are_safe_in_a_search_query(random):
    unspaced = "".join(chr(random.randrange(0xE00, 0xF00) + random.choice((0, 0x2240))) for _ in range(20))
    for text in [*texts(random), unspaced]:
        assert all(re.fullmatch(r"(?:[a-z0-9]|[^\0-\xa0\s])+", term) for term in terms_of(text))


@given(odd.randoms)
def test_a_time_that_is_read_can_be_written(random):
    for value in [*texts(random), *odd.ATOMS, "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", 10**400]:
        if (seconds := parse_time(value)) is not None:
            assert abs(parse_time(format_time(seconds)) - seconds) < 0.001
