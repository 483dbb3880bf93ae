"""Finds out which clients the user has. No client is started."""

import os
import shutil
from pathlib import Path

from ekglog.clients import all_settings
from ekglog.clients.settings import ClientSettings


def program_of(client: str) -> str:
    """Return the name of the client's program, which is the first word of the client's own name."""
    return client.partition("-")[0]


def find_clients(project: str) -> dict[str, str]:
    """Return the clients that were found, each with the program or the folder that shows it."""
    signs = {name: _sign(client, project) for name, client in all_settings().items()}
    return {name: sign for name, sign in signs.items() if sign}


def _sign(client: ClientSettings, project: str) -> str | None:
    program, home = program_of(client.name), Path.home()
    personal = Path(client.settings_path("user", project)).parent
    folders = [Path(project, f".{program}"), home / f".{program}", personal]
    # A folder for hooks or plug-ins inside the client's own may not have been made yet.
    if personal.parent.name == program and personal.parent != home:
        folders.append(personal.parent)
    return shutil.which(program) or next((str(folder) for folder in folders if os.path.isdir(folder)), None)
