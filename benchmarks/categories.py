"""Accuracy of provider error categories and stated waits: `python -m benchmarks.categories [--misses]`."""

from __future__ import annotations

import argparse
import json
import math
import re
from collections.abc import Callable
from typing import Any

from benchmarks.data import DATA
from ekglog.parse.signatures.categories import categorize
from ekglog.parse.signatures.waits import stated_wait

Row = dict[str, Any]


def by_status_alone(text: str) -> str:
    """The baseline: the usual meaning of the first number in the text that could be an HTTP error status."""
    match = re.search(r"(?<![\w.,-])[45]\d\d(?![\w-])", text)
    return categorize("", kind="llm", http_status=int(match[0]) if match else None)


def wait_is_right(row: Row) -> bool:
    found, stated = stated_wait(row["text"]), row["retry_after_sec"]
    return found is stated if found is None or stated is None else math.isclose(found, stated, abs_tol=0.001)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="list the messages that ekglog gets wrong")
    options = parser.parse_args()
    path = DATA / "errors" / "provider_errors.jsonl"
    if not path.is_file():
        print("Skipped: the evaluation data is absent; set EKGLOG_DATA to its folder.")
        return
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]

    def report(name: str, sample: list[Row], is_right: Callable[[Row], bool], *, ours: bool = True) -> None:
        misses = [row for row in sample if not is_right(row)]
        right = len(sample) - len(misses)
        print(f"{name:<42}{right / max(len(sample), 1):.3f}  {right}/{len(sample)}")
        for row in misses if options.misses and ours else ():
            print(f"  {row['category']}: {row['text'][:160]!r}")

    print(f"{len(rows)} model-labelled provider errors, which the rules were developed against")
    report("category, known to be a model call", rows, lambda r: categorize(r["text"], kind="llm") == r["category"])
    report("category, origin unknown", rows, lambda r: categorize(r["text"]) == r["category"])
    report(
        "category, status code alone (baseline)",
        rows,
        lambda r: by_status_alone(r["text"]) == r["category"],
        ours=False,
    )
    report("wait, all messages", rows, wait_is_right)
    report("wait, messages that state one", [row for row in rows if row["retry_after_sec"] is not None], wait_is_right)


if __name__ == "__main__":
    main()
