"""Defines the one exception that ekglog raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class EkglogError(Exception):
    """Reports something that the user can put right, in one line that names the cause and the remedy."""


class UnusableFile(EkglogError):
    """The system refused to read or write a file."""

    def __init__(self, doing: str, cause: OSError | str) -> None:
        if isinstance(cause, OSError):
            cause = f"{cause.strerror or cause}" + (f" ({cause.filename})" if cause.filename else "")
        super().__init__(f"cannot {doing}: {cause}; check the path, its permissions and the free space")


class MissingExtra(EkglogError, ModuleNotFoundError):
    """An optional dependency is not installed."""


def how_to_install(extra: str) -> str:
    """Return the remedy for an optional extra that is missing."""
    return f"in ekglog's source folder, run `pip install '.[{extra}]'` or `pipx install --force '.[{extra}]'`"


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Surround the imports that only this extra makes possible."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(f"this needs the `{extra}` extra ({error}); {how_to_install(extra)}") from None
