"""Deletes the files that ekglog made in a workspace, and no others."""

import os
import re

from ekglog.core.files import is_plain_file, remove, remove_if_empty, trying_to
from ekglog.core.layout import FORGOTTEN_FOLDER, LINK_FOLDER, LOG_NAME, MARKER_NAME, Layout
from ekglog.core.tracked import tracked_files
from ekglog.core.trust import withdraw
from ekglog.state.log.parts import rotated_parts
from ekglog.state.log.spare import discard, restore
from ekglog.workspace.forgetting.agreement import agree
from ekglog.workspace.upkeep.scaffold import remove_ignore_rules

# These match the files of `memory/ekg` that `Layout` has no name for.
_UNNAMED = (
    r"report\.html|hook-faults\.log|retention\.json|held-rules\.json|last-brief[-\w]*\.(?:txt|json)",
    r"waiting-spans\.(?:jsonl|lock)",
    r"state(?:-[-\w.]+)?\.(?:db|lock)|state\.takeovers|(?:rotate|templates|retention|catch-up)\.lock",
)
# A file may have a draft, a journal or an older copy beside it.
_COMPANIONS = r"\.?(?:{})(?:-wal|-shm|-journal|\.tmp|\.\d+)?"


def own_files(layout: Layout) -> list[str]:
    """Return the files that ekglog made. A link is the user's, and so is a file that git tracks."""
    restore(layout)
    parts = rotated_parts(layout.log)
    paths = [layout.log, *parts, *(f"{part}.gz" for part in parts), layout.snapshot]
    paths.append(os.path.join(layout.memory, MARKER_NAME))
    paths += _matching(layout.memory, rf"\.(?:{re.escape(LOG_NAME)}.*|ekg-snapshot\.json\.tmp)")
    paths += _matching(layout.memory, rf"{re.escape(LOG_NAME)}.*\.copied-\d+")
    paths += _matching(os.path.join(layout.memory, FORGOTTEN_FOLDER), ".*")
    paths += _matching(os.path.join(layout.memory, LINK_FOLDER), r"ledger\.db(?:-journal)?|relay\.lock|\.gitignore")
    declared = (path for path in vars(layout).values() if isinstance(path, str))
    named = [os.path.basename(path) for path in declared if os.path.dirname(path) == layout.derived]
    known = _COMPANIONS.format("|".join((*map(re.escape, named), *_UNNAMED)))
    tracked = tracked_files(layout)
    if "memory" in tracked:
        return []
    if not os.path.islink(layout.derived):
        paths += _matching(layout.derived, known) + _matching(layout.templates, r".*\.json")
    return [path for path in paths if is_plain_file(path) and os.path.relpath(path, layout.root) not in tracked]


def purge(layout: Layout) -> tuple[list[str], list[str]]:
    """Delete ekglog's files, and the folders that this empties. Return what went, and what stays in `memory/`."""
    with trying_to("delete the workspace"):
        deleted = own_files(layout)
        discard(layout)
        remove(*deleted)
        kept = (os.path.join(layout.memory, name) for name in (FORGOTTEN_FOLDER, LINK_FOLDER))
        remove_if_empty(layout.templates, layout.derived, *kept)
        remove_ignore_rules(layout)
        withdraw(layout)
        agree(layout, 0)
    remove_if_empty(layout.memory)
    return deleted, _matching(os.path.realpath(layout.memory), ".*")


def _matching(folder: str, pattern: str) -> list[str]:
    if os.path.islink(folder) or not os.path.isdir(folder):
        return []
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if re.fullmatch(pattern, name)]
