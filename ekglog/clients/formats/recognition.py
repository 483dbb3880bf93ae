"""Tells which format a file is in, by its content."""

from itertools import chain
from pathlib import Path

from ekglog.clients.formats.registry import ALIASES, FORMATS
from ekglog.clients.readers.format import Format, SkippedRecords
from ekglog.clients.readers.objects import check_not_one_oversized, read_objects
from ekglog.clients.readers.records import TOO_LARGE, read_records
from ekglog.clients.readers.sqlite_copy import is_database
from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line


def formats_named(name: str | None) -> list[Format]:
    """Return the formats that the user's `--format` stands for, or none if it was not given."""
    if name is None:
        return []
    # A client's name may be both a format, its database, and an alias for the format of its older files.
    names = dict.fromkeys((name.lower(), ALIASES.get(name.lower(), "")))
    if not (forced := [FORMATS[each] for each in names if each in FORMATS]):
        raise EkglogError(f"unknown format {one_line(name.lower())!r}; use one of: {', '.join(FORMATS)}")
    return forced


def recognise(path: Path, forced: list[Format], expected: bool) -> Format | None:
    """Return the file's format, if it has one. `expected` says that it ought to be a transcript."""
    if expected or path.name.lower().endswith((".json", ".json.gz", ".json.zst")):
        # Asked first, or the formats that read lines would each read the whole of it again.
        check_not_one_oversized(path)
    try:
        if not forced:
            sure = (candidate for candidate in FORMATS.values() if candidate.detect(path))
            likely = (each for each in FORMATS.values() if expected and each.might_be and each.might_be(path))
            return next(chain(sure, likely), None)
        return next((each for each in forced if each.detect(path) or (expected and each.start(path))), None)
    except OSError:
        if expected:
            raise
        return None


def why_unknown(path: Path, forced: list[Format]) -> str:
    """Explain why a file was not recognised.

    A transcript that an editor or `jq` has reformatted gets its own remedy.
    """
    formats = ", ".join([each.name for each in forced] or FORMATS)
    if is_database(path):
        return f"an SQLite database, but not with the tables of a known format ({formats})"
    skipped_records = SkippedRecords()
    first = next(read_objects(path, skipped_records), None)
    if large := next((reject for reject in skipped_records.rejects if reject.reason == TOO_LARGE), None):
        return f"line {large.line}: {large.reason}"
    looks_right = first and not skipped_records.rejects and first.record.keys() & {"sessionId", "payload"}
    if first and looks_right and not any(read_records(path, first=1)):
        flatten = "jq -c '.[]'" if first.array else "jq -c ."
        return f"a client's transcript has one JSON object a line, which `{flatten}` restores"
    torn = next((reject for reject in skipped_records.rejects[:1] if "invalid JSON" in reject.reason), None)
    return f"not a transcript in a known format ({formats})" + (f"; line {torn.line}: {torn.reason}" if torn else "")
