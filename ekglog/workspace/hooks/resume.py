"""Makes a workspace again after `git clean -fdx`, which deletes it and leaves the project's hooks in place."""

import os
import re

from ekglog.core.documents import read_record
from ekglog.core.layout import Layout, checkout_root, common_git_folder, nearby_folders
from ekglog.core.system import is_mine
from ekglog.core.trust import objection


def resume_workspace(start: str) -> str | None:
    """Make and return the workspace of a folder in which this user installed hooks that are still there.

    Hooks of the user's scope are no such sign: with those, deleting a workspace is how a project opts out.
    """
    if not (checkout := checkout_root(start)):
        return None
    launcher = os.path.realpath(os.path.join(common_git_folder(checkout), "ekglog"))
    receipt = os.path.join(launcher, "installed.json")
    if not os.path.exists(receipt) or not is_mine(receipt):
        return None
    settings = [os.path.normpath(os.path.join(launcher, key)) for key in read_record(receipt, dict[str, object])]
    for folder in nearby_folders(start):
        # A settings file lies in a client's own folder, and not in a project further down.
        own_settings = re.escape(os.path.realpath(folder)) + r"/\.[^/]+(?:/[^./][^/]*)+"
        if any(re.fullmatch(own_settings, path) and os.path.exists(path) for path in settings):
            layout = Layout(folder)
            if objection(layout, start):
                return None
            from ekglog.workspace.upkeep.scaffold import make_workspace

            make_workspace(layout)
            return layout.root
    return None
