"""Installs and removes the hooks. Every file is read and checked before any is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ekglog.clients import all_settings
from ekglog.clients.hook_file import HookFile
from ekglog.clients.install.history import import_command
from ekglog.clients.install.project import Project
from ekglog.clients.install.skill import install_skill, remove_skill, skill_path
from ekglog.clients.settings import ClientSettings
from ekglog.core.errors import EkglogError
from ekglog.core.files import trying_to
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
        project, self._edits = Project(layout.root), []
        for name in dict.fromkeys((*clients, *found)):
            client, is_named = all_settings()[name], name in clients
            held = [place for place in project.installed(client) if place == "local" or not is_named]
            wanted = [scope] if scope else held or ["project"]
            for place in ["user"] if list(project.places(client)) == ["user"] else wanted:
                edit = _Edit(project, client, place)
                edit.put_hooks(enforce=enforce or (edit.was_enforcing and not is_named))
                self._edits.append(edit)

    def apply(self) -> list[Change]:
        with trying_to("install the hooks"):
            return [edit.install() for edit in self._edits]


def remove_hooks(layout: Layout, clients: Sequence[str], scope: str | None) -> list[Change]:
    """Remove the hooks from the scope given, or else from both of the project's. The log stays."""
    project, edits = Project(layout.root), []
    for client in (all_settings()[name] for name in dict.fromkeys(clients)):
        scopes = [scope] if scope else [place for place in project.places(client) if place != "user"] or ["user"]
        files = [_Edit(project, client, place) for place in scopes]
        holding = [edit for edit in files if edit.file.commands()]
        for edit in holding:
            edit.file.put({}, edit.prior)
        edits += holding or files[-1:]
    with trying_to("remove the hooks"):
        changes = [edit.remove() for edit in edits]
    for edit, change in zip(edits, changes, strict=True):
        change.notes = list(edit.notes_on_other_scopes())
    return changes


class _Edit:
    """A change to one client's hooks at one scope, and to the launcher, the skill and git's rules that go with them."""

    def __init__(self, project: Project, client: ClientSettings, scope: str) -> None:
        self._project, self._client, self._scope = project, client, scope
        self._launcher, self._repository = project.launchers[scope], project.repository
        self._path = client.settings_path(scope, project.root)
        self._skill = skill_path(self._path)
        self.file = client.open(self._path)
        self.prior = self._launcher.prior_state(self._path) if self.file.commands() else self.file.prior_state()
        self.was_enforcing = self._enforce = self.file.is_enforcing()

    def put_hooks(self, *, enforce: bool) -> None:
        if self._scope == "local" and self._repository.tracks(self._path):
            raise EkglogError(f"git tracks {self._path}, so it cannot hold local hooks; use --scope project or user")
        client, command, self._enforce = self._client, self._launcher.command(self._client), enforce
        commands = {event: f"{command} --batch" if event == client.batch_event else command for event in client.events}
        # Only the before-tool hook carries the option, so that the others need no new approval when it changes.
        self.file.put(commands | ({client.before_tool: f"{command} --enforce"} if enforce else {}), self.prior)

    def install(self) -> Change:
        changed = self._launcher.enrol(self._path, self.prior) | self.file.is_changed()
        self.file.save(self.prior)
        changed |= install_skill(self._skill)
        for path in (self._path, self._skill):
            changed |= self._repository.hide(path, hidden=self._scope == "local")
        return Change(
            client=self._client.name,
            scope=self._scope,
            file=self._path,
            changed=changed,
            enforce=self._enforce,
            notes=list(self._notes()),
            import_command=import_command(self._client, self._project.root),
        )

    def remove(self) -> Change:
        if changed := self.file.is_changed():
            # The local and the shared hooks have one skill between them.
            if all(skill_path(file.path) != self._skill for file in self._other_scopes().values()):
                remove_skill(self._skill)
                self._repository.hide(self._skill, hidden=False)
            self.file.save(self.prior)
            scopes = (scope for client in all_settings().values() for scope in self._project.installed(client))
            is_needed = any(self._project.launchers[scope] is self._launcher for scope in scopes)
            self._launcher.release(self._path, keep=is_needed)
        self._repository.hide(self._path, hidden=False)
        return Change(client=self._client.name, scope=self._scope, file=self._path, changed=changed)

    def notes_on_other_scopes(self) -> Iterator[str]:
        for scope, file in self._other_scopes().items():
            remedy = f"ekglog init --agent {self._client.name} --scope {scope} --remove"
            yield f"There are ekglog hooks in {file.path} too. `{remedy}` takes them out."

    def _other_scopes(self) -> dict[str, HookFile]:
        return {scope: file for scope, file in self._project.installed(self._client).items() if file.path != self._path}

    def _notes(self) -> Iterator[str]:
        if self.was_enforcing and not self._enforce:
            yield "The enforcing hook was taken out. Run this again with --enforce to put it back."
        yield self._client.user_trust if self._scope == "user" else self._client.trust
        if self._scope == "user":
            yield "The hooks act only in projects where `ekglog init` has been run."
        elif self._repository.ignores(self._path):
            yield "Git ignores this file, so new worktrees will lack it. --scope user covers them."
        elif self._repository.common and (self.file.is_changed() or not self._repository.tracks(self._path)):
            yield "Commit this file, so that new worktrees have it. It does nothing on a machine without ekglog."
        if switch := self._client.find_switch(self._project.root, self.file):
            place = "This file" if switch.file == self._path else switch.file
            yield f"{place} turns {'some' if switch.events else 'all'} hooks off, until that setting is changed."
        if problem := self._launcher.problem:
            yield f"The hooks {problem}. Install it with pip or pipx and run this again."
        yield from self.notes_on_other_scopes()
