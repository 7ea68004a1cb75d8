"""Teams' keys. Settings hold only a key's hash, which is safe to show because the key is long and random."""

import hashlib
import os
import secrets


def new_key() -> str:
    return f"fw_{secrets.token_hex(24)}"


def digest(key: str | bytes) -> str:
    """The value of `key_sha256`."""
    return hashlib.sha256(os.fsencode(key)).hexdigest()
