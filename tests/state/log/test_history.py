import gzip
import os
import random
import zlib

from ekglog.state.log.history import LogReader
from ekglog.state.log.window import tail_lines


def lines_of(reader):
    return [line for chunk in reader.new_chunks() for line in chunk.lines]


def test_each_line_comes_once_through_a_rotation(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"a\nb\n")
    reader = LogReader(str(log))
    assert lines_of(reader) == [b"a", b"b"]
    with log.open("ab") as file:
        file.write(b"c\n")
    os.rename(log, f"{log}.1")
    log.write_bytes(b"d\n")
    assert (lines_of(reader), lines_of(reader)) == ([b"c", b"d"], [])


def test_a_cut_off_gzip_part_gives_every_line_that_it_still_holds(tmp_path):
    chance = random.Random(1)
    packed = gzip.compress(b"".join(b"%x\n" % chance.getrandbits(200) for _ in range(30_000)))[:-100_000]
    (tmp_path / "log.1.gz").write_bytes(packed)
    assert lines_of(LogReader(str(tmp_path / "log"))) == zlib.decompressobj(31).decompress(packed).split(b"\n")[:-1]


def test_the_tail_is_the_size_and_the_last_bytes_as_lines(tmp_path):
    (tmp_path / "log").write_bytes(b"first\nsecond\n")
    assert tail_lines(str(tmp_path / "log"), 9) == (13, [b"t", b"second", b""])
