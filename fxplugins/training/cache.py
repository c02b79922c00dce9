"""The user's cache of data that is computed from one front end."""

import hashlib
from pathlib import Path

from fxregistry.contract.components import FrontEnd
from fxregistry.storage.files import encode_file_name, replace_atomically
from fxregistry.storage.settings import get_cache_directory

# Increase this when the bundled negatives, or the computation or format of a cached file, change.
_CACHE_VERSION = 3
_HASH_LENGTH = 8


def get_front_end_cache_directory(front_end: FrontEnd) -> Path:
    """Return the directory for a front end, whose name identifies what it computes."""
    identity = repr((_CACHE_VERSION, front_end.name, front_end.dimension, front_end.grid))
    checksum = hashlib.sha256(identity.encode()).hexdigest()[:_HASH_LENGTH]
    return get_cache_directory() / "features" / f"{encode_file_name(front_end.name)}-{checksum}"


def write_cache_file(path: Path, data: bytes) -> OSError | None:
    """Write `data` atomically. A full or read-only cache only costs time, so the error is returned and not raised."""
    try:
        with replace_atomically(path) as temporary_path:
            temporary_path.write_bytes(data)
    except OSError as error:
        return error
    return None
