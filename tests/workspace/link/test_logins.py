"""Each way to log in, against a real server."""

import base64
import json
import os
import socket
import time
from pathlib import Path

import nkeys
import pytest
import trustme

from ekglog import Workspace
from ekglog.core.errors import EkglogError
from ekglog.workspace.link import transport
from ekglog.workspace.link.messages import Unusable
from ekglog.workspace.link.settings import load_link
from tests.workspace.link.broker import Broker, needs_server
from tests.workspace.link.hosts import FAILURE, counts, echo, linked

pytestmark = needs_server
NO_LIMITS = {"subs": -1, "data": -1, "payload": -1}


def cause(url, **choices):
    try:
        return Workspace(Path("tried").resolve()).link(url, "shop", host="tried", **choices).cause
    except Unusable as refusal:
        return str(refusal)


def shares_an_event(url, **choices):
    a, b = (linked(url, "shop", name, **choices) for name in "ab")
    echo(a, FAILURE)
    return counts(a, b) == [1, 1]


@pytest.fixture
def down():
    """The URL of a port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"nats://127.0.0.1:{held.getsockname()[1]}"


def test_a_token_in_the_url_or_the_environment(tmp_path, monkeypatch, down):
    with Broker(tmp_path / "broker", 'authorization { token: "open/sesame" }') as broker:
        assert shares_an_event(broker.url.replace("//", "//open%2Fsesame@"))
        monkeypatch.setenv("EKGLOG_LINK_TOKEN", "open/sesame")
        by_variable = linked(f"{down},{broker.url}", "shop", "c")
        assert counts(by_variable) == [1]
        monkeypatch.setenv("EKGLOG_LINK_TOKEN", "barley")
        assert cause(f"{broker.url},{down}") == (
            f"{broker.url} (authorization failed; check the token), {down} (connection refused)"
        )
        monkeypatch.delenv("EKGLOG_LINK_TOKEN")
        assert "$EKGLOG_LINK_TOKEN is not stored" in by_variable.sync().link.cause


def test_a_server_that_is_down_is_passed_over_without_waiting(broker, down, monkeypatch):
    # The client itself would go on trying until this is over.
    monkeypatch.setattr(transport, "CONNECT_SEC", 3600)
    assert cause(f"{down},{broker.url}") is None


def issue(authority, name, folder):
    issued, paths = authority.issue_cert("127.0.0.1"), (folder / f"{name}.pem", folder / f"{name}.key")
    issued.cert_chain_pems[0].write_to_path(paths[0])
    issued.private_key_pem.write_to_path(paths[1])
    return dict(zip(("tls_cert", "tls_key"), paths, strict=True))


def test_a_client_certificate(tmp_path, caplog):
    authority, stranger = trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    stranger.cert_pem.write_to_path(other_ca := tmp_path / "other.pem")
    issue(authority, "server", tmp_path)
    own, foreign = issue(authority, "own", tmp_path), issue(stranger, "foreign", tmp_path)
    with Broker(
        tmp_path, "tls { cert_file: server.pem, key_file: server.key, ca_file: ca.pem, verify: true }"
    ) as broker:
        assert shares_an_event(broker.url, tls_ca=ca, **own)
        assert cause(broker.url, tls_ca=ca, **foreign).endswith("check --tls-cert")
        assert cause(broker.url, tls_ca=other_ca, **own).endswith("check --tls-ca and the URL")
        with pytest.raises(EkglogError, match="its own key"):
            cause(broker.url, tls_ca=ca, tls_cert=own["tls_cert"], tls_key=foreign["tls_key"])
    assert not caplog.records


class Key:
    def __init__(self, prefix):
        self.seed = nkeys.encode_seed(os.urandom(32), prefix).decode()
        self.pair = nkeys.from_seed(bytearray(self.seed.encode()))
        self.name = self.pair.public_key.decode()

    def vouch(self, other, kind, expires=0, **claims):
        """Return a JWT about the other key."""
        body = {"iss": self.name, "sub": other.name, "exp": expires, "nats": {"type": kind, "version": 2, **claims}}
        signed = b".".join(encoded(json.dumps(each).encode()) for each in ({"typ": "JWT", "alg": "ed25519-nkey"}, body))
        return (signed + b"." + encoded(self.pair.sign(signed))).decode()


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def block(title, text):
    return f"-----BEGIN {title}-----\n{text}\n------END {title}------\n"


def test_a_credentials_file(tmp_path):
    operator, user = Key(nkeys.PREFIX_BYTE_OPERATOR), Key(nkeys.PREFIX_BYTE_USER)
    system, account = Key(nkeys.PREFIX_BYTE_ACCOUNT), Key(nkeys.PREFIX_BYTE_ACCOUNT)
    limits = {**NO_LIMITS, "conn": -1, "disk_storage": -1, "streams": -1}
    config = f"""
        operator: "{operator.vouch(operator, "operator")}"
        system_account: {system.name}
        resolver: MEMORY
        resolver_preload: {{
            {system.name}: "{operator.vouch(system, "account")}"
            {account.name}: "{operator.vouch(account, "account", limits=limits)}"
        }}
    """
    creds, seed = tmp_path / "user.creds", block("USER NKEY SEED", user.seed)
    with Broker(tmp_path / "broker", config) as broker:
        creds.write_text(block("NATS USER JWT", account.vouch(user, "user", **NO_LIMITS)) + seed, newline="\r\n")
        assert shares_an_event(broker.url, creds=creds)
        creds.write_text(block("NATS USER JWT", account.vouch(user, "user", int(time.time()) - 60, **NO_LIMITS)) + seed)
        assert "expired" in cause(broker.url, creds=creds)
        creds.write_text(seed)
        assert "must hold a user's JWT" in Workspace("a").sync().link.cause
        creds.unlink()
        assert "cannot read --creds" in Workspace("a").sync().link.cause


@pytest.mark.parametrize("options", [["creds"], ["tls_ca"], ["tls_cert", "tls_key"]])
def test_a_file_of_the_wrong_kind_is_refused_and_the_link_stays(broker, project, options):
    workspace = linked(broker.url, project, "a")
    before = load_link(workspace.layout)
    Path("notes.txt").write_text("nothing of the kind\n")
    with pytest.raises(EkglogError, match=f"--{options[0].replace('_', '-')} .*notes.txt.* must "):
        workspace.link(broker.url, project, **dict.fromkeys(options, "notes.txt"))
    assert load_link(workspace.layout) == before
