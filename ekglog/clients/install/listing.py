"""Lists the installed hooks, and what is wrong with them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ekglog.clients import all_settings
from ekglog.clients.hook_file import HookFile
from ekglog.clients.install.project import Project
from ekglog.clients.settings import ClientSettings
from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text
from ekglog.core.layout import Layout


@dataclass
class InstalledHook:
    """Describes ekglog's hooks in one settings file. `problem` says what is wrong with them and how to mend it."""

    client: str
    scope: str
    file: str
    enforce: bool = False
    problem: str | None = None
    # When the client's hook, at any scope, last recorded something here. If it never has, the likely cause is given.
    last_heard: str | None = None
    likely_cause: str | None = None


def installed_hooks(layout: Layout) -> list[InstalledHook]:
    """Return the hooks in this project's settings and in the user's. A file that cannot be parsed is passed over."""
    project, hooks = Project(layout.root), []
    for client in all_settings().values():
        for scope, file in project.installed(client).items():
            problem = " ".join(_problems(project, client, scope, file)) or None
            hooks.append(InstalledHook(client.name, scope, file.path, enforce=file.is_enforcing(), problem=problem))
    return hooks


def _problems(project: Project, client: ClientSettings, scope: str, file: HookFile) -> Iterator[str]:
    if switch := client.find_switch(project.root, file):
        which = f"The {client.name} hooks" + (f" for {', '.join(switch.events)}" if switch.events else "")
        yield f"{which} are switched off by `{switch.setting}` in {switch.file}. Change it, and start a new session."
    # A person may have put the bare command in the settings, which needs no launcher.
    if file.commands()[0].startswith("sh ") and (problem := project.launchers[scope].problem):
        remedy = f"ekglog init --agent {client.name} --scope {scope}" + (" --enforce" if file.is_enforcing() else "")
        yield f"The {client.name} hooks {problem}. Run `{remedy}` again."


def first_step(hook: InstalledHook) -> str:
    """Return the likely cause, and the remedy, for a hook that has not run although nothing is wrong with it."""
    client = all_settings()[hook.client]
    remedy = client.user_trust if hook.scope == "user" else client.trust
    return f"No session has run here since the install, or the client does not trust the hooks yet. {remedy}"


def unreadable_settings(layout: Layout) -> list[InstalledHook]:
    """Return the files that name the hook but cannot be parsed, which `installed_hooks` passes over."""
    project, hooks = Project(layout.root), []
    for client in all_settings().values():
        for scope, path in project.places(client).items():
            try:
                client.open(path)
            except EkglogError as error:
                with suppress(OSError):
                    if "ekglog" in read_text(path):
                        problem = f"The {client.name} hooks could not be checked: {error}."
                        hooks.append(InstalledHook(client.name, scope, path, problem=problem))
    return hooks
