"""Finds the settings files and the launchers that serve one project."""

from contextlib import suppress

from ekglog.clients.hook_file import HookFile
from ekglog.clients.install.git import Repository
from ekglog.clients.install.launcher import Launcher
from ekglog.clients.settings import ClientSettings
from ekglog.core.errors import EkglogError
from ekglog.core.system import is_same_path


class Project:
    def __init__(self, root: str) -> None:
        self.root = root
        self.repository = Repository(root)
        own = Launcher.for_project(root, self.repository.common)
        # These go by scope.
        self.launchers = {"local": own, "project": own, "user": Launcher.for_user()}

    def places(self, client: ClientSettings) -> dict[str, str]:
        """Return the client's distinct settings files, each under the scope that it now has."""
        places = {scope: client.settings_path(scope, self.root) for scope in self.launchers}
        if is_same_path(places["project"], places["user"]):
            return {"user": places["user"]}
        if places["local"] == places["project"]:
            del places["project" if self.repository.is_hidden(places["local"]) else "local"]
        return places

    def installed(self, client: ClientSettings) -> dict[str, HookFile]:
        """Return the files that hold ekglog's hooks, by scope. One that cannot be parsed is passed over."""
        files = {}
        for scope, path in self.places(client).items():
            with suppress(EkglogError):
                if (file := client.open(path)).commands():
                    files[scope] = file
        return files
