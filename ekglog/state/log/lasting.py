"""Lists the files of `memory/` that nothing can make again."""

import os
import re

from ekglog.core.files import read_text
from ekglog.core.layout import FORGOTTEN_FOLDER, LINK_FOLDER, LOG_NAME
from ekglog.state.log.parts import PART_SUFFIX

_NOTE = r"\d{4}-\d\d-\d\d\.md"
# Each folder has a pattern for its lasting files. Drafts, journals and locks belong to a process, and are left out.
_LASTING = {
    "": rf"{re.escape(LOG_NAME)}(?:{PART_SUFFIX})?|\.gitignore|{_NOTE}",
    "ekg": r"(?:proposals|held-rules)\.json|first-seen\.txt",
    "ekg/templates": r".*\.json",
    FORGOTTEN_FOLDER: r"(?!journal\.).*\.json|\.gitignore",
    LINK_FOLDER: r"ledger\.db|\.gitignore",
}


def lasting_files(memory: str) -> dict[str, int]:
    """Return the inode of each such file, by its path below `memory`. No symbolic link is followed.

    A daily note counts if git is told to ignore it, as the notes that ekglog began are. The others are the user's.
    """
    found: dict[str, int] = {}
    for folder, pattern in _LASTING.items():
        if folder and any(os.path.islink(os.path.join(memory, part)) for part in (folder, folder.partition("/")[0])):
            continue
        try:
            entries = list(os.scandir(os.path.join(memory, folder)))
        except (FileNotFoundError, NotADirectoryError):
            continue
        for entry in entries:
            if entry.is_file(follow_symlinks=False) and re.fullmatch(pattern, entry.name):
                found[os.path.join(folder, entry.name)] = entry.inode()
    if notes := [name for name in found if name.endswith(".md")]:
        ignored = set(read_text(os.path.join(memory, ".gitignore")).splitlines())
        for name in notes:
            if f"/{name}" not in ignored:
                del found[name]
    return found
