"""Lists the installed hooks, and what is wrong with them."""

from contextlib import suppress
from dataclasses import dataclass

from ekglog.clients.install.project import CLIENTS, Project, is_enforcing
from ekglog.clients.switches import Switch
from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text
from ekglog.core.layout import Layout


@dataclass(kw_only=True)
class InstalledHook:
    """Describes ekglog's hooks in one settings file. `problem` says what is wrong with them and how to mend it."""

    client: str
    scope: str
    file: str
    enforce: bool = False
    problem: str | None
    # When the client's hook, at any scope, last recorded something here. If it never has, the likely cause is given.
    last_heard: str | None = None
    likely_cause: str | None = None


def installed_hooks(layout: Layout) -> list[InstalledHook]:
    """Return the hooks in this project's settings and in the user's. A file that cannot be parsed is passed over."""
    project, hooks = Project(layout.root), []
    causes: dict[str, tuple[str | None, str | None]] = {}
    for client in CLIENTS.values():
        for scope, settings in project.installed(client):
            launcher, problem = project.launcher(scope), None
            is_launched = settings.commands()[0].startswith("sh ")
            enforce = is_enforcing(settings)
            if launcher.path not in causes:
                causes[launcher.path] = launcher.problem(), launcher.older_python
            cause, older_python = causes[launcher.path]
            remedy = f"ekglog init --agent {client.name} --scope {scope}" + (" --enforce" if enforce else "")
            if older_python and is_launched:
                problem = f"The {client.name} hooks run an older ekglog, that of {older_python}. Run `{remedy}` again."
            elif cause and is_launched:
                problem = f"The {client.name} hooks run only if the client's PATH has ekglog: {cause}. Run `{remedy}`."
            if switch := client.find_switch(layout.root, settings):
                problem = " ".join(filter(None, (_switched_off(client.name, switch), problem)))
            hooks.append(
                InstalledHook(client=client.name, scope=scope, file=settings.path, enforce=enforce, problem=problem)
            )
    return hooks


def _switched_off(client: str, switch: Switch) -> str:
    which = f" for {', '.join(switch.events)}" if switch.events else ""
    setting = f"`{switch.setting}`" if switch.setting else "a setting"
    return (
        f"The {client} hooks{which} are switched off by {setting} in {switch.file}. Change it, and start a new session."
    )


def first_step(hook: InstalledHook) -> str:
    """Return the likely cause, and the remedy, for a hook that has not run although nothing is wrong with it."""
    client = CLIENTS[hook.client]
    remedy = client.user_trust if hook.scope == "user" else client.trust
    return f"No session has run here since the install, or the client does not trust the hooks yet. {remedy}"


def unreadable_settings(layout: Layout) -> list[InstalledHook]:
    """Return the files that name the hook but cannot be parsed, which `installed_hooks` passes over."""
    project, hooks = Project(layout.root), []
    for client in CLIENTS.values():
        for scope, path in project.places(client).items():
            try:
                client.open(path)
            except EkglogError as error:
                with suppress(OSError):
                    if "ekglog" in read_text(path):
                        problem = f"The {client.name} hooks could not be checked: {error}."
                        hooks.append(InstalledHook(client=client.name, scope=scope, file=path, problem=problem))
    return hooks
