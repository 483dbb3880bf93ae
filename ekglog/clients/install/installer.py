"""Installs and removes the hooks. Every file is read and checked before any is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ekglog.clients.contract import ClientSettings, HookFile
from ekglog.clients.hook_file import check_writable
from ekglog.clients.install.history import import_command
from ekglog.clients.install.project import CLIENTS, Project, is_enforcing
from ekglog.clients.install.skill import install_skill, remove_skill, skill_path
from ekglog.clients.json_settings import JsonSettings
from ekglog.core.errors import EkglogError, UnusableFile
from ekglog.core.layout import Layout


@dataclass(kw_only=True)
class Change:
    """Describes what an install or a removal did to one file. `notes` are what is left for the user to do or know."""

    client: str
    scope: str
    file: str
    changed: bool
    enforce: bool = False
    notes: list[str] = field(default_factory=list)
    import_command: str | None = None


class Installation:
    """Plans an install, and raises if any of the files must be left alone. Nothing is written until `apply`.

    The clients in `found` were not named by the user, so their hooks keep the scopes and the enforcement they have.
    """

    def __init__(
        self, layout: Layout, clients: Sequence[str], scope: str | None, *, enforce: bool, found: Sequence[str] = ()
    ) -> None:
        self._project = Project(layout.root)
        self._pending = [
            _PendingInstall(self._project, CLIENTS[name], scope, enforce) for name in dict.fromkeys(clients)
        ]
        for client in (CLIENTS[name] for name in found if name not in clients):
            held = [place for place, _ in self._project.installed(client)]
            scopes: Sequence[str | None] = held if held and not scope else [scope]
            self._pending += [
                _PendingInstall(self._project, client, place, enforce, keep_enforcing=True) for place in scopes
            ]

    def apply(self) -> list[Change]:
        try:
            return [install.apply() for install in self._pending]
        except OSError as error:
            raise UnusableFile("install the hooks", error) from None


class _PendingInstall:
    def __init__(
        self,
        project: Project,
        client: ClientSettings,
        scope: str | None,
        enforce: bool,
        *,
        keep_enforcing: bool = False,
    ) -> None:
        self._project, self._client = project, client
        if list(project.places(client)) == ["user"]:
            scope = "user"
        self._scope = scope or ("local" if "local" in dict(project.installed(client)) else "project")
        self._launcher = launcher = project.launcher(self._scope)
        self._settings = settings = client.open(client.settings_path(self._scope, project.root))
        if self._scope == "local" and project.repository and project.repository.tracks(settings.path):
            raise EkglogError(f"git tracks {settings.path}, so it cannot hold local hooks; use --scope project or user")
        self._was_enforcing = is_enforcing(settings)
        self._enforce = enforce or (keep_enforcing and self._was_enforcing)
        self._prior = launcher.prior_state(settings.path) if settings.commands() else settings.prior_state()
        # Only the before-tool hook carries the option, so that the others need no new approval when it changes.
        commands = dict.fromkeys(client.events, launcher.command(client))
        if isinstance(client, JsonSettings) and client.batch_event:
            commands[client.batch_event] += " --batch"
        if self._enforce:
            commands[client.before_tool] = launcher.command(client, enforce=True)
        settings.put(commands, self._prior)
        if settings.is_changed():
            check_writable(settings.path)

    def apply(self) -> Change:
        path, repository = self._settings.path, self._project.repository
        changed = self._launcher.enrol(path, self._prior) | self._settings.is_changed()
        self._settings.save(self._prior)
        if repository and self._scope != "user" and repository.is_hidden(path) != (self._scope == "local"):
            (repository.hide if self._scope == "local" else repository.reveal)(path)
            changed = True
        changed |= install_skill(skill := skill_path(path))
        if repository and self._scope != "user":
            (repository.hide if self._scope == "local" else repository.reveal)(skill)
        return Change(
            client=self._client.name,
            scope=self._scope,
            file=path,
            changed=changed,
            enforce=self._enforce,
            notes=list(filter(None, self._notes())),
            import_command=import_command(self._client, self._project.root),
        )

    def _notes(self) -> Iterator[str]:
        path, repository = self._settings.path, self._project.repository
        if self._was_enforcing and not self._enforce:
            yield "The enforcing hook was taken out. Run this again with --enforce to put it back."
        yield self._client.user_trust if self._scope == "user" else self._client.trust
        if self._scope == "user":
            yield "The hooks act only in projects where `ekglog init` has been run."
        elif repository and (self._scope == "local" or repository.ignores(path)):
            yield "Git ignores this file, so new worktrees will lack it. --scope user covers them."
        elif repository and (self._settings.is_changed() or not repository.tracks(path)):
            yield "Commit this file, so that new worktrees have it. It does nothing on a machine without ekglog."
        if switch := self._client.find_switch(self._project.root, self._settings):
            place = "This file" if switch.file == path else switch.file
            yield f"{place} turns {'some' if switch.events else 'all'} hooks off, until that setting is changed."
        if problem := self._launcher.problem():
            yield f"The hooks depend on PATH for now: {problem}. Install it with pip or pipx and run this again."
        yield from _notes_on_other_scopes(self._project, self._client, self._scope)


def _notes_on_other_scopes(project: Project, client: ClientSettings, scope: str) -> Iterator[str]:
    for other, settings in project.installed(client):
        if other != scope:
            remedy = f"ekglog init --agent {client.name} --scope {other} --remove"
            yield f"There are ekglog hooks in {settings.path} too. `{remedy}` takes them out."


def remove_hooks(layout: Layout, clients: Sequence[str], scope: str | None) -> list[Change]:
    """Remove the hooks from the scope given, or else from both of the project's. The log stays."""
    project, changes = Project(layout.root), []
    edits = [edit for name in dict.fromkeys(clients) for edit in _without_hooks(project, CLIENTS[name], scope)]
    try:
        for client, place, settings, changed in edits:
            if changed:
                launcher, skill = project.launcher(place), skill_path(settings.path)
                # The local and the shared hooks have one skill between them.
                if all(
                    each.path == settings.path or skill_path(each.path) != skill
                    for _, each in project.installed(client)
                ):
                    remove_skill(skill)
                    if project.repository:
                        project.repository.reveal(skill)
                settings.save(launcher.prior_state(settings.path))
                users = (other for each in CLIENTS.values() for other, _ in project.installed(each))
                launcher.release(settings.path, keep=any((other == "user") == (place == "user") for other in users))
            if project.repository:
                project.repository.reveal(settings.path)
            changes.append(Change(client=client.name, scope=place, file=settings.path, changed=changed))
    except OSError as error:
        raise UnusableFile("remove the hooks", error) from None
    for change in changes:
        change.notes = list(_notes_on_other_scopes(project, CLIENTS[change.client], change.scope))
    return changes


def _without_hooks(
    project: Project, client: ClientSettings, scope: str | None
) -> Iterator[tuple[ClientSettings, str, HookFile, bool]]:
    places = project.places(client)
    if scope:
        places = {scope: client.settings_path(scope, project.root)}
    elif len(places) > 1:
        del places["user"]
    files = {place: client.open(path) for place, path in places.items()}
    holding = {place: settings for place, settings in files.items() if settings.commands()}
    for place, settings in holding.items():
        settings.put({}, project.launcher(place).prior_state(settings.path))
        check_writable(settings.path)
        yield client, place, settings, True
    if not holding:
        yield client, *files.popitem(), False
