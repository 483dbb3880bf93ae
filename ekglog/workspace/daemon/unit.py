"""Writes service definitions that keep a workspace's daemon running."""

import os
import plistlib
import re

from ekglog.core.errors import EkglogError
from ekglog.core.layout import Layout
from ekglog.core.text import digest
from ekglog.workspace.daemon.automatic import run_command
from ekglog.workspace.daemon.webhook import URL_VARIABLE, checked_url

_RESTART_SEC = 10
_SECRET = "This file holds the webhook's URL, which is a secret: `chmod 600` it."


def _service_name(layout: Layout) -> str:
    """Return the service's name, which differs for two workspaces in folders of the same name."""
    folder = re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(layout.root)).strip("-")[:40]
    return "-".join(filter(None, ("ekglog", folder, digest(layout.root)[:6])))


def systemd_unit(layout: Layout, notify: str | None = None) -> str:
    name = _service_name(layout)
    program, *arguments = _command(layout)
    # systemd expands variables in the arguments, but not in the program's path.
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    webhook = ""
    if notify is not None:
        webhook = f"# {_SECRET}\nEnvironment={_systemd_word(f'{URL_VARIABLE}={checked_url(notify)}')}\n"
    return f"""\
# Save as ~/.config/systemd/user/{name}.service, then run:
#   systemctl --user enable --now {name}
[Unit]
Description=ekglog daemon ({name})

[Service]
{webhook}ExecStart={" ".join(map(_systemd_word, words))}
Restart=on-failure
RestartSec={_RESTART_SEC}

[Install]
WantedBy=default.target
"""


def _systemd_word(word: str) -> str:
    word = word.replace("%", "%%")
    return word if re.fullmatch(r"[\w./%$-]+", word) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def launchd_plist(layout: Layout, notify: str | None = None) -> str:
    name = _service_name(layout)
    job = {
        "Label": name,
        "ProgramArguments": [*_command(layout), "--quiet"],
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RESTART_SEC,
    }
    hint = f"<!-- Save as ~/Library/LaunchAgents/{name}.plist, then `launchctl load` that file. -->\n"
    if notify is not None:
        job["EnvironmentVariables"] = {URL_VARIABLE: checked_url(notify)}
        hint += f"<!-- {_SECRET} -->\n"
    return plistlib.dumps(job).decode().replace("<plist", hint + "<plist", 1)


def _command(layout: Layout) -> list[str]:
    if not layout.root.isprintable():
        raise EkglogError("a service cannot name a workspace whose path has control characters; rename the folder")
    return run_command(layout)
