"""Finds the settings files and the launchers that serve one project."""

from collections.abc import Iterator
from contextlib import suppress

from ekglog.clients import all_settings
from ekglog.clients.contract import ClientSettings, HookFile
from ekglog.clients.install.git import find_repository
from ekglog.clients.install.launcher import Launcher
from ekglog.core.errors import EkglogError
from ekglog.core.system import is_same_path

CLIENTS = all_settings()


def is_enforcing(settings: HookFile) -> bool:
    return any(command.endswith("--enforce") for command in settings.commands())


class Project:
    def __init__(self, root: str) -> None:
        self.root = root
        self.repository = find_repository(root)

    def launcher(self, scope: str) -> Launcher:
        if scope == "user":
            return Launcher.for_user()
        return Launcher.for_project(self.root, self.repository.common if self.repository else None)

    def places(self, client: ClientSettings) -> dict[str, str]:
        """Return the client's distinct settings files, each under the scope that it now has."""
        local, shared, user = (client.settings_path(scope, self.root) for scope in ("local", "project", "user"))
        places = {"local": local, "project": shared, "user": user}
        if is_same_path(shared, user):
            return {"user": user}
        if local == shared:
            del places["project" if self.repository and self.repository.is_hidden(local) else "local"]
        return places

    def installed(self, client: ClientSettings) -> Iterator[tuple[str, HookFile]]:
        for scope, path in self.places(client).items():
            with suppress(EkglogError):
                if (settings := client.open(path)).commands():
                    yield scope, settings
