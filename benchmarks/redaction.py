"""Secrets missed, and spans hidden in real transcripts: `python -m benchmarks.redaction [--show]`."""

from __future__ import annotations

import argparse
import gzip
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.data import DATA
from ekglog.core.redact import REDACTED, redact

SECRETS = ("Hn4xW8qe2Rk7Ub5d", "Maple-Otter-42")


def forms() -> list[str]:
    """Return the model-labelled forms. In their file, `§` stands for the secret and `¶` for a line end."""
    lines = Path(__file__).with_name("secret_forms.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("¶", "\n") for line in lines]


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def real_texts() -> list[str]:
    texts: set[str] = set()
    for path in (*DATA.glob("transcripts/**/*.json*"), *DATA.glob("projects/**/*.json*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for record in content.splitlines() if ".jsonl" in path.suffixes else [content]:
            with suppress(ValueError):
                texts.update(strings(json.loads(record)))
    return sorted(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="list the missed forms and the changed lines")
    show = parser.parse_args().show
    missed = [form for form in forms() if any(secret in redact(form.replace("§", secret)) for secret in SECRETS)]
    print(f"{len(forms()) - len(missed)}/{len(forms())} model-labelled forms hidden; the rules were mended on them")
    for form in missed if show else ():
        print(f"  {form!r}")
    if not (texts := real_texts()):
        print("Skipped: the evaluation data is absent; set EKGLOG_DATA to its folder.")
        return
    started = time.process_time()
    results = [redact(text) for text in texts]
    seconds, size = time.process_time() - started, sum(map(len, texts)) / 1e6
    changed = {
        line
        for text, result in zip(texts, results, strict=True)
        if result != text
        for line in set(result.splitlines()) - set(text.splitlines())
    }
    print(f"{len(changed)} distinct lines changed in {size:.1f} MB of real transcripts, at {size / seconds:.1f} MB/s")
    for line in sorted(changed) if show else ():
        at = line.find(REDACTED)
        print(f"  {line[max(at - 70, 0) : at + 40].strip()!r}")


if __name__ == "__main__":
    main()
