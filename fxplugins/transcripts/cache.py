"""The cache of transcribed words: a directory for each recording and model, with a file for each interval."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from fxplugins.formats.subtitles import TimedText
from fxplugins.intervals import Interval
from fxregistry.storage.files import write_text
from fxregistry.storage.settings import get_cache_directory

# Increment this when the same model would give other tokens.
_FORMAT_VERSION = 1
_ENTRY_NAME = re.compile(r"([0-9]+)-([0-9]+)\.json")


@dataclass(frozen=True)
class WordCache:
    """An entry is named by its interval in milliseconds. One that cannot be read or written is a cache miss."""

    directory: Path

    @classmethod
    def for_recording(cls, path: Path, key: Sequence[object]) -> Self:
        """Return the cache of a recording as it is now. `key` holds JSON values that identify the model and audio."""
        status = path.stat()
        identity = json.dumps([_FORMAT_VERSION, str(path.resolve()), status.st_size, status.st_mtime_ns, *key])
        return cls(get_cache_directory() / "transcripts" / hashlib.sha256(identity.encode()).hexdigest()[:32])

    def read_tokens(self, interval: Interval) -> list[TimedText] | None:
        """Return the tokens in `interval` from any entry that covers it, or None."""
        start, end = interval
        for path in sorted(self.directory.glob("*.json")):
            match = _ENTRY_NAME.fullmatch(path.name)
            if match and int(match[1]) <= round(start * 1000) and round(end * 1000) <= int(match[2]):
                with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
                    tokens = msgspec.json.decode(path.read_bytes(), type=list[TimedText])
                    return [token for token in tokens if start <= (token.start + token.end) / 2 <= end]
        return None

    def write_tokens(self, interval: Interval, tokens: Sequence[TimedText]) -> None:
        start, end = interval
        with suppress(OSError):
            path = self.directory / f"{round(start * 1000)}-{round(end * 1000)}.json"
            write_text(path, msgspec.json.encode(tokens).decode())
