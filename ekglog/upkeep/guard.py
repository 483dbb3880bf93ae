"""Keeps commands from writing through the links that a repository ships, unless the user has named it."""

from __future__ import annotations

import os

from ekglog.base.errors import EkglogError
from ekglog.base.layout import Layout, named_workspace
from ekglog.base.trust import objection, objection_to_writing

# Each pattern matches the files that a kind of command writes, and the folders that lead to them.
LOG = r"memory|memory/ekg-events\.jsonl"
REPORT = r"memory(?:/ekg(?:/report\.html|/publish\.lock)?)?"
DERIVED = r"(?!memory/ekg-events\.jsonl$|memory/ekg/templates/).*"
TEMPLATES = r"memory(?:/ekg(?:/templates.*)?)?"
PROPOSALS = r"memory(?:/ekg(?:/proposals\.json)?)?"
EVERYTHING = r".*"


def distrust(layout: Layout, folder: str | None) -> str | None:
    """Return why the workspace is not trusted, or None if it is. `folder` is the one that the user named, if any."""
    return None if _is_named(folder) or not layout.exists() else objection(layout, os.getcwd())


def check_writing(layout: Layout, folder: str | None, files: str) -> None:
    """Refuse if one of `files` is a link that git tracks, and that the user has not accepted."""
    if not _is_named(folder) and (reason := objection_to_writing(layout, files)):
        raise EkglogError(
            f"{reason}, so nothing was written; if you trust {layout.root}, run `ekglog init` there or pass --workspace"
        )


def _is_named(folder: str | None) -> bool:
    return folder is not None or bool(named_workspace())
