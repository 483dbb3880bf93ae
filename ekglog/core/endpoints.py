"""Names a model provider by the address at which it is called."""

import re
from itertools import takewhile

# From here on, a URL's path names the API or the model, not the endpoint.
_API_PATH = r"v\d\w*|chat|completions|embeddings|messages|responses|models?"


def provider_name(provider: str, api_base: str | None) -> str:
    """Return `openai` at its usual address, else `openai@host:port:path`. A slash would start the model's name."""
    authority, *parts = re.sub(r"^[\w+]*://|[?#].*", "", str(api_base or "")).split("/")
    host = authority.rpartition("@")[2].lower().removesuffix(":443")
    if not host or host == "generativelanguage.googleapis.com" or host.startswith(f"api.{provider.split('_')[0]}."):
        return provider
    path = takewhile(lambda part: not re.fullmatch(_API_PATH, part), filter(None, parts))
    return f"{provider}@{':'.join((host, *path))}"
