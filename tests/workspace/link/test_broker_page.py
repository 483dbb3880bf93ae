"""The configuration in docs/fleet.md, run as it is printed."""

import asyncio
import re
import ssl
from pathlib import Path

import nats
import pytest
import trustme

from ekglog import Workspace
from tests.support import log_of, run
from tests.workspace.link.broker import Broker, needs_server

pytestmark = needs_server
PAGE = Path(__file__).parents[3] / "docs/fleet.md"


class Site:
    """The page's server, with its certificate and its users."""

    def __init__(self, folder):
        (config,) = re.findall(r"```conf\n(.*?)```", PAGE.read_text(), re.DOTALL)
        self.broker = Broker(folder, config)
        self.ca = folder / "ca.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca)
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(folder / "server.pem")
        issued.private_key_pem.write_to_path(folder / "server.key")

    def url(self, user):
        return f"tls://{user}:word-of-{user}@127.0.0.1:{self.broker.port}"

    def link(self, user, *options, host=None):
        """Return a new workspace that has recorded one event, and is linked as the user."""
        workspace = Workspace(Path(f"{user}-as-{host}").resolve())
        workspace.layout.create()
        workspace.record(session=f"on-{user}", status="error", log="disk full")
        options = ["--project", "shop", "--host", host or user, "--tls-ca", self.ca, *options]
        run("link", self.url(user), *options, cwd=workspace.layout.root)
        return workspace

    def messages(self):
        (stream,) = self.broker.streams()
        return stream["state"]["messages"]

    def denied(self, user, publish=(), subscribe=()):
        """Return those of the subjects that the server refuses to the user."""
        complaints = []

        async def note(error):
            complaints.append(str(error))

        async def attempt():
            tls = ssl.create_default_context(cafile=self.ca)
            async with await nats.connect(self.url(user), tls=tls, error_cb=note, allow_reconnect=False) as client:
                for subject in publish:
                    await client.publish(subject, b"{}")
                for subject in subscribe:
                    await client.subscribe(subject)
                # The client's first ping overtakes what it has buffered.
                await client.flush()
                await client.flush()

        asyncio.run(attempt())
        return [each for each in (*publish, *subscribe) if any(f'"{each.lower()}"' in text for text in complaints)]


@pytest.fixture
def site(tmp_path, monkeypatch):
    for user in ("laptop", "admin", "ci"):
        monkeypatch.setenv(f"{user.upper()}_PASSWORD", f"word-of-{user}")
    made = Site(tmp_path)
    with made.broker:
        yield made


def sync(*workspaces):
    for workspace in workspaces:
        link = workspace.sync().link
        assert (link.connected, link.cause, link.unsent, link.unread) == (True, None, 0, 0)


def sessions(workspace):
    return set(re.findall(r'"session":"on-(\w+)"', log_of(workspace).read_text()))


def test_each_role_can_do_its_job(site):
    hosts = laptop, admin, ci = site.link("laptop"), site.link("admin"), site.link("ci", "--pull-only")
    laptop.record(session="on-holiday", status="error", log="disk full")
    sync(*hosts, laptop)
    assert sessions(laptop) == sessions(admin) == sessions(ci) - {"ci"} == {"laptop", "holiday", "admin"}

    admin.forget(session="on-holiday")
    sync(admin, laptop, ci)
    assert sessions(laptop) == sessions(admin) == sessions(ci) - {"ci"} == {"laptop", "admin"}
    stored = b"".join(path.read_bytes() for path in site.broker.store.rglob("*.blk"))
    assert b"on-laptop" in stored and b"on-holiday" not in stored

    site.broker.wipe()
    sync(admin, laptop)
    fresh = site.link("ci", "--pull-only", host="ci")
    sync(fresh)
    assert sessions(fresh) == {"laptop", "admin", "ci"}


def test_a_denied_subject_is_the_cause_in_status(site):
    laptop, ci = site.link("laptop"), site.link("ci")
    sync(laptop)
    warning = run("sync", cwd=ci.layout.root).stderr
    status = run("status", cwd=ci.layout.root).stdout
    assert "ekg.shop.ci.events" in warning and "ekg.shop.ci.events" in status and "word-of" not in warning + status
    assert (ci.status().link.unsent, sessions(ci), site.messages()) == (1, {"ci", "laptop"}, 1)

    laptop.forget(session="on-laptop")
    assert "ekg.shop.laptop.forget" in laptop.sync().link.cause


def test_a_host_name_that_is_not_the_users_is_refused_with_the_cause(site):
    sync(site.link("admin"))
    link = site.link("laptop", host="admin").sync().link
    assert "may not subscribe to _INBOX.admin.>; link with the --host" in link.cause
    assert (link.unsent, site.messages()) == (1, 1)


@pytest.mark.parametrize("user", ["laptop", "admin", "ci"])
def test_no_user_may_do_more_than_its_job(site, user):
    publish = ["ekg.shop.other.events", "ekg.shop.other.forget", f"ekg.other.{user}.events"]
    publish += [f"$JS.API.STREAM.{verb}.ekg-shop" for verb in ("PURGE", "DELETE", "UPDATE")]
    if user != "admin":
        publish += [f"ekg.shop.{user}.forget", f"ekg.shop.{user}.kept", "$JS.API.STREAM.MSG.DELETE.ekg-shop"]
    if user == "ci":
        publish += ["ekg.shop.ci.events", "$JS.API.STREAM.CREATE.ekg-shop"]
    subscribe = ["_INBOX.other.>", "ekg.other.>"]
    allowed = "$JS.API.STREAM.INFO.ekg-shop"
    assert site.denied(user, [*publish, allowed], [*subscribe, "ekg.shop.>"]) == publish + subscribe
