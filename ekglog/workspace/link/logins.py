"""Reads the files with which a host logs in. They are checked when it links, and read again for each connection."""

import ssl

from ekglog.workspace.link.messages import LinkError
from ekglog.workspace.link.settings import Link

_CREDS_BLOCKS = ("BEGIN NATS USER JWT", "BEGIN USER NKEY SEED")


def read_creds(link: Link) -> str | None:
    """Return the text of the link's credentials file, if it has one."""
    if not link.creds:
        return None
    try:
        with open(link.creds, encoding="ascii", errors="replace") as file:
            text = file.read(1 << 20)
    except OSError as error:
        raise LinkError(f"cannot read --creds {link.creds}: {error.strerror}") from None
    # The client searches for ever in a file that lacks the first of these.
    if not all(block in text for block in _CREDS_BLOCKS):
        raise LinkError(f"--creds {link.creds} must hold a user's JWT and seed, as `nsc generate creds` writes them")
    return text


def tls_context(link: Link) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=link.tls_ca)
    except OSError as error:
        raise LinkError(
            f"cannot use --tls-ca {link.tls_ca}: {_fault(error, 'it must hold PEM certificates')}"
        ) from None
    try:
        if link.tls_cert:
            context.load_cert_chain(link.tls_cert, link.tls_key, password="")
    except OSError as error:
        fault = _fault(error, "they must be a PEM certificate and its own key, with no passphrase")
        raise LinkError(f"cannot use --tls-cert {link.tls_cert} with --tls-key {link.tls_key}: {fault}") from None
    return context


def _fault(error: OSError, of_content: str) -> str | None:
    return of_content if isinstance(error, ssl.SSLError) else error.strerror
