"""Derives ids from content. A hook may import this."""

import hashlib
import json

import orjson


def fingerprint(*values: object) -> str:
    """Return twenty hex digits for JSON values, in any key order. Event ids use this, so it must not change."""
    try:
        data = orjson.dumps(values, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        data = json.dumps(values, sort_keys=True, default=repr).encode()
    return hashlib.blake2b(data, digest_size=10).hexdigest()
