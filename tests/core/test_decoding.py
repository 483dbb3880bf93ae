import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from ekglog.clients.readers.records import read_records
from ekglog.core.decoding import decode_text


@pytest.mark.parametrize("text", ["é", "café", "“hi”", '{"a":"\x1b[31mééé"}', "€ 5 – größer\r\n" * 500])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_untidy_text_is_read_in_each_encoding(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_a_character_cut_in_half_spoils_nothing_around_it():
    assert decode_text("größer é".encode()[:-1] + b" end") == "größer \ufffd end"


def test_valid_utf_8_does_not_load_the_detector():
    code = (
        "import sys; from ekglog.core.json_lines import decode_line;"
        r"""assert decode_line(b'\xef\xbb\xbf{"a":"\xc3\xa9\\ud83d"}\0\0\r')[0];"""
        "assert 'charset_normalizer' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_is_recognised_wherever_its_first_emoji_falls(tmp_path, encoding):
    for padding in range(14):
        record = {"a": "x" * padding + "😀" * 9}
        (tmp_path / "f").write_text(json.dumps(record, ensure_ascii=False), encoding)
        assert list(read_records(tmp_path / "f")) == [record]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("padding", range(4))
def test_each_line_of_a_file_has_its_own_encoding_however_long_it_is(tmp_path, pack, padding):
    records = [{"a": "x" * padding + "😀é日" * 40_000}, {"a": "café"}, {"a": "café"}]
    encodings = ["utf-8", "cp1252", "utf-8"]
    lines = [json.dumps(record, ensure_ascii=False).encode(e) for record, e in zip(records, encodings, strict=True)]
    path = Path(tmp_path, "f")
    path.write_bytes(pack(b"\n".join(lines)))
    assert list(read_records(path)) == records
