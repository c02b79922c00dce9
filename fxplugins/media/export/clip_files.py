"""The names of clip files in a directory that several recordings and runs may share."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from fxplugins.media.container import Source
from fxplugins.outputs import is_own_output, remove_own_output
from fxregistry.errors import MediaError
from fxregistry.storage.files import encode_file_name

# File systems allow 255 bytes, and a backup adds a suffix.
_MAX_STEM_BYTES = 100
_MAX_LABEL_BYTES = 40
_MAX_TITLE_BYTES = 48
_MAX_QUALIFIER_BYTES = 24
_HASH_LENGTH = 8


def get_clip_tag(source: Source) -> str:
    """Return the output tag of a recording's clips. The size distinguishes another recording at the same path."""
    try:
        return f"clips {Path(source).resolve()} {Path(source).stat().st_size}"
    except OSError as error:
        raise MediaError(f"{source}: {error.strerror}") from error


def get_clip_paths(source: Path, directory: Path, names: Sequence[tuple[int, str, str]], suffix: str) -> list[Path]:
    """Return a distinct path for each (rank, label, title), which no clip of another recording occupies."""
    prefix = _choose_prefix(source, directory)
    counts: Counter[str] = Counter()
    paths = []
    for rank, label, title in names:
        parts = [prefix, f"{rank:02}", _truncate(encode_file_name(label), _MAX_LABEL_BYTES), _create_slug(title)]
        stem = "-".join(filter(None, parts))
        counts[stem.casefold()] += 1
        if counts[stem.casefold()] > 1:
            stem += f"+{counts[stem.casefold()]}"
        paths.append(directory / f"{stem}.{suffix.lstrip('.').lower()}")
    return paths


def remove_stale_clips(source: Path, directory: Path, current: Collection[Path]) -> None:
    """Delete our unedited clips of `source`, and their subtitle files, except `current`."""
    tag = get_clip_tag(source)
    kept_names = {path.name.casefold() for path in current}
    for prefix in _list_prefixes(source):
        for path in _find_clip_files(directory, prefix):
            if path.name.casefold() not in kept_names:
                remove_own_output(path, tag=tag)


def _list_prefixes(source: Path) -> list[str]:
    """Return the candidates for the first part of a clip's name, in order of preference."""
    stem = _truncate(source.stem, _MAX_STEM_BYTES)
    digest = hashlib.sha256(os.fsencode(get_clip_tag(source))).hexdigest()[:_HASH_LENGTH]
    parent_name = _truncate(source.resolve().parent.name, _MAX_QUALIFIER_BYTES).lstrip(".")
    return [stem, f"{stem}-{parent_name}", f"{stem}-{digest}"]


def _choose_prefix(source: Path, directory: Path) -> str:
    """Return the prefix of this recording's existing clips, or else the first that no file uses."""
    tag = get_clip_tag(source)
    files = {prefix: _find_clip_files(directory, prefix) for prefix in _list_prefixes(source)}
    own = (prefix for prefix, paths in files.items() if any(is_own_output(path, tag=tag) for path in paths))
    unused = (prefix for prefix, paths in files.items() if not paths)
    return next(own, None) or next(unused, None) or list(files)[-1]


def _find_clip_files(directory: Path, prefix: str) -> list[Path]:
    pattern = re.compile(rf"{re.escape(unicodedata.normalize('NFC', prefix))}-\d{{2,}}[-.+]", re.IGNORECASE)
    paths = directory.iterdir() if directory.is_dir() else ()
    return [path for path in paths if pattern.match(unicodedata.normalize("NFC", path.name))]


def _create_slug(title: str) -> str:
    """Return the first words of `title` in lower case, joined by hyphens."""
    text = unicodedata.normalize("NFC", title).lower().replace("'", "").replace("\u2019", "")
    # Letters, combining marks and numbers.
    slug = "-".join("".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text).split())
    truncated = _truncate(slug, _MAX_TITLE_BYTES)
    return slug if truncated == slug else truncated.rpartition("-")[0] or truncated


def _truncate(text: str, max_bytes: int) -> str:
    while len(os.fsencode(text)) > max_bytes:
        text = text[: min(len(text) - 1, max_bytes)]
    return text
