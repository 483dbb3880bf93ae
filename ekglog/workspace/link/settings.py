"""Keeps a workspace's link outside the repository, so that nothing which comes with a clone can name an address."""

import os
import re
import socket
from dataclasses import dataclass, field
from hashlib import sha256
from urllib.parse import unquote, urlsplit

import orjson

from ekglog.core.documents import read_lasting
from ekglog.core.errors import EkglogError
from ekglog.core.files import remove_if_empty, replace_file, trying_to
from ekglog.core.layout import USER_FOLDER, Layout

NAME = r"[A-Za-z0-9_-]{1,64}"
_LOGIN_VARIABLES = {"user": "EKGLOG_LINK_USER", "password": "EKGLOG_LINK_PASSWORD", "token": "EKGLOG_LINK_TOKEN"}
_FILES = ("creds", "tls_ca", "tls_cert", "tls_key")
_URL_FORM = (
    "the URL must look like nats://HOST:4222 or tls://USER:PASSWORD@HOST:4222, with commas between a cluster's servers;"
    " percent-encode any of , / ? # in a password"
)


@dataclass(kw_only=True)
class Link:
    """Declares the file of a link's settings."""

    # The servers' URLs, which hold no credentials.
    servers: list[str]
    project: str
    host: str
    pull_only: bool = False
    send_content: bool = False
    # It holds the `user` and `password`, or the `token`, that came in the URL.
    login: dict[str, str] = field(default_factory=dict, repr=False)
    # These are the absolute paths of a NATS credentials file and of PEM files.
    creds: str | None = None
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    # The paths by which the workspace had been reached when it was linked.
    roots: list[str] = field(default_factory=list)
    # It goes into the ids of lines that have none, so that jobs which start from one cached copy give different ones.
    origin: str = field(default_factory=lambda: os.urandom(16).hex())

    @property
    def url(self) -> str:
        return ",".join(self.servers)

    def credentials(self) -> dict[str, str]:
        """Return the login from the URL, with what the environment adds. A token stands alone."""
        login = {key: value for key, name in _LOGIN_VARIABLES.items() if (value := os.environ.get(name))}
        if "token" in self.login and "password" in login:
            # The URL's lone word is then a user's name.
            return {"user": self.login["token"], "password": login["password"]}
        return self.login or login


def new_link(
    url: str, project: str, host: str | None, files: dict[str, str | os.PathLike[str] | None], **choices: bool
) -> Link:
    """Return the checked settings. `files` has the paths of `creds`, `tls_ca`, `tls_cert` and `tls_key`."""
    if host is None:
        host = re.sub(r"[^A-Za-z0-9_-]+", "-", socket.gethostname()).strip("-")[:64] or "host"
    for what, name in (("project", project), ("host", host)):
        if not re.fullmatch(NAME, name):
            raise EkglogError(f"the {what}'s name must be 1 to 64 letters, digits, - or _, with no dots or spaces")
    paths = {key: os.path.abspath(os.path.expanduser(path)) for key, path in files.items() if path is not None}
    if ("tls_cert" in paths) != ("tls_key" in paths):
        raise EkglogError("--tls-cert and --tls-key go together")
    for key, path in paths.items():
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            raise EkglogError(f"--{key.replace('_', '-')} must name a file that can be read")
    parsed = [_parse(each.strip(), needs_tls=bool(paths.keys() - {"creds"})) for each in url.split(",")]
    login = next((login for _, login in parsed if login), {})
    link = Link(servers=[server for server, _ in parsed], project=project, host=host, login=login)
    vars(link).update(paths, **choices)
    return link


def _parse(url: str, *, needs_tls: bool) -> tuple[str, dict[str, str]]:
    """Split a URL into its address and its login. An error never repeats it, since any part may be a password."""
    try:
        parts = urlsplit(url)
        port = parts.port or 4222
    except ValueError:
        raise EkglogError(_URL_FORM) from None
    name = parts.hostname or ""
    has_more = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in ("nats", "tls") or not re.fullmatch(r"[\w.:-]+", name) or has_more:
        raise EkglogError(_URL_FORM)
    address = f"{'tls' if needs_tls else parts.scheme}://{f'[{name}]' if ':' in name else name}:{port}"
    if parts.password is not None:
        return address, {"user": unquote(parts.username or ""), "password": unquote(parts.password)}
    return address, {"token": unquote(parts.username)} if parts.username else {}


def link_path(layout: Layout) -> str:
    name = sha256(os.fsencode(os.path.realpath(layout.root))).hexdigest()[:32]
    return os.path.expanduser(f"{USER_FOLDER}/links/{name}.json")


def is_linked(layout: Layout) -> bool:
    return os.path.exists(link_path(layout)) or bool(_variable("url"))


def _variable(name: str) -> str | None:
    return os.environ.get(f"EKGLOG_LINK_{name.upper()}") or None


def _link_from_environment() -> Link | None:
    if not (url := _variable("url")):
        return None
    if not (project := _variable("project")):
        raise EkglogError("$EKGLOG_LINK_URL needs $EKGLOG_LINK_PROJECT")
    choices = {name: _variable(name) or "0" for name in ("pull_only", "send_content")}
    if not set(choices.values()) <= {"0", "1"}:
        raise EkglogError("$EKGLOG_LINK_PULL_ONLY and $EKGLOG_LINK_SEND_CONTENT must be 0 or 1")
    flags = {name: value == "1" for name, value in choices.items()}
    return new_link(url, project, _variable("host"), {name: _variable(name) for name in _FILES}, **flags)


def load_link(layout: Layout) -> Link | None:
    """Return the stored link, or else the one that the environment gives."""
    if not os.path.exists(path := link_path(layout)):
        return _link_from_environment()
    with trying_to("read the link's settings"):
        return read_lasting(path, Link, "run `ekglog link` again")


def save_link(layout: Layout, link: Link) -> None:
    path = link_path(layout)
    with trying_to("save the link"):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        replace_file(path, orjson.dumps(vars(link)), 0o600)


def remove_link(layout: Layout) -> bool:
    """Delete the settings, and tell whether there were any."""
    if not os.path.exists(path := link_path(layout)):
        return False
    os.unlink(path)
    remove_if_empty(os.path.dirname(path), os.path.expanduser(USER_FOLDER))
    return True
