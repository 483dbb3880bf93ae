"""Turns the NATS client's errors into causes that say what to mend, and that hold no credentials."""

import re
import ssl

from nats import errors

from ekglog.core.text import one_line
from ekglog.workspace.link.messages import LinkError, Refused, Unusable
from ekglog.workspace.link.settings import Link


def explained(error: BaseException, link: Link, stream: str, *, is_logging_in: bool) -> LinkError:
    if isinstance(error, LinkError):
        return error
    text = str(error).removeprefix("nats: ") or type(error).__name__
    if denied := re.search(r'(?i)permissions violation for (\w+) to "([^"]*)"', text):
        is_publish = denied[1].lower() == "publish"
        return _denied_publish(denied[2], link, stream) if is_publish else _denied_inbox(link)
    if re.search("(?i)authoriz|authentic", text):
        return Unusable(f"authorization failed; {_login_hint(link)}")
    if isinstance(error, errors.NoRespondersError):
        return LinkError("no JetStream answers; start the server with it, and enable it for this account")
    if isinstance(error, errors.MaxPayloadError):
        return Refused("the server's max_payload is too small; it must be 256 KB or more")
    if isinstance(error, TimeoutError):
        return LinkError("timed out waiting for the broker")
    if isinstance(error, ConnectionRefusedError) or "Connect call failed" in text:
        return LinkError("connection refused")
    if isinstance(error, ssl.SSLCertVerificationError):
        fault = one_line(error.verify_message, 200).rstrip(".")
        return Unusable(f"TLS failed: the broker's certificate is not trusted ({fault}); check --tls-ca and the URL")
    if re.search("(?i)alert.(bad.certificate|certificate|unknown.ca)", text):
        return Unusable("TLS failed: the broker wants a client certificate that it trusts; check --tls-cert")
    if is_logging_in and isinstance(error, ConnectionError | errors.UnexpectedEOF) and "tls:" in link.url:
        # The broker's alert is often lost with the connection.
        return LinkError("TLS failed: the broker hung up, perhaps for want of a client certificate; check --tls-cert")
    for secret in link.credentials().values():
        text = text.replace(secret, "***") if len(secret) > 3 else text
    is_tls = isinstance(error, ssl.SSLError) or re.search("(?i)tls|secure conn", text)
    return LinkError(f"{'TLS' if is_tls else 'the connection'} failed: {one_line(text, 200)}")


def of_all_servers(causes: dict[str, LinkError]) -> LinkError:
    """Join the cause of each server's failure. One that they all share is given once."""
    kind = Unusable if any(isinstance(cause, Unusable) for cause in causes.values()) else LinkError
    if len(shared := set(map(str, causes.values()))) == 1:
        return kind(shared.pop())
    return kind(", ".join(f"{server} ({cause})" for server, cause in causes.items()))


def _denied_publish(subject: str, link: Link, stream: str) -> Refused:
    # The client has put the subject in lower case.
    subject = subject.upper() if subject.startswith("$") else subject
    for name in (stream, link.project, link.host):
        subject = re.sub(rf"(?i)(?<=\.){name}(?=\.|$)", name, subject)
    return Refused(f"permission denied: this user may not publish to {one_line(subject, 200)}")


def _denied_inbox(link: Link) -> LinkError:
    """Return no mere refusal, since a connection without its inbox never hears an answer."""
    return LinkError(
        f"permission denied: this user may not subscribe to _INBOX.{link.host}.>; "
        "link with the --host that its permissions name"
    )


def _login_hint(link: Link) -> str:
    if link.creds:
        return "check that the broker knows the account in --creds, and that the user has not expired"
    if login := link.credentials():
        return "check the token" if "token" in login else "check the user and password"
    return (
        "no login was given. One in $EKGLOG_LINK_USER and $EKGLOG_LINK_PASSWORD or $EKGLOG_LINK_TOKEN is not stored, "
        "so `sync` and the daemon need it too"
    )
