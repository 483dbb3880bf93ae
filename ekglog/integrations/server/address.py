"""Decides where the server may listen, and opens its socket."""

import errno
import ipaddress
import os
import socket

from ekglog.core.errors import EkglogError

DEFAULT_PORT = 7354
TOKEN_VARIABLE = "EKGLOG_TOKEN"


def configured_token() -> str | None:
    return os.environ.get(TOKEN_VARIABLE, "").strip() or None


def is_loopback(host: str) -> bool:
    """Tell whether the name can only mean this machine. It asks no resolver, whose answer a stranger may control."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Return a listening socket. Port 0 takes any free one."""
    if not token and not is_loopback(host):
        raise EkglogError(f"other machines could reach {host!r:.60}; set {TOKEN_VARIABLE} to a secret, or omit --host")
    name = "127.0.0.1" if host.lower() == "localhost" else host
    try:
        family, *_, address = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise EkglogError(f"cannot find the address of {host!r:.60}; check --host") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise EkglogError(f"port {port} is in use on {host}; give another --port, or 0 for any free one") from None
        cause = os.strerror(error.errno) if error.errno else error
        raise EkglogError(f"cannot listen on {host}, port {port}: {cause}; check --host and --port") from None
    # A socket made from the descriptor knows that it is TCP, and only then does asyncio send small answers at once.
    return socket.socket(fileno=listener.detach())


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
