"""Defines the one exception that ekglog raises on purpose."""


class EkglogError(Exception):
    """Reports something that the user can put right, in one line that names the cause and the remedy."""


class UnusableFile(EkglogError):
    """The system refused to read or write a file."""

    def __init__(self, doing: str, cause: OSError | str) -> None:
        if isinstance(cause, OSError):
            cause = f"{cause.strerror or cause}" + (f" ({cause.filename})" if cause.filename else "")
        super().__init__(f"cannot {doing}: {cause}; check the path, its permissions and the free space")


def how_to_install(extra: str) -> str:
    """Return the remedy for an optional extra that is missing."""
    return f"in ekglog's source folder, run `pip install '.[{extra}]'` or `pipx install --force '.[{extra}]'`"
