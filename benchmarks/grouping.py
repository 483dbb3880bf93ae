"""How well signatures group error texts, beside the classic signature and Drain3.

Grouping accuracy is the share of texts whose predicted group has exactly the members of their true group. The true
groups are model-labelled. Run it as `python -m benchmarks.grouping [FILE]`.
"""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

from benchmarks.data import DATA
from ekglog.parse.signatures import explain
from ekglog.parse.signatures.classic import classic_signature


def accuracy(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    return sum(map(len, _groups(truth) & _groups(predicted))) / len(truth)


def _groups(labels: Sequence[Hashable]) -> set[frozenset[int]]:
    members = defaultdict(set)
    for index, label in enumerate(labels):
        members[label].add(index)
    return {frozenset(group) for group in members.values()}


def drain_clusters(texts: Sequence[str]) -> list[int] | None:
    """Drain3's cluster for each text, with its default settings; None if it is not installed."""
    try:
        from drain3.drain import Drain
    except ImportError:
        return None
    drain = Drain()
    return [drain.add_log_message(text)[0].cluster_id for text in texts]


def main(path: Path = DATA / "errors" / "grouping.jsonl") -> None:
    if not path.is_file():
        print(f"Skipped: {path} is absent. Set EKGLOG_DATA to the folder of the evaluation data.")
        return
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
    texts, truth = [row["text"] for row in rows], [row["group"] for row in rows]
    print(f"Grouping accuracy on {len(rows)} texts in {len(set(truth))} model-labelled groups")
    methods: dict[str, Sequence[Hashable] | None] = {
        "ekglog": [explain(text).id for text in texts],
        "classic": [classic_signature(text) for text in texts],
        "Drain3": drain_clusters(texts),
    }
    for name, predicted in methods.items():
        if predicted is None:
            print(f"  {name:8} skipped: run `pip install drain3`")
        else:
            print(f"  {name:8} {accuracy(truth, predicted):.3f}  ({len(set(predicted))} groups)")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:2]))
