"""The one exception that ekglog raises on purpose."""


class EkglogError(Exception):
    """Something the user can put right. The message is one line that names the cause and the remedy."""
