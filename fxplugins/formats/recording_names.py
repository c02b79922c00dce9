"""Which recording a label file's name, or a name in a table's file column, refers to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, product
from pathlib import Path, PurePath, PurePosixPath

from fxplugins.media.discovery import MEDIA_SUFFIXES
from fxregistry.errors import LabelError

# What Sonic Annotator, Raven, BirdNET and our own writers put between the recording's stem and the suffix.
_PROGRAM_INFIX = re.compile(
    r"(?<=.)(_vamp_[\w-]+_[\w-]+|\.Table\.\d+(\.selections)?|\.selections|"
    r"\.BirdNET\.[\w.]+|\.reaper|\.audition|\.markers)$",
    re.IGNORECASE,
)
_CASED_MEDIA_SUFFIXES = (*sorted(MEDIA_SUFFIXES), *sorted(map(str.upper, MEDIA_SUFFIXES)))

type _Similarity = tuple[int, bool, bool]


def normalise_name(name: str | PurePath) -> PurePosixPath:
    """Return a recording's name as an NFC path with forward slashes."""
    return PurePosixPath(unicodedata.normalize("NFC", str(name)).replace("\\", "/"))


def is_media_name(text: str) -> bool:
    """Return whether `text` ends in a media suffix."""
    stem, dot, extension = text.strip().rpartition(".")
    return bool(stem) and dot + extension.lower() in MEDIA_SUFFIXES


def strip_media_suffix(name: PurePath) -> str:
    """Return the last component of `name`, without its suffix if that is a media suffix."""
    return name.stem if name.suffix.lower() in MEDIA_SUFFIXES else name.name


def get_recording_name(label_path: Path) -> str:
    """Return `show` for `show.txt` and `show.Table.1.selections.txt`, and `show.mp4` for `show.mp4.txt`."""
    return _PROGRAM_INFIX.sub("", unicodedata.normalize("NFC", label_path.stem))


def get_recording_stem(label_path: Path) -> str:
    """Return `get_recording_name` without any media suffix."""
    return strip_media_suffix(PurePosixPath(get_recording_name(label_path)))


def find_recording(label_path: Path, name: str = "") -> Path | None:
    """Return the media file beside `label_path` that has its stem, or that `name` from its file column refers to."""
    if is_media_name(name) and (named_path := label_path.parent / normalise_name(name)).is_file():
        return named_path
    # Trying each suffix avoids listing a large directory once for every label file.
    for stem in filter(None, dict.fromkeys([strip_media_suffix(normalise_name(name)), get_recording_stem(label_path)])):
        for suffix in _CASED_MEDIA_SUFFIXES:
            if (path := label_path.parent / f"{stem}{suffix}").is_file():
                return path
    return None


def match_recordings[T: (str, Path)](names: Iterable[str], recordings: Iterable[T], table_path: Path) -> dict[T, str]:
    """Map each recording to the one of `names` that refers to it, omitting recordings that have none.

    A name and a recording match if their stems are equal and each is the other's closest path. Raises
    LabelError for a tie. `table_path` is the file that holds `names`, which may be relative to its directory.
    """
    matches: dict[T, str] = {}
    names, recordings = list(names), list(recordings)
    # Grouping by the directory's name first keeps this linear where many directories hold the same file name.
    for uses_directory in (True, False):
        name_groups = _group_by_stem(names, uses_directory=uses_directory)
        recording_groups = _group_by_stem(recordings, uses_directory=uses_directory)
        for key in [key for key in recording_groups if key in name_groups]:
            pairs = product(name_groups.pop(key), recording_groups.pop(key))
            similarities = {pair: _compute_similarity(*pair, table_path.parent) for pair in pairs}
            matches |= _select_mutual_best(similarities, table_path)
        names = list(chain.from_iterable(name_groups.values()))
        recordings = list(chain.from_iterable(recording_groups.values()))
    return matches


def _group_by_stem[T: (str, Path)](paths: Iterable[T], *, uses_directory: bool) -> dict[tuple[str, str], list[T]]:
    groups = defaultdict(list)
    for path in paths:
        name = _normalise_recording(path)
        groups[name.parent.name if uses_directory else "", strip_media_suffix(name)].append(path)
    return groups


def _normalise_recording(recording: str | Path) -> PurePosixPath:
    return normalise_name(recording.absolute() if isinstance(recording, Path) else recording)


def _compute_similarity(name: str, recording: str | Path, table_directory: Path) -> _Similarity:
    """Return a sort key: equal trailing directories, equality relative to the table, equal suffixes."""
    name_path = normalise_name(name)
    recording_path = _normalise_recording(recording)
    directory_count = 0
    for first, second in zip(reversed(name_path.parent.parts), reversed(recording_path.parent.parts), strict=False):
        if first != second:
            break
        directory_count += 1
    expected_directory = normalise_name(table_directory.absolute()) / name_path.parent
    is_same_directory = recording_path.parent in {expected_directory, name_path.parent}
    return directory_count, is_same_directory, name_path.suffix == recording_path.suffix


def _select_mutual_best[T](similarities: dict[tuple[str, T], _Similarity], table_path: Path) -> dict[T, str]:
    best_by_name: dict[str, _Similarity] = {}
    best_by_recording: dict[T, _Similarity] = {}
    for (name, recording), similarity in similarities.items():
        best_by_name[name] = max(similarity, best_by_name.get(name, similarity))
        best_by_recording[recording] = max(similarity, best_by_recording.get(recording, similarity))
    matches: dict[T, str] = {}
    matched_names: dict[str, T] = {}
    for (name, recording), similarity in similarities.items():
        if similarity == best_by_name[name] == best_by_recording[recording]:
            if matches.setdefault(recording, name) != name:
                raise LabelError(f"{table_path}: both {matches[recording]} and {name} could be {recording}")
            if matched_names.setdefault(name, recording) != recording:
                raise LabelError(
                    f"{table_path}: {name} could be {matched_names[name]} or {recording}; add its directory to the name"
                )
    return matches
