import bz2
import gzip
import json
import lzma
from pathlib import Path

import pytest

from ekglog.clients.readers.records import read_records, zstd
from ekglog.core.decoding import decode_text


@pytest.mark.parametrize("text", ["é", "café", "“hi”", '{"a":"\x1b[31mééé"}', "€ 5 – größer\r\n" * 500])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_untidy_text_is_read_in_each_encoding(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_one_stray_byte_spoils_nothing_around_it():
    assert decode_text("größer ✗ ".encode() + "é".encode("cp1252") + b" end") == "größer ✗ é end"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
@pytest.mark.parametrize("name", ["f", "f.gz"])
@pytest.mark.parametrize("padding", [b"", b"\0" * 9])
def test_a_file_is_opened_by_its_content_and_not_by_its_name(tmp_path, pack, name, padding):
    (tmp_path / name).write_bytes(pack(padding + b'{"a":1}\n'))
    assert list(read_records(tmp_path / name)) == [{"a": 1}]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_damage_to_a_compressed_file_is_an_os_error(tmp_path, pack):
    packed = pack(b"".join(b'{"a":%d}\n' % number for number in range(5000)))
    for damaged in (packed[:40], packed[:12] + b"\xff" * 200):
        (tmp_path / "f").write_bytes(damaged)
        with pytest.raises(OSError):
            list(read_records(tmp_path / "f"))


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
