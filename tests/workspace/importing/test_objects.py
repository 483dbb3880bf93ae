import gzip
import json
import tracemalloc

import pytest

from ekglog.clients.readers import objects
from ekglog.clients.readers.format import SkippedRecords
from ekglog.clients.readers.objects import read_objects
from ekglog.clients.readers.records import read_records
from ekglog.core.json_lines import decode_line

RECORDS = [{"n": n, "text": 'é "}, {" \\ \U0001f600' * n, "inner": [{"a": None}, -1.5e3, False]} for n in range(40)]
LAYOUTS = {
    "lines": "".join(json.dumps(record) + "\r\n" for record in RECORDS),
    "array": json.dumps(RECORDS, ensure_ascii=False),
    "pretty array": json.dumps(RECORDS, indent=2),
    "pretty": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
}


def read(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    skipped_records = SkippedRecords()
    records = [found.record for found in read_objects(tmp_path / "file", skipped_records)]
    return records, [reject.line for reject in skipped_records.rejects]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_every_layout_reads_alike(tmp_path, monkeypatch, layout, encoding):
    content = LAYOUTS[layout].encode(encoding)
    assert read(tmp_path, gzip.compress(content)) == (RECORDS, [])
    monkeypatch.setattr(objects, "_PIECE", 7)
    assert read(tmp_path, content) == (RECORDS, [])


def test_lines_read_as_they_do_in_the_log(tmp_path):
    lines = [
        b'{"a":1}{"a":2}',
        b'{"torn":"ab{"a":3}',
        b'{"torn":',
        b'{"a":"caf\xe9 \\ud83d","b":NaN}\0\0',
        b"junk",
        b'{"a":' + b"[" * 5000,
        b'{"id":123456789012345678901234567890}',
    ]
    expected = [record for line in lines for record in decode_line(line)[0]]
    assert read(tmp_path, b"\n".join(lines)) == (expected, [2, 3, 5, 6])


@pytest.mark.parametrize(
    ("content", "lines"),
    [(b'[{"a":1},{"a":oops},null,{"a":2},{"a', [1, 1]), (b'{\n "a":1\n}\n{\n "a": oops,\n "b":1\n}\n{"a":2}', [4])],
)
def test_a_broken_object_costs_only_itself(tmp_path, content, lines):
    assert read(tmp_path, content) == ([{"a": 1}, {"a": 2}], lines)


def test_a_big_array_is_not_held(tmp_path):
    path = tmp_path / "file"
    path.write_text(json.dumps([{"log": "x" * 2000}] * 3000))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_objects(path, SkippedRecords())) == 3000
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("plain_lines", [0, 3, 60])
def test_the_head_is_the_first_objects_however_the_layout_changes(tmp_path, layout, plain_lines):
    opening = [{"plain": number} for number in range(plain_lines)]
    path = tmp_path / "file"
    path.write_text("".join(json.dumps(record) + "\n" for record in opening) + LAYOUTS[layout])
    assert list(objects.head(path)) == (opening + RECORDS)[:50]


def test_the_head_follows_the_file_and_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(objects, "_HEAD_BYTES", 100_000)
    path = tmp_path / "file"
    path.write_text('{"a": 1}')
    assert list(objects.head(path)) == [{"a": 1}]
    path.write_bytes(gzip.compress(json.dumps([{"a": "x" * 200_000}] * 50).encode()))
    assert len(list(objects.head(path))) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_records_are_read_in_any_encoding_and_can_be_picked_by_a_word(tmp_path, encoding):
    records = [{"a": "café"}, {"wanted": "déjà " * 30_000}, {"a": 3}]
    path, skipped_records = tmp_path / "file", SkippedRecords()
    lines = [*(json.dumps(record, ensure_ascii=False) for record in records), "", "[1]", '{"torn']
    path.write_bytes("\r\n".join(lines).encode(encoding))
    assert list(read_records(path, skipped_records)) == [*records, None, None]
    assert skipped_records.skipped == 2
    assert list(read_records(path, holding=[b"other", b"wanted"])) == [records[1]]
