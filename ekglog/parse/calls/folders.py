"""Reads the folder that a shell tool is given as an argument of its own."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ekglog.parse.calls.call import Call
from ekglog.parse.calls.paths import is_inside, project_path
from ekglog.parse.calls.shell import Step
from ekglog.parse.calls.tools import FOLDER_KEYS


def in_its_folder(call: Call, args: Mapping[str, Any], checkout: str) -> Call:
    """Return a shell call as if it began with `cd FOLDER &&`, where an argument names a folder within the project."""
    for key in FOLDER_KEYS if call.steps else ():
        if type(folder := args.get(key)) is str and folder:
            return _after_cd(call, folder[:300], checkout)
    return call


@lru_cache(maxsize=1024)
def _after_cd(call: Call, folder: str, checkout: str) -> Call:
    folder = project_path(folder, checkout)
    if folder == "." or not is_inside(folder):
        return call
    typed = shlex.quote(folder)
    steps = (Step(("cd", folder), "&&", raw=("cd", typed)), *call.steps)
    target, command = (f"cd {typed} && {text}" for text in (call.target, call.command))
    return replace(call, target=target, steps=steps, command=command)
