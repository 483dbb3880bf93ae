"""Lists the installed hooks, and what is wrong with them."""

from __future__ import annotations

from dataclasses import dataclass

from ekglog.base.layout import Layout
from ekglog.install.project import CLIENTS, Project


@dataclass(kw_only=True)
class InstalledHook:
    """Describes ekglog's hooks in one settings file. `problem` says what is wrong with them and how to mend it."""

    client: str
    scope: str
    file: str
    enforce: bool
    problem: str | None


def installed_hooks(layout: Layout) -> list[InstalledHook]:
    """Return the hooks in this project's settings and in the user's. A file that cannot be parsed is passed over."""
    project, hooks = Project(layout.root), []
    causes: dict[str, str | None] = {}
    for client in CLIENTS.values():
        for scope, settings in project.installed(client):
            launcher, problem = project.launcher(scope), None
            commands = settings.commands()
            enforce = any(command.endswith("--enforce") for command in commands)
            if launcher.path not in causes:
                causes[launcher.path] = launcher.problem()
            if (cause := causes[launcher.path]) and commands[0].startswith("sh "):
                remedy = f"ekglog init --agent {client.name} --scope {scope}" + (" --enforce" if enforce else "")
                problem = f"The {client.name} hooks run only if the client's PATH has ekglog: {cause}. Run `{remedy}`."
            hooks.append(
                InstalledHook(client=client.name, scope=scope, file=settings.path, enforce=enforce, problem=problem)
            )
    return hooks
